//! `ahat compare`.

use anyhow::Result;
use clap::value_parser;
use semi_sup::{Approach, Recipe};

use super::{Console, input::InputArgs, settings::Settings};
use crate::compare::{self, Plan};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  ahat compare --dataset karate --models gcn,propagation --labels-per-class 2"
)]
pub struct Args {
    /// The methods, named as for classify [default: majority,mlp,propagation,gcn]
    ///
    /// A --recipe adds its own model, or replaces that model's defaults.
    #[arg(long, value_name = "A,B", value_delimiter = ',', alias = "model", value_parser = Approach::named)]
    models: Vec<Approach>,
    /// The number of splits and seeds; on a given split only the seed varies
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..=100_000))]
    trials: u32,
    /// Train on this many labels of each class [default: the given split, or 60 % of the labels]
    #[arg(long, value_name = "K", value_parser = value_parser!(u32).range(1..))]
    labels_per_class: Option<u32>,
    /// With --labels-per-class, validate on up to this many of each class
    #[arg(long, value_name = "K", default_value_t = 30, requires = "labels_per_class")]
    valid_per_class: usize,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    settings: Settings,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut approaches = self.settings.approaches(&self.models)?;
        let outputs = console.outputs(&[self.input.paths(), self.settings.paths()].concat())?;
        let mut dataset = console.load(&self.input)?.dataset;
        let mut second_opinion = None;
        if self.models.is_empty() {
            let defaults =
                compare::default_methods(&dataset).into_iter().map(|it| Recipe::of(it).into());
            approaches = self.settings.approaches(&defaults.collect::<Vec<_>>())?;
            let sage = self.settings.applied_to(&compare::second_opinion(&dataset).into())?;
            second_opinion = approaches.iter().all(|it| it.name() != sage.name()).then_some(sage);
        }
        self.settings.prepare(&mut dataset, &approaches, console)?;
        let per_class = self.labels_per_class.map(|train| (train as usize, self.valid_per_class));
        let plan = Plan { trials: self.trials as usize, per_class, seed: console.seed };
        let bar = console.progress(approaches.len() * plan.trials, "fits");
        let result =
            compare::run(&dataset, (&approaches, second_opinion.as_ref()), plan, || bar.inc(1));
        drop(bar);
        let result = result?;
        outputs.finish(
            &result,
            || Ok(result.page(&dataset)?),
            |out| write!(out, "{}", result.report()),
        )
    }
}
