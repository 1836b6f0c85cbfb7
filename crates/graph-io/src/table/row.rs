//! One row of a table.

use crate::output::unguarded;

/// Cells of text, stored end to end so that one row's memory serves the next.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    /// The line on which the row starts.
    pub line: u64,
    text: String,
    ends: Vec<usize>,
}

impl Row {
    pub fn new(line: u64, cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut row = Self { line, ..Self::default() };
        cells.into_iter().for_each(|cell| row.push_trimmed(cell.as_ref()));
        row
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }

    #[inline]
    pub fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    /// Adds a cell without the blanks around it, or the mark that guards it in a spreadsheet.
    #[inline]
    pub fn push_trimmed(&mut self, cell: &str) {
        let is_bare = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
        if is_bare(cell.as_bytes().first()) && is_bare(cell.as_bytes().last()) {
            return self.push(cell);
        }
        // Joining files leaves their byte order marks in the middle.
        self.push(unguarded(cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')));
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The memory that the cells take.
    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(self.ends.as_slice())
    }

    /// The cell in `column`, which is empty if the row ends before it.
    #[inline]
    pub fn get(&self, column: usize) -> &str {
        let Some(&end) = self.ends.get(column) else { return "" };
        &self.text[column.checked_sub(1).map_or(0, |before| self.ends[before])..end]
    }

    pub fn cells(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(|column| self.get(column))
    }

    /// The cells that are not empty.
    pub fn filled(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells().filter(|cell| !cell.is_empty())
    }

    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    pub fn has_cells_of(&self, other: &Self) -> bool {
        self.text == other.text && self.ends == other.ends
    }

    /// Whether the row starts as a spreadsheet's row of sums does.
    pub fn is_total(&self) -> bool {
        const WORDS: [&str; 7] = ["total", "totals", "grand total", "sum", "summe", "合计", "总计"];
        let first = self.filled().next().unwrap_or_default().trim_end_matches(':');
        WORDS.iter().any(|word| word.eq_ignore_ascii_case(first))
    }
}
