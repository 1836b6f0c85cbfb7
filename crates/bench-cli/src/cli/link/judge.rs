//! `ahat link eval` and `check`.

use std::path::PathBuf;

use anyhow::Result;

use super::facts::{ModelArgs, TimeArgs};
use crate::{
    cli::{Console, input::InputArgs},
    link::{SavedLinks, check, eval},
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ahat link eval facts.ahat --test new_facts.csv")]
#[command(mut_group("graph", |group| group.required(false)), mut_args(crate::cli::input::hide_labels))]
pub struct Eval {
    /// A file from `link train --save`
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// The facts to rank, knowing those of --triples or --edges too
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dataset", "store", "features", "nodes"])]
    test: PathBuf,
    /// False facts, to be told from those of --test
    #[arg(long, value_name = "FILE")]
    test_negatives: Option<PathBuf>,
    /// The facts of --triples are a graph of their own, though it shares names with the model's
    #[arg(long, requires = "graph")]
    separate: bool,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  ahat link check facts.ahat --triples facts.csv --out doubtful.csv"
)]
pub struct Check {
    /// The facts to judge, known to the model or not
    #[arg(long, value_name = "FILE", alias = "edges")]
    triples: PathBuf,
    #[command(flatten)]
    saved: ModelArgs,
}

impl Eval {
    pub fn run(self, console: &Console) -> Result<()> {
        let own = [&self.model, &self.test].into_iter().chain(&self.test_negatives).cloned();
        let outputs = console.outputs(&Vec::from_iter(own.chain(self.input.paths())))?;
        let input = self.time.apply(self.input.for_links(console)?);
        let job = eval::Job {
            input,
            is_separate: self.separate,
            test: self.test,
            negatives: self.test_negatives,
        };
        let result = job.run(SavedLinks::load(&self.model)?)?;
        result.notes.iter().for_each(|note| console.note(note));
        outputs.finish_with_report(&result, &result.report())
    }
}

impl Check {
    pub fn run(self, console: &Console) -> Result<()> {
        let outputs = console.outputs(&[self.saved.model.clone(), self.triples.clone()])?;
        let model = self.saved.load(None, console)?;
        let result = check::run(model, &self.saved.input(), &self.triples, self.saved.separate)?;
        result
            .notes
            .iter()
            .chain([&result.summary(), &result.note])
            .for_each(|note| console.note(note));
        outputs.finish(
            &result,
            || Ok(result.report()),
            |out| console.table(out, |table| result.write(table)),
        )
    }
}
