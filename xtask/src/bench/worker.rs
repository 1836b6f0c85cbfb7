//! Our side of a case runs in a second xtask process, so that its memory can be measured alone.

use std::{env, path::PathBuf, process::Command};

use anyhow::Result;
use semi_sup::Model;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    arrays,
    cases::Case,
    child::{self, Usage},
    ours,
    outcome::Size,
};

#[derive(Deserialize, Serialize)]
pub enum Job {
    /// Prints the [`Size`], and writes the peers' arrays if given a folder.
    Export(Option<PathBuf>),
    /// Prints a [`Timing`](super::outcome::Timing).
    Time,
    TimeOnWholeGraph,
}

impl Job {
    /// Has a worker do this job, and returns its answer.
    pub fn run<T: DeserializeOwned>(self, case: &Case) -> Result<(T, Usage)> {
        let order = serde_json::to_string(&(self, case))?;
        child::run_json(Command::new(env::current_exe()?).args(["bench-worker", &order]))
    }
}

#[derive(clap::Args)]
pub struct Worker {
    /// A job and its case, as JSON
    order: String,
}

impl Worker {
    pub fn run(&self) -> Result<()> {
        let (job, case): (Job, Case) = serde_json::from_str(&self.order)?;
        let dataset = case.task.load()?;
        let split = case.task.split(&dataset, 0)?;
        let mut recipe = case.task.recipe()?;
        recipe.whole_graph = matches!(job, Job::TimeOnWholeGraph);

        let answer = match job {
            Job::Export(folder) => {
                if let Some(folder) = folder {
                    arrays::write(&folder, &Model::new(&dataset, &recipe)?, &split, case.work)?;
                }
                let (nodes, edges) = (dataset.graph.node_count(), dataset.graph.edge_count());
                let labelled = (split.train.len() + split.valid.len()) as f64 / nodes as f64;
                serde_json::to_string(&Size { nodes, edges, labelled })
            }
            Job::Time | Job::TimeOnWholeGraph => {
                serde_json::to_string(&ours::time(&case, &dataset, split, recipe)?)
            }
        };
        println!("{}", answer?);
        Ok(())
    }
}
