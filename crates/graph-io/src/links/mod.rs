//! Edges and triples, as a file lists them.

mod columns;

use graph_core::{Direction, Graph, GraphError, Names, Triplet};

use self::columns::LinkColumns;
use crate::{
    Facts, Times,
    error::Result,
    table::{Row, Table},
    wording::{counted, quoted},
};

/// Rows that are parsed while the ids of the rows before them are looked up.
const BATCH_ROWS: usize = 1 << 14;

/// The rows of a file of edges or triples, repeats and all.
#[derive(Debug, Default)]
pub(crate) struct Links {
    /// The source and then the target of each row.
    pub ends: Vec<u32>,
    /// Each of these is empty, or has an item for each row.
    pub weights: Vec<f32>,
    pub relations: Vec<u32>,
    pub times: Times,
    /// Whether the file marks the row as going both ways.
    pub mutual: Vec<bool>,
    pub relation_names: Names,
}

/// A column of times as it is written. Only all of it shows how a date is meant.
#[derive(Default)]
struct TimeCells {
    distinct: Names,
    /// The first line of each.
    lines: Vec<u64>,
    rows: Vec<u32>,
}

impl TimeCells {
    fn push(&mut self, cell: &str, line: u64) {
        self.rows.push(self.distinct.intern(cell));
        self.lines.resize(self.distinct.len(), line);
    }

    fn parse(self, table: &Table) -> Result<Times> {
        let distinct =
            Times::parse(&Vec::from_iter(self.distinct.iter()), table.options.date_order)
                .map_err(|(at, problem)| table.place.at(self.lines[at]).invalid(problem))?;
        Ok(Times {
            values: self.rows.iter().map(|&cell| distinct.values[cell as usize]).collect(),
            ..distinct
        })
    }
}

impl Links {
    /// Appends the rows of `table`, adding their nodes to `names`, and says how it was read.
    pub fn read(&mut self, table: &mut Table, names: &mut Names) -> Result<Vec<String>> {
        let columns = LinkColumns::find(table)?;
        let mut ends = std::mem::take(&mut self.ends);
        let (mut parsed, mut next) = (Row::default(), Row::default());
        let (mut notes, mut times) = (Vec::new(), TimeCells::default());
        loop {
            let (outcome, ()) = rayon::join(
                || self.read_batch(table, &columns, &mut next, (&mut times, &mut notes)),
                || names.intern_all(parsed.cells(), &mut ends),
            );
            outcome?;
            if next.len() == 0 {
                break;
            }
            if ends.len() / 2 > Graph::LIMIT {
                let problem = format!("has over {} edges; split the graph", Graph::LIMIT);
                return Err(table.place.too_large(problem));
            }
            std::mem::swap(&mut parsed, &mut next);
        }
        self.ends = ends;
        if columns.time.is_some() {
            self.times = times.parse(table)?;
        }
        notes.insert(0, table.summary(&columns.description));
        notes.extend(self.doubt_about_header(table));
        Ok(notes)
    }

    /// Overwrites `ids` with the ends of the next rows, and keeps the rest of each row.
    fn read_batch(
        &mut self,
        table: &mut Table,
        columns: &LinkColumns,
        ids: &mut Row,
        (times, notes): (&mut TimeCells, &mut Vec<String>),
    ) -> Result<()> {
        let mut row = Row::default();
        ids.clear();
        while ids.len() < 2 * BATCH_ROWS && ids.bytes() < 2 << 20 && table.read(&mut row)? {
            let place = || table.place.at(row.line);
            let required =
                [Some(columns.source), Some(columns.target), columns.relation, columns.time];
            if let Some(empty) = required.into_iter().flatten().find(|&at| row.get(at).is_empty()) {
                if row.is_total() {
                    notes.push(format!("{}: skipped a row of totals", place()));
                    continue;
                }
                return Err(if row.len() < table.width {
                    table.ragged(&row)
                } else {
                    let title = table.title(empty);
                    place().invalid(format!("{title} is empty; fill it in or remove the row"))
                });
            }
            ids.push(row.get(columns.source));
            ids.push(row.get(columns.target));
            if let Some(column) = columns.relation {
                self.relations.push(self.relation_names.intern(row.get(column)));
            }
            if let Some(column) = columns.weight {
                self.weights.push(weight(table, &row, column)?);
            } else if let Some(column) = columns.attributes {
                let cells = std::iter::repeat_n("", column).chain([weight_among(row.get(column))]);
                self.weights.push(weight(table, &Row::new(row.line, cells), column)?);
            }
            if let Some(column) = columns.time {
                times.push(row.get(column), row.line);
            }
            if let Some(column) = columns.direction {
                self.mutual.push(!row.get(column).eq_ignore_ascii_case("directed"));
            }
        }
        Ok(())
    }

    /// A header of unusual names reads as an edge between two nodes that have no other.
    fn doubt_about_header(&self, table: &Table) -> Option<String> {
        let was_guessed = table.header.is_none() && table.options.header.is_none();
        let (first, rest) = self.ends.split_at_checked(2).filter(|_| was_guessed)?;
        let is_lone = self.len() == table.count
            && self.len() >= 3
            && table.sample[0].cells().all(|cell| cell.matches(char::is_alphabetic).count() > 1)
            && !rest.iter().any(|node| first.contains(node));
        is_lone.then(|| {
            format!(
                "{}: read as data, but no other row has these nodes; if it is a header, pass \
                 --header {}=yes",
                table.place.at(table.sample[0].line),
                table.role
            )
        })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.ends.len() / 2
    }

    pub fn pairs(&self) -> impl Iterator<Item = (u32, u32)> + Clone {
        self.ends.as_chunks().0.iter().map(|&[source, target]| (source, target))
    }

    /// The rows that have a relation.
    pub fn triplets(&self) -> impl Iterator<Item = Triplet> {
        let rows = self.pairs().zip(&self.relations);
        rows.map(|((head, tail), &relation)| Triplet { head, relation, tail })
    }

    /// Every row with its time, if there are times. An edge without a type has the relation 0.
    pub fn timed(&self) -> Option<Facts> {
        let relations = self.relations.iter().copied().chain(std::iter::repeat(0));
        let rows = self.pairs().zip(relations).map(|((head, tail), relation)| Triplet {
            head,
            relation,
            tail,
        });
        (!self.times.values.is_empty()).then(|| Facts {
            triplets: rows.collect(),
            times: self.times.clone(),
            notes: Vec::new(),
        })
    }

    pub fn to_graph(&self, nodes: usize, direction: Direction) -> Result<Graph, GraphError> {
        let returns = if direction == Direction::Directed { &self.mutual[..] } else { &[] };
        let returns = self.pairs().zip(returns).enumerate();
        let returns = returns.filter(|&(_, ((from, to), &is_mutual))| is_mutual && from != to);
        let returns = returns.map(|(row, ((from, to), _))| (row, (to, from)));
        let rows = self.pairs().enumerate().chain(returns);
        // Tools that always write a weight write 1 where there is none.
        if self.weights.iter().all(|&weight| weight == 1.0) {
            return Graph::unweighted(nodes, rows.map(|(_, pair)| pair), direction);
        }
        Graph::weighted(
            nodes,
            rows.map(|(row, (from, to))| (from, to, self.weights[row])),
            direction,
        )
    }

    /// Says what became of the rows.
    pub fn describe(&self, graph: &Graph) -> String {
        let (rows, edges) = (counted(self.len(), "row"), counted(graph.edge_count(), "edge"));
        let direction = match graph.direction() {
            Direction::Directed => "directed",
            _ if self.mutual.contains(&false) => {
                "undirected, though the file marks edges as directed (--directed follows it)"
            }
            _ => "undirected (--directed keeps their direction)",
        };
        let mut text = format!("{rows}, {edges}, {}", counted(graph.node_count(), "node"));
        if !self.relation_names.is_empty() {
            text += &format!(", {}", counted(self.relation_names.len(), "relation"));
        }
        text += &format!("; read as {direction}");
        if graph.is_weighted() && graph.edge_count() < self.len() {
            text += "; repeated weights add up, two directions give the larger total, 0 is no edge";
        }
        text
    }
}

fn weight(table: &Table, row: &Row, column: usize) -> Result<f32> {
    const ADVICE: &str =
        "correct it, remove the row, or leave the weights out with --ignore-columns";
    let weight = table.number(row, column, ADVICE)? as f32;
    if weight.is_finite() && weight >= 0.0 {
        return Ok(weight);
    }
    Err(table.place.at(row.line).invalid(format!(
        "the weight {} is negative or not finite; {ADVICE} {}={}",
        quoted(row.get(column)),
        table.role,
        column + 1
    )))
}

/// The `2` of `{'weight': 2}` or `{'weight': np.int64(2)}`. NetworkX takes a missing weight as 1.
fn weight_among(attributes: &str) -> &str {
    let Some((_, rest)) = attributes.split_once("'weight':") else { return "1" };
    let value = rest.split([',', '}', ')']).next().unwrap_or(rest);
    value.rsplit('(').next().unwrap_or(value)
}
