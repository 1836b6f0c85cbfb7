//! Reports as Markdown, with each figure in an SVG file beside it.

use std::path::Path;

use graph_io::WriteError;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Part, Report, Table, write_whole};

const UNSAFE_IN_LINKS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

impl Report {
    /// Writes `path`, say `report.md`, and its figures `report-1.svg`, `report-2.svg`, …
    pub fn write_markdown(&self, path: &Path) -> Result<(), WriteError> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut blocks = vec![format!("# {}", escaped(&self.title))];
        let mut figures = 0;
        for part in &self.parts {
            blocks.push(match part {
                Part::Heading { level, text } => {
                    format!("{} {}", "#".repeat(*level), escaped(text))
                }
                Part::Paragraph(text) | Part::Note(text) => paragraph(text),
                Part::Verdict(text) => format!("> {}", paragraph(text)),
                Part::Table(table) => table.to_markdown(),
                Part::Figure(figure) => {
                    figures += 1;
                    let file = format!("{stem}-{figures}.svg");
                    write_whole(&path.with_file_name(&file), &figure.to_svg())?;
                    let link = utf8_percent_encode(&file, UNSAFE_IN_LINKS);
                    format!("![Figure {figures}]({link})\n\n{}", paragraph(figure.caption()))
                }
            });
        }
        write_whole(path, &(blocks.join("\n\n") + "\n"))
    }
}

impl Table {
    /// The table in GitHub's Markdown.
    pub fn to_markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
        let row = |cells: &Vec<String>| line(cells.iter().map(|cell| escaped(cell)).collect());
        let rule = |numeric| String::from(if numeric { "--:" } else { "---" });
        let head =
            [row(&self.header), line(self.numeric_columns().into_iter().map(rule).collect())];
        head.into_iter().chain(self.rows.iter().map(row)).collect::<Vec<_>>().join("\n")
    }
}

/// As [`escaped`], and also disarms what would start a list: `- `, `+ `, `1. ` or `1) `.
fn paragraph(text: &str) -> String {
    let mut text = escaped(text.trim_start());
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let markers: &[&str] = if digits == 0 { &["-", "+"] } else { &[". ", ") "] };
    if markers.iter().any(|marker| text[digits..].starts_with(marker)) {
        text.insert(digits, '\\');
    }
    text
}

fn escaped(text: &str) -> String {
    let backslash = |c: char| r"\`*_[]<>|#&~$".contains(c).then_some('\\');
    text.chars().flat_map(|c| backslash(c).into_iter().chain([c])).collect()
}
