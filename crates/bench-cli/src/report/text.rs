//! Reports as terminal text.

use std::fmt::{self, Display};

use comfy_table::{CellAlignment, LineStyle, TableStyle};
use textwrap::{Options, WordSplitter::NoHyphenation};
use unicode_width::UnicodeWidthStr;

use super::{Part, Report, Table};

const PARAGRAPH_WIDTH: usize = 100;

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", self.title, "═".repeat(self.title.width()))?;
        self.parts.iter().try_for_each(|part| match part {
            Part::Heading { text, .. } => writeln!(f, "\n{text}\n{}", "─".repeat(text.width())),
            Part::Paragraph(text) | Part::Verdict(text) | Part::Note(text) => {
                let whole_words = Options::new(PARAGRAPH_WIDTH).word_splitter(NoHyphenation);
                writeln!(f, "\n{}", textwrap::fill(text, whole_words))
            }
            Part::Table(table) => writeln!(f, "\n{table}"),
            Part::Figure(_) => Ok(()),
        })
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_style(TableStyle::new().header_separator(LineStyle::none().fill('─')));
        table.set_header(&self.header).add_rows(&self.rows);
        for (column, numeric) in table.column_iter_mut().zip(self.numeric_columns()) {
            column.set_padding((if column.index == 0 { 0 } else { 2 }, 0));
            if numeric {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        f.write_str(&table.trim_fmt())
    }
}
