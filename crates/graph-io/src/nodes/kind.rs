//! Guessing what kind of feature a column holds.

use graph_core::Names;

use crate::table::{Meaning, Table, number};

/// How the cells of a column are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Number,
    /// One number of a cell such as `[0.3, 0.1]`.
    Component {
        index: usize,
        length: usize,
    },
    Category,
    Words,
    /// No value has been seen yet.
    Unknown,
}

impl Kind {
    /// The kind that suits the sampled cells of `column`.
    pub(super) fn of(table: &Table, column: usize) -> Self {
        let values = table.values(column);
        let Some(first) = values.clone().next() else { return Self::Unknown };
        // An amount with a unit is taken for a number, so that it is refused and not made a category.
        let has_unit = |cell: &str| {
            cell.rsplit_once(' ').is_some_and(|(amount, unit)| {
                number::is_one(amount) && !number::is_one(unit) && first.ends_with(unit)
            })
        };
        let is_amount = |cell: &str| number::is_one(cell) || has_unit(cell);
        // A list of two ids, `5,92`, is also a number, so one longer list outweighs all such.
        if table.share(column, is_amount) >= 0.5 && !values.clone().any(is_id_list) {
            return Self::Number;
        }
        let length = items(first).count();
        if length > 1
            && values.clone().all(|cell| is_vector(cell, length))
            && !values.clone().all(is_set_of_ids)
        {
            return Self::Component { index: 0, length };
        }
        let is_prose = table.sample.len() >= 20
            && table.share(column, |cell| items(cell).nth(1).is_some()) > 0.3
            && 2 * Names::from_iter(values.clone()).len() > values.count()
            && Meaning::Name.rank(table.name(column)) != Some(0);
        if is_prose || table.share(column, is_listing) > 0.1 { Self::Words } else { Self::Category }
    }
}

/// The items of a list, or the words of a sentence.
pub(super) fn items(cell: &str) -> impl Iterator<Item = &str> + Clone {
    const MARKS: [char; 3] = [',', ';', '|'];
    // The items of a list may be phrases, but only short ones.
    let is_list = cell.contains(MARKS)
        && !cell.ends_with('.')
        && cell.split_whitespace().count() <= 3 * cell.split(MARKS).count();
    let is_wrapping = |c: char| c.is_whitespace() || "[](){}'\"!?:".contains(c);
    cell.split(move |c: char| MARKS.contains(&c) || (!is_list && c.is_whitespace()))
        .map(move |item| item.trim_matches(is_wrapping).trim_end_matches('.'))
        .filter(|item| !item.is_empty())
}

fn is_listing(cell: &str) -> bool {
    cell.starts_with('[')
        || (cell.contains([',', ';', '|']) && !number::is_one(cell))
        || items(cell).nth(4).is_some()
}

fn is_id_list(cell: &str) -> bool {
    !number::is_one(cell) && items(cell).nth(2).is_some() && items(cell).all(is_id)
}

fn is_set_of_ids(cell: &str) -> bool {
    items(cell).all(is_id) && Names::from_iter(items(cell)).len() == items(cell).count()
}

fn is_vector(cell: &str, length: usize) -> bool {
    items(cell).count() == length && items(cell).all(|item| item.parse::<f64>().is_ok())
}

pub(super) fn is_id(item: &str) -> bool {
    item.parse::<u64>().is_ok()
}
