//! Tables of text.

use serde::{Deserialize, Serialize};

use super::one_line;

/// Rows of text under a header. Columns of figures are aligned to the right.
///
/// It displays as terminal text, in which wide characters line up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with these column titles and no rows.
    pub fn new(header: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { header: header.into_iter().map(one_line).collect(), rows: Vec::new() }
    }

    /// Adds a row. Cells missing at its end stay empty.
    ///
    /// # Panics
    /// If there are more cells than columns.
    pub fn row(&mut self, cells: impl IntoIterator<Item: AsRef<str>>) -> &mut Self {
        let mut row: Vec<String> = cells.into_iter().map(one_line).collect();
        assert!(row.len() <= self.header.len(), "more cells than columns");
        row.resize(self.header.len(), String::new());
        self.rows.push(row);
        self
    }

    /// Whether there is anything under the header.
    pub fn has_rows(&self) -> bool {
        !self.rows.is_empty()
    }

    /// For each column, whether at least half of its filled cells start with a number.
    pub(super) fn numeric_columns(&self) -> Vec<bool> {
        let is_figure = |cell: &&String| {
            cell.trim_start_matches(['+', '-', '−', '[']).starts_with(|c: char| c.is_ascii_digit())
        };
        let is_numeric = |column: usize| {
            let filled = self.rows.iter().map(|row| &row[column]).filter(|cell| !cell.is_empty());
            2 * filled.clone().filter(is_figure).count() >= filled.count().max(1)
        };
        (0..self.header.len()).map(is_numeric).collect()
    }
}
