//! Rows put together from scattered cells, as a workbook or XML gives them.

use super::{Row, Rows};
use crate::{Place, error::Result, limits};

/// A table that stores only the cells that were set.
#[derive(Default)]
pub(crate) struct Grid {
    pub format: String,
    pub header: Option<Row>,
    /// What each column holds where no cell was set.
    defaults: Vec<String>,
    /// The line of each row, and its cells by column.
    rows: Vec<(u64, Vec<(usize, String)>)>,
    next: usize,
}

impl Grid {
    pub fn new(format: impl Into<String>) -> Self {
        Self { format: format.into(), ..Self::default() }
    }

    pub fn height(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self) -> usize {
        self.defaults.len()
    }

    /// Adds a row that starts with `cells`, and returns its position.
    pub fn add_row(&mut self, line: u64, cells: Vec<String>) -> usize {
        self.widen(cells.len().saturating_sub(1));
        let mut row = Vec::with_capacity(cells.len());
        row.extend((0..).zip(cells));
        self.rows.push((line, row));
        self.rows.len() - 1
    }

    pub fn set(&mut self, row: usize, column: usize, cell: String) {
        self.widen(column);
        self.rows[row].1.push((column, cell));
    }

    pub fn set_default(&mut self, column: usize, cell: String) {
        self.widen(column);
        self.defaults[column] = cell;
    }

    fn widen(&mut self, column: usize) {
        self.defaults.resize(self.defaults.len().max(column + 1), String::new());
    }

    pub fn row(&self, at: usize) -> Row {
        let (line, set) = &self.rows[at];
        let mut cells: Vec<&str> = self.defaults.iter().map(String::as_str).collect();
        set.iter().for_each(|(column, cell)| cells[*column] = cell);
        Row::new(*line, cells)
    }

    /// The rows, unless a few cells far apart would make an enormous table of them.
    pub fn into_rows(self, place: &Place) -> Result<Box<dyn Rows>> {
        let set: usize = self.rows.iter().map(|(_, cells)| cells.len()).sum();
        let row_bytes: usize = self.defaults.iter().map(|cell| cell.len() + 1).sum();
        let bytes = (row_bytes as u64).saturating_mul(self.height() as u64);
        if self.width() > limits::COLUMNS || !limits::may_unpack(set as u64, bytes) {
            return Err(place.too_large(format!(
                "its {set} cells are spread over {} rows and {} columns; save the table alone",
                self.height(),
                self.width()
            )));
        }
        Ok(Box::new(self))
    }
}

impl Rows for Grid {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        if self.next == self.rows.len() {
            return Ok(false);
        }
        *row = self.row(self.next);
        self.rows[self.next].1 = Vec::new();
        self.next += 1;
        Ok(true)
    }

    fn describe(&self) -> String {
        self.format.clone()
    }

    fn header(&self) -> Option<Row> {
        self.header.clone()
    }
}
