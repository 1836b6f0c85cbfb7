//! Knowledge graphs: several files of triples over one vocabulary, and queries against it.

use std::path::Path;

use graph_core::{Names, Triplet};

use crate::{
    ReadOptions, Role, Times,
    draft::Draft,
    error::Result,
    formats,
    source::Source,
    table::{Claims, Meaning, Row, Table},
};

/// The names of entities and relations, which grow as files of triples are read.
#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    /// Numbered by first appearance, so those of the first file come first.
    pub entities: Names,
    /// Numbered likewise.
    pub relations: Names,
}

/// The triples of one file, in its order and with its repeats.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// The triples.
    pub triplets: Vec<Triplet>,
    /// The time of each triple; empty unless the file is read as [timed](ReadOptions::timed).
    pub times: Times,
    /// How the file was read.
    pub notes: Vec<String>,
}

/// A knowledge graph with its split.
#[derive(Clone, Debug, Default)]
pub struct KnowledgeGraph {
    /// The names in all three parts.
    pub vocabulary: Vocabulary,
    /// The facts to fit.
    pub train: Facts,
    /// The facts that choose among fits.
    pub valid: Facts,
    /// The facts that only score the result.
    pub test: Facts,
    /// False facts to go with `valid` and `test`, if the set has any.
    pub negatives: [Facts; 2],
    /// A static graph, if the set has one: an entity, and the numbers of a type and a word.
    pub described: Vec<Triplet>,
}

impl Vocabulary {
    /// Reads a file of triples in any format, adding the names that are new.
    pub fn read(&mut self, path: impl AsRef<Path>, options: &ReadOptions) -> Result<Facts> {
        let source = Source::open(path.as_ref(), Role::Triples, options)?;
        self.read_with(|draft| formats::read_graph(draft, source, None))
    }

    pub(crate) fn read_with(
        &mut self,
        read: impl FnOnce(&mut Draft) -> Result<()>,
    ) -> Result<Facts> {
        let mut draft = Draft::default();
        let mut exchange = |draft: &mut Draft| {
            std::mem::swap(&mut draft.names, &mut self.entities);
            std::mem::swap(&mut draft.links.relation_names, &mut self.relations);
        };
        exchange(&mut draft);
        let outcome = read(&mut draft);
        exchange(&mut draft);
        let triplets = draft.links.triplets().collect();
        outcome.map(|()| Facts { triplets, times: draft.links.times, notes: draft.notes })
    }
}

/// A triple with a part to be found, which the file leaves out, leaves empty or writes as `?`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the parts of a triple")]
pub struct Query {
    /// The line of the file.
    pub line: u64,
    pub head: Option<String>,
    pub relation: Option<String>,
    pub tail: Option<String>,
}

/// Reads `head,relation[,tail]` rows, and says how the file was read.
pub fn read_queries(path: impl AsRef<Path>, options: &ReadOptions) -> Result<(Vec<Query>, String)> {
    let source = Source::open(path.as_ref(), Role::Queries, options)?;
    let mut table = Table::open(source, &Names::default())?;
    let (given, mut claims) = (&options.columns, Claims::new(&table));
    let named = [
        claims
            .take_given(&given.source, "--source-column")?
            .or_else(|| claims.take_hinted(Meaning::Source)),
        claims
            .take_given(&given.relation, "--relation-column")?
            .or_else(|| claims.take_named(Meaning::Relation)),
        claims
            .take_given(&given.target, "--target-column")?
            .or_else(|| claims.take_hinted(Meaning::Target)),
    ];
    claims.ignore(claims.indexes());
    let columns = match named.iter().flatten().count() {
        2.. => named,
        // An empty column still has its place: `,born,lyon` asks for the head.
        0 if table.header.is_none() && table.width <= 3 => {
            [0, 1, 2].map(|at| (at < table.width).then_some(at))
        }
        _ => named.map(|column| column.or_else(|| claims.take_first())),
    };
    claims.ignored.extend(claims.free.iter().filter(|&&free| !columns.contains(&Some(free))));
    let description =
        claims.describe(&[("head", columns[0]), ("relation", columns[1]), ("tail", columns[2])]);

    let (mut queries, mut row) = (Vec::new(), Row::default());
    while table.read(&mut row)? {
        let cell =
            |column: Option<usize>| Some(row.get(column?)).filter(|it| !matches!(*it, "" | "?"));
        let parts = columns.map(|column| cell(column).map(str::to_owned));
        if parts.iter().flatten().count() < 2 {
            return Err(table
                .place
                .at(row.line)
                .invalid("a query needs two of head, relation and tail"));
        }
        let [head, relation, tail] = parts;
        queries.push(Query { line: row.line, head, relation, tail });
    }
    Ok((queries, table.summary(&description)))
}
