//! `ahat link`.

mod ask;
mod facts;
mod judge;
mod train;

use anyhow::Result;

use super::Console;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Learn from triples or edges, and say how well held-out ones are found
    Train(Box<train::Args>),
    /// Score a saved model on facts that it has not seen
    Eval(Box<judge::Eval>),
    /// Find the missing head, tail or relation of a fact
    Query(Box<ask::Query>),
    /// List the likeliest new facts of the whole graph
    Suggest(Box<ask::Suggest>),
    /// Show the paths behind an answer
    Explain(Box<ask::Explain>),
    /// Say how likely each of some facts is, to find the wrong ones
    Check(Box<judge::Check>),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<()> {
        match self {
            Self::Train(args) => args.run(console),
            Self::Eval(args) => args.run(console),
            Self::Query(args) => args.run(console),
            Self::Suggest(args) => args.run(console),
            Self::Explain(args) => args.run(console),
            Self::Check(args) => args.run(console),
        }
    }
}
