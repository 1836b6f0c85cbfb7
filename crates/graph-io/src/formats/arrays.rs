//! Dense and sparse matrices as edges, features and labels. The number of a row is its node.

use graph_core::{Csr, Features, Names};
use ndarray::Array2;

use super::npy::Array;
use crate::{
    Place, ReadOptions, Role,
    draft::{Draft, FeatureRows},
    error::Result,
    limits,
    nodes::LabelRows,
    table::{Row, Rows, Table},
    wording::counted,
};

/// A sparse matrix whose entries lie inside a shape of a believable size.
pub(crate) struct Sparse {
    place: Place,
    rows: usize,
    columns: usize,
    entries: Vec<(u32, u32, f32)>,
}

impl Sparse {
    pub fn new(
        place: &Place,
        [rows, columns]: [usize; 2],
        entries: Vec<(u32, u32, f32)>,
    ) -> Result<Self> {
        if rows.max(columns) > limits::EMPTY_ROWS + 2 * entries.len() {
            return Err(place.too_large(format!(
                "declares {rows} × {columns} but holds only {}; number the rows without gaps",
                counted(entries.len(), "value")
            )));
        }
        match entries.iter().find(|&&(i, j, _)| i as usize >= rows || j as usize >= columns) {
            Some(_) => {
                Err(place
                    .damaged("as a matrix", format!("an entry lies outside {rows} × {columns}")))
            }
            None => Ok(Self { place: place.clone(), rows, columns, entries }),
        }
    }

    /// The entries of a matrix in SciPy's compressed form, as `(outer, inner, value)`.
    pub fn expand(
        offsets: &Array,
        indices: &Array,
        values: &Array,
    ) -> Result<Vec<(u32, u32, f32)>> {
        let (starts, inner) = (offsets.indices()?, indices.indices()?);
        let is_whole = starts.first() == Some(&0) && starts.last() == Some(&(inner.len() as u32));
        if !(is_whole && starts.is_sorted() && inner.len() == values.len()) {
            return Err(offsets.place.damaged("as a matrix", "its offsets do not fit its entries"));
        }
        let outer =
            (0..).zip(starts.windows(2)).flat_map(|(at, span)| (span[0]..span[1]).map(move |_| at));
        Ok(outer
            .zip(inner)
            .zip(values.numbers())
            .map(|((i, j), value)| (i, j, value as f32))
            .collect())
    }
}

/// Reads E × 2 or 2 × E edges, the same with a third column, or an N × N adjacency matrix.
pub(crate) fn read_edges(
    draft: &mut Draft,
    array: Array,
    role: Role,
    options: &ReadOptions,
) -> Result<()> {
    let ((rows, columns), place) = (array.sides()?, array.place.clone());
    let is_square = rows == columns && role == Role::Edges && !array.is_text();
    let (count, width, strides) = match array.shape[..] {
        [_, _] if is_square && rows > 2 => {
            let entries = array.entries().collect();
            return read_adjacency(draft, Sparse::new(&place, [rows; 2], entries)?);
        }
        [_, 2 | 3] if (rows, columns) != (2, 3) => (rows, columns, [columns, 1]),
        [2 | 3, _] => (columns, rows, [1, columns]),
        _ => {
            let problem = format!("is {rows} × {columns}; edges must be E × 2, 2 × E or N × N");
            return Err(place.invalid(problem));
        }
    };
    if count == 0 {
        return Err(place.invalid("has no edges; check the export"));
    }
    let at = move |edge: usize, part: usize| edge * strides[0] + part * strides[1];

    let positions = (width == 2 && role == Role::Edges).then(|| array.indices().ok()).flatten();
    let nodes = positions.iter().flatten().max().map(|&last| last as usize + 1);
    if let Some((positions, nodes)) =
        positions.zip(nodes.filter(|&it| it <= limits::EMPTY_ROWS + 2 * count))
    {
        draft.names = Names::numbered(nodes);
        draft.links.ends =
            (0..count).flat_map(|edge| [0, 1].map(|end| positions[at(edge, end)])).collect();
        let line = if strides[1] == 1 { "row" } else { "column" };
        draft.notes.push(format!("{place}: {rows} × {columns} array, an edge in each {line}"));
        return Ok(());
    }
    if !array.is_text()
        && (0..count).any(|edge| [0, 1].iter().any(|&end| !is_id(array.number(at(edge, end)))))
    {
        return Err(
            place.invalid("an end of an edge is negative or not a whole number; remove that edge")
        );
    }
    let options = ReadOptions { header: Some(false), skip_rows: Some(0), ..options.clone() };
    let rows = ArrayRows { array, count, width, strides, next: 0 };
    draft.read_links(Table::new(place, role, options, Box::new(rows), &draft.names)?)
}

fn is_id(value: f64) -> bool {
    value >= 0.0 && value.fract() == 0.0
}

/// Edges that have weights, relations or ids that are not row numbers go through the table reader.
struct ArrayRows {
    array: Array,
    count: usize,
    width: usize,
    strides: [usize; 2],
    next: usize,
}

impl Rows for ArrayRows {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        if self.next == self.count {
            return Ok(false);
        }
        let cells = (0..self.width)
            .map(|part| self.array.text(self.next * self.strides[0] + part * self.strides[1]));
        *row = Row::new(self.next as u64 + 1, cells);
        self.next += 1;
        Ok(true)
    }

    fn describe(&self) -> String {
        format!("{} × {} array", self.array.shape[0], self.array.shape[1])
    }
}

/// Reads an edge from `i` to `j` for each entry.
pub(crate) fn read_adjacency(draft: &mut Draft, matrix: Sparse) -> Result<()> {
    let Sparse { place, rows, columns, entries } = matrix;
    if rows != columns || rows == 0 {
        return Err(place.invalid(format!(
            "is {rows} × {columns}; an adjacency matrix must be square and not empty"
        )));
    }
    if let Some((i, j, weight)) =
        entries.iter().find(|(_, _, weight)| !(weight.is_finite() && *weight >= 0.0))
    {
        return Err(place.invalid(format!(
            "the edge from {i} to {j} has the weight {weight}, which is negative or not finite; \
             correct it, or save only the pattern"
        )));
    }
    draft.number_nodes(rows, &place)?;
    draft.links.ends = entries.iter().flat_map(|&(i, j, _)| [i, j]).collect();
    draft.links.weights = entries.iter().map(|&(_, _, weight)| weight).collect();
    draft.notes.push(format!("{place}: {rows} × {columns} adjacency matrix, nodes counted from 0"));
    Ok(())
}

pub(crate) fn read_features(draft: &mut Draft, array: &Array) -> Result<()> {
    let ((rows, columns), place) = (array.sides()?, &array.place);
    if array.is_text() || columns == 0 {
        return Err(place.invalid("holds no numbers; save features of text as a table"));
    }
    let values = array.numbers().map(|value| value as f32);
    let stored = values.clone().filter(|&value| value != 0.0).count();
    if 2 * stored < array.len() {
        let (place, entries) = (place.clone(), array.entries().collect());
        return read_sparse_features(draft, Sparse { place, rows, columns, entries });
    }
    let mut dense =
        Array2::from_shape_vec((rows, columns), values.collect()).expect("the array's own shape");
    let gaps = count_gaps(place, dense.iter().copied())?;
    for mut column in dense.columns_mut().into_iter().filter(|_| gaps > 0) {
        let known = column.iter().filter(|value| !value.is_nan()).map(|&value| f64::from(value));
        let mean = known.clone().sum::<f64>() / known.count().max(1) as f64;
        column.mapv_inplace(|value| if value.is_nan() { mean as f32 } else { value });
    }
    set_features(draft, place, Features::Dense(dense), (gaps, "the mean"))
}

pub(crate) fn read_sparse_features(draft: &mut Draft, matrix: Sparse) -> Result<()> {
    let Sparse { place, rows, columns, mut entries } = matrix;
    let gaps = count_gaps(&place, entries.iter().map(|entry| entry.2))?;
    entries.retain(|entry| entry.2 != 0.0 && !entry.2.is_nan());
    let values = Csr::from_entries(rows, columns, entries.iter().copied());
    drop(entries);
    let features = match columns {
        0 => Features::Absent { nodes: rows },
        _ => Features::from_sparse(values.merged(|a, b| (a + b).clamp(f32::MIN, f32::MAX))),
    };
    set_features(draft, &place, features, (gaps, "0"))
}

fn count_gaps(place: &Place, values: impl Iterator<Item = f32> + Clone) -> Result<usize> {
    match values.clone().any(f32::is_infinite) {
        true => Err(place.invalid("a feature is infinite or too large; correct it or make it NaN")),
        false => Ok(values.filter(|value| value.is_nan()).count()),
    }
}

fn set_features(
    draft: &mut Draft,
    place: &Place,
    features: Features,
    (gaps, filling): (usize, &str),
) -> Result<()> {
    draft.number_nodes(features.node_count(), place)?;
    let mut note = format!("{place}: {} for each node", counted(features.width(), "feature"));
    if gaps > 0 {
        note += &format!("; {} filled with {filling}", counted(gaps, "gap"));
    }
    draft.notes.push(note);
    draft.features = Some(FeatureRows::Matrix(features));
    Ok(())
}

/// Reads a label for each node, or a row of zeros and ones with a column for each class.
pub(crate) fn read_labels(
    draft: &mut Draft,
    array: &Array,
    class_names: &[String],
    options: &ReadOptions,
) -> Result<()> {
    let ((rows, columns), place) = (array.sides()?, &array.place);
    if columns != 1 && !array.numbers().all(|value| value == 0.0 || value == 1.0) {
        return Err(place.invalid(format!(
            "is {rows} × {columns}; labels must be a vector, or a matrix of zeros and ones"
        )));
    }
    draft.number_nodes(rows, place)?;
    let mut labels = LabelRows::new(place, options, draft.multi_label);
    for at in (0..array.len()).filter(|&at| columns == 1 || array.number(at) == 1.0) {
        let class = if columns == 1 { array.text(at) } else { (at % columns).to_string() };
        let name = class.parse().ok().and_then(|class: usize| class_names.get(class));
        labels.push((at / columns) as u32, name.unwrap_or(&class), (at / columns) as u64 + 1);
    }
    draft.notes.push(format!("{place}: a row of labels for each node"));
    draft.labels = Some(labels);
    Ok(())
}
