//! `ahat embed` and `ahat similar`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Console, Usage};
use crate::{
    report::{Report, Table},
    vectors::Vectors,
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ahat embed model.ahat --out vectors.csv")]
pub struct Embed {
    /// A file from --save
    #[arg(value_name = "MODEL")]
    model: PathBuf,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ahat similar model.ahat --node ann --top 5")]
pub struct Similar {
    /// A file from --save
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// The node to find the like of
    #[arg(long, value_name = "NAME", allow_hyphen_values = true, alias = "entity")]
    node: String,
    /// How many to list
    #[arg(long, value_name = "K", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
}

impl Embed {
    pub fn run(self, console: &Console) -> Result<()> {
        if console.report.is_some() {
            return Err(Usage(
                "embed has no page; the one from training has a map of the vectors".into(),
            )
            .into());
        }
        let outputs = console.outputs(std::slice::from_ref(&self.model))?;
        let vectors = Vectors::load(&self.model)?;
        outputs.finish(
            &vectors,
            || unreachable!("refused above"),
            |out| console.table(out, |table| vectors.write(table)),
        )
    }
}

impl Similar {
    pub fn run(self, console: &Console) -> Result<()> {
        let outputs = console.outputs(std::slice::from_ref(&self.model))?;
        let vectors = Vectors::load(&self.model)?;
        let similar = vectors.similar(&self.node, self.top as usize)?;
        let header = ["node", "rank", "similarity"];
        let rows = || {
            similar.iter().map(|it| {
                [it.node.to_owned(), it.rank.to_string(), format!("{:.6}", it.similarity)]
            })
        };
        let page = || {
            let (mut report, mut table) =
                (Report::new(format!("Nodes like {}", self.node)), Table::new(header));
            rows().for_each(|row| _ = table.row(row));
            report.table(table);
            Ok(report)
        };
        outputs.finish(&json!({ "node": self.node, "similar": similar }), page, |out| {
            console.table(out, |table| {
                table.row(header).and_then(|()| rows().try_for_each(|row| table.row(row)))
            })
        })
    }
}
