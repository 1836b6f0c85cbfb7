//! The flags that say how facts are read, and which further ones a saved model is given.

use std::path::{Path, PathBuf};

use anyhow::Result;
use graph_io::{DateOrder, Input, Role};

use crate::{
    cli::{Console, input::ReadingArgs},
    link::SavedLinks,
};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Time")]
pub struct TimeArgs {
    /// The column of times, by name or by number from 1: whole numbers or dates
    #[arg(long, value_name = "COLUMN")]
    pub time_column: Option<String>,
    /// How a date such as 01/02/2024 is meant: day-first or month-first
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
}

/// A saved model, as the commands that ask it take it.
#[derive(Debug, clap::Args)]
pub struct ModelArgs {
    /// A file from `link train --save`
    #[arg(value_name = "MODEL")]
    pub model: PathBuf,
    /// The facts of --triples are a graph of their own, though it shares names with the model's
    #[arg(long, requires = "triples")]
    pub separate: bool,
    /// The time to forecast [default: the step after the last fact]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    at: Option<String>,
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

/// A saved model and further facts for it.
#[derive(Debug, clap::Args)]
pub struct GraphArgs {
    /// Further facts to know, about new entities too; for redgnn, any graph with the same relations
    #[arg(long, value_name = "FILE", alias = "edges")]
    triples: Option<PathBuf>,
    #[command(flatten)]
    pub saved: ModelArgs,
}

impl TimeArgs {
    pub fn apply(&self, mut input: Input) -> Input {
        for role in [Role::Edges, Role::Triples] {
            let options = input.options_mut(role);
            (options.columns.time, options.date_order) =
                (self.time_column.clone(), self.date_order);
        }
        input
    }
}

impl ModelArgs {
    /// How files of facts are read.
    pub fn input(&self) -> Input {
        let reading =
            [Role::Edges, Role::Triples].map(|role| (role, self.reading.options(role))).into();
        self.time.apply(Input { reading, ..Input::default() })
    }

    /// The model, knowing the facts of `graph` too.
    pub fn load(&self, graph: Option<&Path>, console: &Console) -> Result<SavedLinks> {
        let mut model = SavedLinks::load(&self.model)?;
        let added =
            graph.map(|path| model.add_graph(&self.input(), path, self.separate)).transpose()?;
        let forecast = model.forecast(self.at.as_deref(), self.time.date_order)?;
        added.into_iter().flatten().chain(forecast).for_each(|note| console.note(note));
        Ok(model)
    }
}

impl GraphArgs {
    pub fn paths(&self) -> Vec<PathBuf> {
        self.triples.iter().chain([&self.saved.model]).cloned().collect()
    }

    pub fn load(&self, console: &Console) -> Result<SavedLinks> {
        self.saved.load(self.triples.as_deref(), console)
    }
}
