//! Tables with a row for each node: labels, features, or both.

mod cells;
mod columns;
mod join;
mod kind;
mod labels;
mod transform;

use self::columns::NodeColumns;
pub use self::transform::{EncodedColumn, Encoding, FeatureTransform};
pub(crate) use self::{
    cells::FeatureCells,
    columns::{BY_ROW, Wanted},
    join::Join,
    labels::{LabelRows, Part},
};
use crate::{
    Role,
    draft::{Draft, FeatureRows},
    error::Result,
    table::{Row, Table},
};

/// Reads `table` into the labels and features of `draft`.
pub(crate) fn read(draft: &mut Draft, mut table: Table, wanted: Wanted) -> Result<()> {
    let columns = NodeColumns::find(&table, &draft.names, wanted)?;
    let has_features = !columns.features.is_empty();
    if !has_features && table.role == Role::Features {
        let problem = "has no features beside the nodes; check --separator and --ignore-columns";
        return Err(table.place.invalid(problem));
    }
    let mut labels = LabelRows::new(&table.place, &table.options, draft.multi_label);
    let mut features = FeatureCells::new(&table, &columns.features, draft.transform.as_ref())?;
    // A node without edges can be classified by its features, while a label alone is of no use.
    let mut join = Join::new(&draft.names, wanted != Wanted::Labels && draft.numbered_by.is_none());
    let (mut row, mut notes) = (Row::default(), Vec::new());

    while table.read(&mut row)? {
        let place = || table.place.at(row.line);
        let node = match columns.node.map(|column| row.get(column)) {
            None => Some(table.count as u32 - 1),
            Some(id) if row.is_total() && draft.names.id(id).is_none() => {
                notes.push(format!("{}: skipped a row of totals", place()));
                None
            }
            Some("") => {
                return Err(place().invalid("the node is empty; fill it in or remove the row"));
            }
            Some(id) => join.node(id, row.line, &mut draft.names),
        };
        let Some(node) = node else { continue };
        if let Some(column) = columns.label {
            labels.push(node, row.get(column), row.line);
        }
        if let Some(column) = columns.split {
            labels.assign_written(node, row.get(column), row.line)?;
        }
        for &(part, column) in &columns.masks {
            if ["1", "1.0", "true"].iter().any(|yes| yes.eq_ignore_ascii_case(row.get(column))) {
                labels.assign(node, part, row.line);
            }
        }
        if has_features {
            features.push(node, &table, &row)?;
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
    if has_features {
        draft.features = Some(FeatureRows::Cells(features));
    }
    Ok(())
}
