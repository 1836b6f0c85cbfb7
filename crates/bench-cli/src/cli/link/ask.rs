//! `ahat link eval`, `query` and `suggest`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::value_parser;
use graph_io::{Role, read_queries};

use crate::{
    cli::{
        Console, Usage,
        console::Outputs,
        input::{InputArgs, ReadingArgs},
    },
    link::{
        SavedLinks,
        ask::{self, Question, Ranked},
        scores,
    },
};

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ahat link eval facts.ahat --test new_facts.csv")]
#[command(mut_group("graph", |group| group.required(false)), mut_args(crate::cli::input::hide_labels))]
pub struct Eval {
    /// A file from `link train --save`
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// The facts to rank; those of --triples or --edges are left out of the rankings too
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dataset", "features", "nodes"])]
    test: PathBuf,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ahat link query facts.ahat --head pisa --relation in --top 5")]
pub struct Query {
    /// A file from `link train --save`
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// Give two of head, relation and tail; in a plain graph, one node
    #[arg(long, value_name = "NAME", allow_hyphen_values = true, alias = "node")]
    head: Option<String>,
    /// The relation
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    relation: Option<String>,
    /// The tail
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    tail: Option<String>,
    /// Many queries: head,relation rows, or three columns of which one is empty
    #[arg(long, value_name = "FILE", conflicts_with_all = ["head", "relation", "tail"])]
    queries: Option<PathBuf>,
    /// The answers to list for each query
    #[arg(long, value_name = "K", default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    top: u32,
    #[command(flatten)]
    reading: ReadingArgs,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ahat link suggest facts.ahat --top 100 --out new_facts.csv")]
pub struct Suggest {
    /// A file from `link train --save`
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// Only facts of this relation
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    relation: Option<String>,
    /// The facts to list
    #[arg(long, value_name = "K", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    top: u32,
}

impl Eval {
    pub fn run(self, console: &Console) -> Result<()> {
        let outputs = console
            .outputs(&[self.input.paths(), vec![self.model.clone(), self.test.clone()]].concat())?;
        let result = scores::run(
            &SavedLinks::load(&self.model)?,
            &self.input.for_links(console)?,
            &self.test,
        )?;
        result.notes.iter().for_each(|note| console.note(note));
        outputs.finish_with_report(&result, &result.report())
    }
}

impl Query {
    pub fn run(self, console: &Console) -> Result<()> {
        let parts = [&self.head, &self.relation, &self.tail].map(Option::as_deref);
        if self.queries.is_none() && [0, 3].contains(&parts.iter().flatten().count()) {
            return Err(
                Usage("give two of --head, --relation and --tail, or --queries".into()).into()
            );
        }
        let outputs =
            console.outputs(&Vec::from_iter(self.queries.iter().chain([&self.model]).cloned()))?;
        let model = SavedLinks::load(&self.model)?;
        let questions = match &self.queries {
            None => vec![Question::new(&model, parts)?],
            Some(path) => {
                let (queries, note) = read_queries(path, &self.reading.options(Role::Queries))?;
                console.note(note);
                let questions = queries.iter().map(|it| {
                    let parts = [&it.head, &it.relation, &it.tail].map(Option::as_deref);
                    Question::new(&model, parts)
                        .with_context(|| format!("{}:{}", path.display(), it.line))
                });
                questions.collect::<Result<_>>()?
            }
        };
        finish(outputs, &ask::query(&model, &questions, self.top as usize)?, console)
    }
}

impl Suggest {
    pub fn run(self, console: &Console) -> Result<()> {
        let outputs = console.outputs(std::slice::from_ref(&self.model))?;
        let model = SavedLinks::load(&self.model)?;
        finish(
            outputs,
            &ask::suggest(&model, self.top as usize, self.relation.as_deref())?,
            console,
        )
    }
}

fn finish(outputs: Outputs, result: &Ranked, console: &Console) -> Result<()> {
    console.note(result.note);
    outputs.finish(
        result,
        || Ok(result.report()),
        |out| console.table(out, |table| result.write(table)),
    )
}
