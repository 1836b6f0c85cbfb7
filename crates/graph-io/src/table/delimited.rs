//! The rows of CSV, TSV and their kin, without the comments.

use super::{
    Row, Rows,
    dialect::{Dialect, Opening},
    record::{self, Stop},
    vocabulary,
};
use crate::{
    Role, Separator,
    error::Result,
    limits,
    source::Source,
    text::{Text, line_length},
    wording::counted,
};

pub(super) struct Delimited {
    text: Text,
    role: Role,
    dialect: Dialect,
    allows_comments: Option<bool>,
    comments: usize,
    has_started: bool,
}

impl Delimited {
    pub fn new(source: Source) -> Result<Self> {
        let (role, options) = (source.role, source.options.clone());
        let mut text = Text::new(source)?;
        while text.line() <= options.skip_rows.unwrap_or(0) && skip_line(&mut text)? {}
        // Excel takes the separator from a first line such as `sep=;`.
        let is_declared = |separator: &&Separator| {
            text.rest()
                .trim_start_matches('"')
                .strip_prefix("sep=")
                .is_some_and(|rest| rest.as_bytes().first() == Some(&separator.byte()))
        };
        let declared = Separator::ALL.iter().find(is_declared).copied();
        if declared.is_some() {
            skip_line(&mut text)?;
        }
        while !text.is_complete() && text.rest().matches(['\n', '\r']).nth(4).is_none() {
            text.extend()?;
        }
        let dialect =
            Dialect::guess(text.rest(), text.is_complete(), options.separator.or(declared));
        let allows_comments = options.comments;
        Ok(Self { text, role, dialect, allows_comments, comments: 0, has_started: false })
    }

    pub fn separator(&self) -> Separator {
        self.dialect.separator
    }

    fn read_record(&mut self, row: &mut Row) -> Result<()> {
        let text = &mut self.text;
        row.line = text.line();
        loop {
            match record::split(text.rest(), text.is_complete(), self.dialect.separator, row) {
                Ok(extent) => {
                    text.consume(extent.bytes, extent.lines);
                    break Ok(());
                }
                Err(Stop::NeedMore) => text.extend()?,
                Err(Stop::UnclosedQuote) => {
                    let problem = "a quote opened here is never closed; close it or remove it";
                    break Err(text.place.at(row.line).invalid(problem));
                }
                Err(Stop::TooManyCells) => {
                    break Err(text.place.at(row.line).too_large(format!(
                        "over {} columns; store wide features as a sparse .npz",
                        limits::COLUMNS
                    )));
                }
            }
        }
    }

    /// Passes over a comment, and tells whether it is the header, as NumPy and SNAP write it.
    fn read_comment(&mut self, row: &mut Row) -> Result<bool> {
        row.line = self.text.line();
        let Some((_, line)) = self.text.next_line()? else { return Ok(false) };
        let names = line.trim_start_matches(['#', '%', '/', ' ']);
        Ok(!self.has_started
            && record::split(names, true, self.dialect.separator, row).is_ok()
            && self.is_header(row))
    }

    fn is_header(&self, row: &Row) -> bool {
        row.len() == self.dialect.width && vocabulary::names_key_columns(row, self.role)
    }

    /// Whether a row that starts with `#` or `%` and a word belongs to the table.
    fn is_data(&self, row: &Row) -> Result<bool> {
        let Dialect { separator, width, has_hashtags, .. } = self.dialect;
        if !self.has_started && (self.is_header(row) || row.get(0) == "#") {
            return Ok(true);
        }
        if self.allows_comments == Some(true) || row.len() != width {
            return Ok(false);
        }
        if has_hashtags || separator == Separator::Space || row.get(0).starts_with('%') {
            return Ok(has_hashtags || separator != Separator::Space);
        }
        Err(self.text.place.at(row.line).ambiguous(
            "this line may be a comment, or a row whose first cell starts with #; \
             pass --comments yes or --comments no",
        ))
    }
}

impl Rows for Delimited {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        loop {
            // Keep the opening of the line in the window.
            let text = &mut self.text;
            while text.rest().len() < 256 && !text.is_complete() {
                text.extend()?;
            }
            if text.rest().is_empty() {
                return Ok(false);
            }
            let opening = match self.allows_comments {
                Some(false) => Opening::Plain,
                _ => Opening::of(text.rest()),
            };
            let is_row = match opening {
                Opening::Comment => self.read_comment(row)?,
                Opening::Plain => self.read_record(row).map(|()| true)?,
                Opening::Marked => self.read_record(row).and_then(|()| self.is_data(row))?,
            };
            if is_row {
                self.has_started |= !row.is_blank();
                return Ok(true);
            }
            self.comments += 1;
        }
    }

    fn describe(&self) -> String {
        let encoding =
            self.text.unusual_encoding().map(|name| format!(" in {name} (see --encoding)"));
        let text = format!("{}-separated text{}", self.separator(), encoding.unwrap_or_default());
        match self.comments {
            0 => text,
            count => format!("{text}, {} skipped", counted(count, "comment line")),
        }
    }
}

/// Tells whether there was a line to skip.
fn skip_line(text: &mut Text) -> Result<bool> {
    loop {
        match line_length(text.rest(), text.is_complete()) {
            Some(length) => {
                text.consume(length, 1);
                break Ok(length > 0);
            }
            None => text.extend()?,
        }
    }
}
