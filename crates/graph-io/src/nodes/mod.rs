//! Tables with a row for each node: labels, features, or both.

mod cells;
mod columns;
mod labels;
mod transform;

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use graph_core::Names;

use self::columns::NodeColumns;
pub use self::transform::{EncodedColumn, Encoding, FeatureTransform};
pub(crate) use self::{
    cells::FeatureCells,
    columns::{BY_ROW, Wanted},
    labels::{LabelRows, Part},
};
use crate::{
    LoadError, Place, Role,
    draft::{Draft, FeatureRows},
    error::Result,
    table::{Row, Table, number::without_zero_fraction},
    wording::{counted, listed, quoted},
};

/// Reads `table` into the labels and features of `draft`.
pub(crate) fn read(draft: &mut Draft, mut table: Table, wanted: Wanted) -> Result<()> {
    let columns = NodeColumns::find(&table, &draft.names, wanted)?;
    let mut labels = LabelRows::new(&table.place, &table.options, draft.multi_label);
    let mut features = FeatureCells::new(&table, &columns.features, draft.transform.as_ref())?;
    // A node that has features can be classified without edges. One that has only a label is of no use.
    let mut join = Join::new(&draft.names, wanted != Wanted::Labels && draft.numbered_by.is_none());
    let mut first_rows: HashMap<u32, (u64, u64)> = HashMap::new();
    let (mut row, mut notes) = (Row::default(), Vec::new());

    while table.read(&mut row)? {
        let place = || table.place.at(row.line);
        if !columns.features.is_empty() && row.len() < table.width && !row.is_total() {
            return Err(table.ragged(&row));
        }
        let node = match columns.node.map(|column| row.get(column)) {
            None => table.count as u32 - 1,
            Some(id) if draft.names.id(id).is_none() && row.is_total() => {
                notes.push(format!("{}: skipped a row of totals", place()));
                continue;
            }
            Some("") => {
                return Err(place().invalid("the node is empty; fill it in or remove the row"));
            }
            Some(id) => match join.node(id, row.line, &mut draft.names) {
                Some(node) => node,
                None => continue,
            },
        };
        if let Some(column) = columns.label {
            labels.push(node, row.get(column), row.line);
        }
        if let Some(cell) = columns.split.map(|column| row.get(column)) {
            match Part::parse(cell) {
                Some(part) => labels.assign(node, part, row.line),
                None if table.options.is_missing(cell) || is_no_part(cell) => {}
                None => {
                    return Err(place().invalid(format!(
                        "the split is {}; write train, valid or test, or leave it empty",
                        quoted(cell)
                    )));
                }
            }
        }
        if !columns.features.is_empty() {
            let own = (row.line, fingerprint(&row, &columns.features));
            match *first_rows.entry(node).or_insert(own) {
                first if first == own => features.push(node, &table, &row)?,
                (_, print) if print == own.1 => {}
                (line, _) => {
                    return Err(place().invalid(format!(
                        "{} has other features on line {line}; keep one row for each node",
                        quoted(draft.names.name(node))
                    )));
                }
            }
        }
    }

    match columns.node {
        Some(_) => notes.extend(join.finish(&table.place, draft)?),
        None => draft.number_nodes(table.count, &table.place)?,
    }
    draft.report(&table, [table.summary(&columns.description)].into_iter().chain(notes));
    if let Some(column) = columns.label {
        labels.column = table.name(column).to_lowercase();
        draft.labels = Some(labels);
    }
    if !columns.features.is_empty() {
        draft.features = Some(FeatureRows::Cells(features));
    } else if table.role == Role::Features && wanted == Wanted::Features {
        return Err(table
            .place
            .invalid("has no features beside the nodes; check --separator and --ignore-columns"));
    }
    Ok(())
}

fn is_no_part(cell: &str) -> bool {
    ["none", "unlabeled", "unlabelled", "unused"].iter().any(|word| word.eq_ignore_ascii_case(cell))
}

fn fingerprint(row: &Row, columns: &[usize]) -> u64 {
    let mut hasher = DefaultHasher::new();
    columns.iter().for_each(|&column| row.get(column).hash(&mut hasher));
    hasher.finish()
}

/// Matches the ids of a file to the nodes of the graph.
pub(crate) struct Join {
    /// The number of nodes before this file.
    known: usize,
    adds_nodes: bool,
    has_matched: bool,
    strangers: Names,
    /// The line on which each stranger first appears.
    lines: Vec<u64>,
}

impl Join {
    pub fn new(names: &Names, adds_nodes: bool) -> Self {
        let (strangers, lines) = Default::default();
        Self { known: names.len(), adds_nodes, has_matched: false, strangers, lines }
    }

    pub fn node(&mut self, id: &str, line: u64, names: &mut Names) -> Option<u32> {
        // RDF writes an IRI between angle brackets, and tables may or may not.
        let known = names.id(id).or_else(|| names.id(id.strip_prefix('<')?.strip_suffix('>')?));
        let node = known.or_else(|| self.adds_nodes.then(|| names.intern(id)));
        if node.is_some_and(|node| (node as usize) < self.known) {
            self.has_matched = true;
        } else if self.strangers.intern(id) as usize == self.lines.len() {
            self.lines.push(line);
        }
        node
    }

    /// The note on the ids that are not in the graph, or an error if they show a mistake.
    pub fn finish(self, place: &Place, draft: &mut Draft) -> Result<Option<String>> {
        if self.strangers.is_empty() {
            return Ok(None);
        }
        let nodes = || draft.names.iter().take(self.known);
        if let Some(error) = self.respelt(place, nodes()) {
            return Err(error);
        }
        let examples = listed(self.strangers.iter().map(quoted));
        if !self.has_matched {
            return Err(place.invalid(format!(
                "none of its ids ({examples}) is a node of the graph ({}); \
                 spell them alike, or name their column with --node-column",
                listed(nodes().map(quoted))
            )));
        }
        let count = counted(self.strangers.len(), "id");
        if self.adds_nodes {
            return Ok(Some(format!("{place}: {count} in no edge, kept as isolated: {examples}")));
        }
        draft.unmatched_ids.extend(self.strangers.iter().map(str::to_owned));
        Ok(Some(format!("{place}: {count} not in the graph, left out: {examples}")))
    }

    /// Finds an id that a spreadsheet or pandas has changed by taking it for a number.
    fn respelt<'a>(
        &self,
        place: &Place,
        nodes: impl Iterator<Item = &'a str>,
    ) -> Option<LoadError> {
        // Beside ids that do match, `007` and `7` may well be two nodes.
        let plain = |id: &'_ str| -> String {
            let id = without_zero_fraction(id);
            if self.has_matched {
                id.into_owned()
            } else {
                id.trim_start_matches('0').to_lowercase()
            }
        };
        let strangers: HashMap<String, u32> = self.strangers.iter().map(plain).zip(0..).collect();
        let (node, &stranger) =
            nodes.into_iter().find_map(|node| Some((node, strangers.get(&plain(node))?)))?;
        let id = self.strangers.name(stranger);
        let cause = match id.to_lowercase() == node.to_lowercase() {
            true => "ids are matched in their letter case",
            false => "ids are text, and one file has saved them as numbers",
        };
        Some(place.at(self.lines[stranger as usize]).invalid(format!(
            "no node is called {}, but one is called {}: {cause}; spell them alike in both files",
            quoted(id),
            quoted(node)
        )))
    }
}
