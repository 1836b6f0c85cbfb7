//! A dataset while its files are being read.

use graph_core::{Dataset, Direction, Features, Labels, Names, Triplets};

use crate::{
    FeatureTransform, Input, Loaded, Place,
    error::Result,
    links::Links,
    nodes::{FeatureCells, LabelRows},
    table::{Table, number::without_zero_fraction},
    wording::{counted, quoted},
};

/// What the files read so far have given.
#[derive(Default)]
pub(crate) struct Draft {
    pub names: Names,
    pub links: Links,
    pub features: Option<FeatureRows>,
    pub labels: Option<LabelRows>,
    /// The file that has a row for each node, and so fixes their number.
    pub numbered_by: Option<Place>,
    pub notes: Vec<String>,
    pub unmatched_ids: Vec<String>,
    /// The columns named in lists of options that some table has.
    pub columns_found: Vec<String>,
    pub multi_label: bool,
    pub split_index: usize,
    /// Whether a file had splits for `split_index` to choose among.
    pub has_splits: bool,
    pub transform: Option<FeatureTransform>,
    /// Whether the files add to a known graph, whose nodes they need not repeat.
    pub is_addition: bool,
}

pub(crate) enum FeatureRows {
    /// A row for each node, in order.
    Matrix(Features),
    Cells(FeatureCells),
}

impl Draft {
    pub fn new(input: &Input) -> Self {
        let Input { multi_label, split_index, .. } = *input;
        let (names, is_addition) =
            (input.known_nodes.clone().unwrap_or_default(), input.known_nodes.is_some());
        let transform = input.transform.clone();
        Self { names, is_addition, multi_label, split_index, transform, ..Self::default() }
    }

    /// Adds the edges or triples of `table`.
    pub fn read_links(&mut self, mut table: Table) -> Result<()> {
        let notes = self.links.read(&mut table, &mut self.names)?;
        self.report(&table, notes);
        Ok(())
    }

    /// Records how `table` was read.
    pub fn report(&mut self, table: &Table, notes: impl IntoIterator<Item = String>) {
        let listed = table.options.columns.listed();
        self.columns_found.extend(listed.filter(|name| table.position(name).is_some()).cloned());
        self.notes.extend(notes);
    }

    /// Makes the nodes `0..count`, in that order, for the file at `place` that has a row for each.
    pub fn number_nodes(&mut self, count: usize, place: &Place) -> Result<()> {
        if let Some(other) = &self.numbered_by {
            return match self.names.len() {
                nodes if nodes == count => Ok(()),
                nodes => Err(place.invalid(format!(
                    "has {}, but {other} has {}; each needs one row for every node",
                    counted(count, "row"),
                    counted(nodes, "node")
                ))),
            };
        }
        let numbered = Names::numbered(count);
        let row_of = |name| {
            numbered.id(&without_zero_fraction(name)).ok_or_else(|| {
                place.invalid(format!(
                    "its {} stand for the nodes 0 to {}, but the graph has a node {}; number the \
                     nodes from 0, or use a table with a column of ids",
                    counted(count, "row"),
                    count.saturating_sub(1),
                    quoted(name)
                ))
            })
        };
        let rows: Vec<u32> = self.names.iter().map(row_of).collect::<Result<_>>()?;
        let described = match &mut self.features {
            Some(FeatureRows::Cells(cells)) => &mut cells.nodes[..],
            _ => &mut [],
        };
        self.links.ends.iter_mut().chain(described).for_each(|node| *node = rows[*node as usize]);
        (self.names, self.numbered_by) = (numbered, Some(place.clone()));
        Ok(())
    }

    /// Puts the parts together. `place` is the file of the graph.
    pub fn finish(self, place: &Place, direction: Direction) -> Result<Loaded> {
        let Self { names, links, mut notes, unmatched_ids, .. } = self;
        let nodes = names.len();
        let graph = links.to_graph(nodes, direction).map_err(|error| place.invalid(error))?;
        notes.extend((!self.is_addition).then(|| links.describe(&graph)));
        let (edge_rows, timed) = (links.len(), links.timed());
        let facts: Vec<_> = links.triplets().collect();
        let Links { relation_names, ends, .. } = links;
        drop(ends);
        let triplets = (!facts.is_empty()).then(|| Triplets::new(nodes, relation_names, facts));
        let triplets = triplets.transpose().map_err(|error| place.invalid(error))?;

        let label_column = self.labels.as_ref().map(|rows| rows.column.clone());
        let (labels, split) = match self.labels {
            Some(rows) => rows.finish(&names, &mut notes)?,
            None => (Labels::single(Names::default(), vec![None; nodes]), None),
        };
        let (mut transform, mut nodes_without_features) = (None, Vec::new());
        let features = match self.features {
            None => Features::Absent { nodes },
            Some(FeatureRows::Matrix(features)) => features,
            Some(FeatureRows::Cells(mut cells)) => {
                notes.extend(label_column.and_then(|name| cells.remove_labels(&name, &labels)));
                let fitted = self.transform.unwrap_or_else(|| FeatureTransform::fit(&cells));
                notes.push(fitted.describe(&cells));
                nodes_without_features = cells.undescribed(nodes);
                if nodes > cells.nodes.len() && !self.is_addition {
                    let count = counted(nodes - cells.nodes.len(), "node");
                    notes.push(format!(
                        "{}: no row for {count}; filled with means and zeros",
                        cells.place
                    ));
                }
                transform.insert(fitted).apply(&cells, nodes)?
            }
        };
        let mut dataset =
            Dataset { triplets, split, ..Dataset::new(names, graph, features, labels) };
        if let Some(transform) = transform.as_ref().filter(|_| !dataset.features.is_absent()) {
            dataset.scaling = transform.scaling;
        }
        Ok(Loaded {
            dataset,
            notes,
            transform,
            edge_rows,
            timed,
            unmatched_ids,
            nodes_without_features,
        })
    }
}
