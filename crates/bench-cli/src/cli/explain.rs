//! `ahat explain`.

use std::path::PathBuf;

use anyhow::Result;

use super::Console;
use crate::{NodeModel, explain};

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ahat explain model.ahat --node ann")]
pub struct Args {
    /// A file from `classify --save`
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// The node to explain
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    node: String,
    /// The most labelled nodes, edges and features to list
    #[arg(long, value_name = "K", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    top: u16,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let outputs = console.outputs(std::slice::from_ref(&self.model))?;
        let result = explain::run(&NodeModel::load(&self.model)?, &self.node, self.top.into())?;
        outputs.finish_with_report(&result, &result.report())
    }
}
