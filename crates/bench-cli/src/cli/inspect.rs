//! `ahat inspect`.

use anyhow::Result;

use super::{Console, input::InputArgs};
use crate::inspect::Inspection;

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ahat inspect --edges edges.csv --labels labels.csv")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let outputs = console.outputs(&self.input.paths())?;
        let inspection = Inspection::of(&self.input.load(console)?)?;
        outputs.finish_with_report(&inspection, &inspection.report())
    }
}
