//! `ahat classify`.

use std::{io, ops::ControlFlow};

use anyhow::Result;
use graph_io::TableWriter;
use semi_sup::{Epoch, Method};

use super::{Console, input::InputArgs, settings::Settings};
use crate::classify::{self, Classification};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  ahat classify --edges edges.csv --labels labels.csv --out predictions.csv"
)]
pub struct Args {
    /// majority, mlp, propagation, gcn, gat, gatv2, sage, rgcn, hgcn, sgc, appnp, gcnii or grand
    ///
    /// The default is gcn where there are features, and propagation where there are none.
    #[arg(long, value_name = "NAME")]
    model: Option<Method>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    settings: Settings,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        // Mistaken settings are refused before a large input is read.
        self.settings.recipe(self.model, Method::Gcn)?;
        let outputs = console.outputs(&[self.input.paths(), self.settings.paths()].concat())?;
        let mut dataset = console.load(&self.input)?;
        let recipe = self.settings.recipe(self.model, classify::default_method(&dataset))?;
        self.settings.prepare(&mut dataset, std::slice::from_ref(&recipe), console)?;

        let bar = console.progress(recipe.epochs, "epochs");
        let result = classify::run(&dataset, &recipe, console.seed, &mut |epoch: &Epoch| {
            if epoch.number % 8 == 1 || epoch.seconds > 0.01 {
                bar.set_message(format!("loss {:.3}", epoch.loss));
            }
            bar.set_position(epoch.number as u64);
            ControlFlow::Continue(())
        });
        drop(bar);
        let result = result?;
        result.summary().iter().for_each(|line| console.note(line));
        outputs.finish(&result, || result.report(), |out| write_table(out, &result, console))
    }
}

fn write_table(out: impl io::Write, result: &Classification, console: &Console) -> io::Result<()> {
    let mut table = TableWriter::new(out, console.raw);
    table.row(["node", "label", "probability", "status"])?;
    for row in result.rows() {
        let probability = row.probability.map_or_else(String::new, |p| format!("{p:.6}"));
        table.row([row.node, row.label.unwrap_or(""), &probability, row.status])?;
    }
    table.finish()?.into_iter().for_each(|note| console.note(note));
    Ok(())
}
