//! The command line: flags in, a job, and its result out.

mod classify;
mod compare;
mod console;
mod convert;
mod datasets;
mod diagnose;
mod explain;
mod input;
mod inspect;
mod link;
mod predict;
mod ranks;
mod settings;
mod training;
mod vectors;

use std::{io, process::ExitCode};

use clap::Parser;

use self::console::{Console, tell};

/// Graph learning on an ordinary CPU: give it edges and a few labels, or triples, and get the missing
/// labels or links back.
#[derive(Debug, Parser)]
#[command(name = "ahat", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    console: Console,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Predict the missing labels
    Classify(classify::Args),
    /// Find the best method for a graph, and whether its lead is real
    Compare(compare::Args),
    /// Apply a saved model to a grown or a new graph
    Predict(predict::Args),
    /// Show what decided a node's label
    Explain(explain::Args),
    /// Predict missing links or facts
    #[command(subcommand)]
    Link(link::Command),
    /// List the nodes that are most like one
    Similar(vectors::Similar),
    /// Write a vector for each node
    Embed(vectors::Embed),
    /// See whether depth helps or over-smooths, and what shapes a node
    Diagnose(diagnose::Args),
    /// Show how the files are read, and what is in them
    Inspect(inspect::Args),
    /// Write a graph once in a form that --graph opens at once
    Convert(convert::Args),
    /// List, fetch or export the public datasets
    Datasets(datasets::Args),
}

/// A mistake in the flags rather than in the data.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

impl Usage {
    fn two_models(asked: &str, in_recipe: &str) -> Self {
        Self(format!("--model is {asked} but the recipe is for {in_recipe}; drop one of them"))
    }
}

/// Runs the program. The exit code is 0, 1 for bad input, 2 for bad usage, or 130 if it was
/// interrupted.
pub fn main() -> ExitCode {
    let Err(error) = run(Cli::parse()) else { return ExitCode::SUCCESS };
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    if error.is::<training::Interrupted>() {
        tell(error);
        return ExitCode::from(training::INTERRUPTED);
    }
    tell(format_args!("error: {error:#}"));
    let is_usage = error.is::<Usage>()
        || matches!(error.downcast_ref(), Some(graph_io::LoadError::Options(_)));
    ExitCode::from(if is_usage { 2 } else { 1 })
}

fn run(Cli { command, console }: Cli) -> anyhow::Result<()> {
    semi_sup::memory::limit_to(console.memory());
    let threads = console.threads.map_or(0, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| match command {
        Command::Classify(args) => args.run(&console),
        Command::Compare(args) => args.run(&console),
        Command::Predict(args) => args.run(&console),
        Command::Explain(args) => args.run(&console),
        Command::Link(command) => command.run(&console),
        Command::Similar(args) => args.run(&console),
        Command::Embed(args) => args.run(&console),
        Command::Diagnose(args) => args.run(&console),
        Command::Inspect(args) => args.run(&console),
        Command::Convert(args) => args.run(&console),
        Command::Datasets(args) => args.run(&console),
    })
}
