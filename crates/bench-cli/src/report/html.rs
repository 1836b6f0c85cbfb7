//! Reports as one HTML page that needs no other file and runs no script.

use std::path::Path;

use graph_io::WriteError;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Part, Report, Table, write_whole};

impl Report {
    /// The page, with its style and figures inline.
    pub fn to_html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (self.title) }
                    @for part in &self.parts { (markup(part)) }
                    footer { "Made by ahat " (env!("CARGO_PKG_VERSION")) }
                }
            }
        };
        page.into_string()
    }

    /// Writes [`Report::to_html`] to `path`, whole or not at all.
    pub fn write_html(&self, path: &Path) -> Result<(), WriteError> {
        write_whole(path, &self.to_html())
    }
}

fn markup(part: &Part) -> Markup {
    match part {
        Part::Heading { level: 2, text } => html! { h2 { (text) } },
        Part::Heading { text, .. } => html! { h3 { (text) } },
        Part::Paragraph(text) => html! { p { (text) } },
        Part::Verdict(text) => html! { p.verdict { (text) } },
        Part::Note(text) => html! { p.note { (text) } },
        Part::Table(table) => html! { div.scrolls { (table_markup(table)) } },
        Part::Figure(figure) => html! {
            figure { (PreEscaped(figure.to_svg())) figcaption { (figure.caption()) } }
        },
    }
}

fn table_markup(table: &Table) -> Markup {
    let classes: Vec<_> = table.numeric_columns().iter().map(|n| n.then_some("number")).collect();
    html! {
        table {
            thead {
                tr { @for (cell, class) in table.header.iter().zip(&classes) {
                    th class=[class] { (cell) }
                } }
            }
            tbody {
                @for row in &table.rows {
                    tr { @for (cell, class) in row.iter().zip(&classes) {
                        td class=[class] { (cell) }
                    } }
                }
            }
        }
    }
}
