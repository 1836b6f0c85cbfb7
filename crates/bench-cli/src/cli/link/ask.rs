//! `ahat link query`, `suggest` and `explain`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::value_parser;
use graph_io::{Role, read_queries};

use super::facts::GraphArgs;
use crate::{
    cli::{Console, Usage, console::Outputs},
    link::{
        ask::{self, Question, Ranked},
        explain,
    },
    names::find,
};

#[derive(Debug, clap::Args)]
struct Parts {
    /// The head of the fact; in a plain graph, one node
    #[arg(long, value_name = "NAME", allow_hyphen_values = true, alias = "node")]
    head: Option<String>,
    /// Its relation
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    relation: Option<String>,
    /// Its tail
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    tail: Option<String>,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ahat link query facts.ahat --head pisa --relation in --top 5")]
pub struct Query {
    #[command(flatten)]
    parts: Parts,
    /// Many queries: head,relation rows, or three columns of which one is empty
    #[arg(long, value_name = "FILE", conflicts_with_all = ["head", "relation", "tail"])]
    queries: Option<PathBuf>,
    /// The answers to list for each query
    #[arg(long, value_name = "K", default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    top: u32,
    #[command(flatten)]
    graph: GraphArgs,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ahat link suggest facts.ahat --top 100 --out new_facts.csv")]
pub struct Suggest {
    /// Only facts of this relation
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    relation: Option<String>,
    /// The facts to list
    #[arg(long, value_name = "K", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    top: u32,
    #[command(flatten)]
    graph: GraphArgs,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Without the head or the tail, the best answer is explained.\n\n\
    Example:\n  ahat link explain facts.ahat --head bo --relation citizen --tail fr --report why.html")]
pub struct Explain {
    #[command(flatten)]
    parts: Parts,
    /// The paths to list
    #[arg(long, value_name = "K", default_value_t = 5, value_parser = value_parser!(u32).range(1..=1_000))]
    top: u32,
    #[command(flatten)]
    graph: GraphArgs,
}

impl Parts {
    fn names(&self) -> [Option<&str>; 3] {
        [&self.head, &self.relation, &self.tail].map(Option::as_deref)
    }
}

impl Query {
    pub fn run(self, console: &Console) -> Result<()> {
        let parts = self.parts.names();
        if self.queries.is_none() && [0, 3].contains(&parts.iter().flatten().count()) {
            return Err(
                Usage("give two of --head, --relation and --tail, or --queries".into()).into()
            );
        }
        let outputs = console
            .outputs(&Vec::from_iter(self.queries.iter().cloned().chain(self.graph.paths())))?;
        let model = self.graph.load(console)?;
        let questions = match &self.queries {
            None => vec![Question::new(&model, parts)?],
            Some(path) => {
                let (queries, note) =
                    read_queries(path, &self.graph.saved.reading.options(Role::Queries))?;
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
        let outputs = console.outputs(&self.graph.paths())?;
        let model = self.graph.load(console)?;
        finish(
            outputs,
            &ask::suggest(&model, self.top as usize, self.relation.as_deref())?,
            console,
        )
    }
}

impl Explain {
    pub fn run(self, console: &Console) -> Result<()> {
        let (outputs, [head, relation, tail]) =
            (console.outputs(&self.graph.paths())?, self.parts.names());
        let model = self.graph.load(console)?;
        let is_whole = head.or(tail).is_some()
            && (relation.is_some() || model.predictor.knowledge().is_plain());
        let asked = is_whole
            .then(|| Question::new(&model, [head, relation, tail.filter(|_| head.is_none())]));
        let Some(Question::Entity(query)) = asked.transpose()? else {
            return Err(Usage("give --relation, with --head, --tail or both".into()).into());
        };
        let answer = head
            .and(tail)
            .map(|name| find(&model.vocabulary.entities, "entity", name))
            .transpose()?;
        let result = explain::run(&model, query, answer, self.top as usize)?;
        outputs.finish_with_report(&result, &result.report())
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
