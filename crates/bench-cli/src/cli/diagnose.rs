//! `ahat diagnose`.

use anyhow::Result;
use clap::value_parser;
use semi_sup::{Approach, Method, Recipe};

use super::{Console, Usage, input::InputArgs, settings::Settings};
use crate::diagnose::{self, Plan};

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ahat diagnose --dataset karate --node 2 --report depth.html")]
pub struct Args {
    /// gcn, gat, gatv2, sage, rgcn or hgcn [default: gcn]
    #[arg(long, value_name = "NAME", value_parser = Approach::named)]
    model: Option<Approach>,
    /// The node whose influences are traced [default: one of median degree]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    node: Option<String>,
    /// The greatest depth to try
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u16).range(2..=256))]
    max_layers: u16,
    /// The fits to average at each depth
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u16).range(1..))]
    trials: u16,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    settings: Settings,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let approach = self.settings.approach(self.model, Recipe::of(Method::Gcn).into())?;
        let Some(recipe) = approach.recipe().filter(|recipe| recipe.model.is_stack()) else {
            let (name, advice) = (approach.name(), "choose gcn, gat, gatv2, sage, rgcn or hgcn");
            return Err(Usage(format!("{name} is not a stack of graph layers; {advice}")).into());
        };
        let outputs = console.outputs(&[self.input.paths(), self.settings.paths()].concat())?;
        let mut dataset = console.load(&self.input)?.dataset;
        self.settings.prepare(&mut dataset, std::slice::from_ref(&approach), console)?;

        let find = |name: &String| crate::names::find(&dataset.names, "node", name);
        let node = self.node.as_ref().map(find).transpose()?;
        let plan = Plan {
            max_layers: self.max_layers.into(),
            trials: self.trials.into(),
            seed: console.seed,
            node,
        };
        let bar = console.progress(plan.total_layers(), "layers trained");
        let result = diagnose::run(&dataset, recipe, plan, |layers| bar.inc(layers as u64));
        drop(bar);
        let result = result?;
        outputs.finish_with_report(&result, &result.report())
    }
}
