//! `ahat predict`.

use std::path::PathBuf;

use anyhow::Result;
use graph_io::Container;

use super::{Console, Usage, input::InputArgs, training::coverage};
use crate::{
    NodeModel,
    large::LargeModel,
    predict::{Job, Relation},
};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  ahat predict model.ahat --edges new_edges.csv --features new_nodes.csv"
)]
#[command(mut_group("graph", |group| group.required(false)))]
pub struct Args {
    /// A file from `classify --save`
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// Answer only for this node, which need not be in any file; may be repeated
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    node: Vec<String>,
    /// The files are another graph, even where its ids are the same
    #[arg(long)]
    new_graph: bool,
    /// The files add to the model's graph, even if they change much of it
    #[arg(long, conflicts_with = "new_graph")]
    add: bool,
    /// Add a set of classes that holds the true one this often, such as 0.9
    #[arg(long, value_name = "SHARE", value_parser = coverage)]
    coverage: Option<f64>,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(self, console: &Console) -> Result<()> {
        let outputs = console.outputs(&[self.input.paths(), vec![self.model.clone()]].concat())?;
        let file = Container::read(&self.model)?;
        if let Some(model) = LargeModel::from_container(&file)? {
            if !self.node.is_empty() || self.coverage.is_some() || self.add {
                return Err(Usage("the model of a large graph labels a whole graph, and takes no --node, --add or --coverage".into()).into());
            }
            let result = model.predict(self.input.to_input())?;
            return outputs.finish(
                &result,
                || Ok(result.report()),
                |out| console.table(out, |table| result.write(table)),
            );
        }
        let model = NodeModel::from_container(&file)?;
        drop(file);
        let relation = match (self.new_graph, self.add) {
            (true, _) => Relation::NewGraph,
            (_, true) => Relation::Addition,
            _ => Relation::Guess,
        };
        let job = Job {
            input: self.input.to_input(),
            relation,
            nodes: self.node,
            coverage: self.coverage,
        };
        let result = job.run(&model)?;
        result.notes.iter().chain(&result.summary()).for_each(|line| console.note(line));
        outputs.finish(
            &result,
            || Ok(result.report()),
            |out| console.table(out, |table| result.labelling().write(table)),
        )
    }
}
