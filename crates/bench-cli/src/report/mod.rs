//! Reports: one document, shown as terminal text, as Markdown or as a self-contained HTML page.
//!
//! Fill a [`Report`] with headings, paragraphs, [`Table`]s and [`Figure`]s. Every string is plain
//! text, which each format escapes in its own way, so users' names can go anywhere.
//!
//! ```
//! use bench_cli::report::{Report, Table};
//!
//! let mut table = Table::new(["method", "accuracy"]);
//! table.row(["gcn", "0.81"]).row(["<b>", "0.7"]);
//! let mut report = Report::new("Cora");
//! report.verdict("The GCN wins.").table(table);
//!
//! assert!(report.to_string().contains("gcn         0.81"));
//! assert!(report.to_html().contains("<td>&lt;b&gt;</td>"));
//! ```

mod figure;
mod html;
mod markdown;
mod table;
#[cfg(test)]
mod tests;
mod text;

use std::{io::Write, path::Path};

use graph_io::{OutputFile, WriteError};
use serde::{Deserialize, Serialize};

pub use self::{
    figure::{Axis, Bar, Chain, Dot, Figure, Link, Series},
    table::Table,
};

/// A titled document. It displays as terminal text, which leaves out the figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    title: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Part {
    /// Level 1 is the title's.
    Heading {
        level: usize,
        text: String,
    },
    Paragraph(String),
    Verdict(String),
    Note(String),
    Table(Table),
    Figure(Figure),
}

impl Report {
    /// A report with only a title.
    pub fn new(title: impl AsRef<str>) -> Self {
        Self { title: one_line(title), parts: Vec::new() }
    }

    /// Starts a section.
    pub fn heading(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.push(Part::Heading { level: 2, text: one_line(text) })
    }

    /// Adds running text.
    pub fn paragraph(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.push(Part::Paragraph(one_line(text)))
    }

    /// Adds a conclusion, set off so that it is read first.
    pub fn verdict(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.push(Part::Verdict(one_line(text)))
    }

    /// Adds a conclusion of several sentences, each on a line of its own.
    pub fn verdicts(&mut self, lines: impl IntoIterator<Item: AsRef<str>>) -> &mut Self {
        lines.into_iter().fold(self, Self::verdict)
    }

    /// Adds small print: sources, settings, caveats.
    pub fn note(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.push(Part::Note(one_line(text)))
    }

    /// Adds a table.
    pub fn table(&mut self, table: Table) -> &mut Self {
        self.push(Part::Table(table))
    }

    /// Adds a figure.
    pub fn figure(&mut self, figure: Figure) -> &mut Self {
        self.push(Part::Figure(figure))
    }

    /// Adds another report as a section, its title becoming the heading.
    pub fn section(&mut self, section: Report) -> &mut Self {
        self.heading(section.title);
        self.parts.extend(section.parts.into_iter().map(|part| match part {
            Part::Heading { level, text } => Part::Heading { level: level + 1, text },
            other => other,
        }));
        self
    }

    fn push(&mut self, part: Part) -> &mut Self {
        self.parts.push(part);
        self
    }
}

/// A value to three significant digits, or to its units if it has more.
pub fn three_digits(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if (1e-3..1e7).contains(&size) => {
            format!("{value:.*}", (2.0 - size.log10().floor()).max(0.0) as usize)
        }
        _ => format!("{value:.2e}"),
    }
}

/// Control characters would break a table's rows, command a terminal, or make an SVG invalid.
fn one_line(text: impl AsRef<str>) -> String {
    text.as_ref().replace(char::is_control, " ")
}

fn write_whole(path: &Path, text: &str) -> Result<(), WriteError> {
    OutputFile::create(path, None::<&Path>)?.write_with(|file| file.write_all(text.as_bytes()))
}
