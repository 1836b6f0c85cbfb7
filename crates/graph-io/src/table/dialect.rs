//! Guessing how delimited text is written, from its first lines.

use super::{
    Row, most_common, number,
    record::{self, Stop},
};
use crate::{Separator, text::line_length};

/// How a file of delimited text is written.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub separator: Separator,
    /// The number of cells in most rows.
    pub width: usize,
    /// Whether ids start with `#`, as hashtags do.
    pub has_hashtags: bool,
    /// The share of rows that have that width.
    agreement: f64,
    /// Whether every comma is inside a number, or inside NetworkX's attributes.
    explains_commas: bool,
}

/// How a line starts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Opening {
    Plain,
    /// With `# `, `%%` or the like, which no id does.
    Comment,
    /// With `#` or `%` and then a word: a comment, a hashtag or an escaped id.
    Marked,
}

impl Opening {
    #[inline]
    pub fn of(line: &str) -> Self {
        let is_gap = |byte: &u8| matches!(byte, b' ' | b'\r' | b'\n' | b'#' | b'%' | b'-' | b'=');
        match line.trim_start_matches(' ').as_bytes() {
            [b'`', b'`', b'`', ..] | [b'/', b'/', b' ', ..] | [b'#' | b'%'] => Self::Comment,
            [b'#' | b'%', next, ..] if is_gap(next) => Self::Comment,
            [b'#' | b'%', ..] => Self::Marked,
            _ => Self::Plain,
        }
    }
}

impl Dialect {
    /// The dialect that splits the most lines of `text` into the same number of cells.
    pub fn guess(text: &str, is_complete: bool, given: Option<Separator>) -> Self {
        let trial = |separator| Self::trial(text, is_complete, separator);
        if let Some(separator) = given {
            return trial(separator);
        }
        let spaces = trial(Separator::Space);
        let others = Separator::ALL.iter().filter(|&&separator| separator != Separator::Space);
        let best = others.map(|&separator| trial(separator)).filter(|dialect| dialect.width > 1);
        let best =
            best.reduce(|best, next| if next.agreement > best.agreement { next } else { best });
        // Names hold spaces, so spaces separate only where nothing else explains the lines.
        let spaces_explain = |best: &Self| match best.separator {
            Separator::Tab => {
                spaces.width >= best.width && spaces.agreement == 1.0 && best.agreement < 1.0
            }
            Separator::Comma => spaces.explains_commas && spaces.agreement >= best.agreement,
            _ => false,
        };
        best.filter(|best| !spaces_explain(best)).unwrap_or(spaces)
    }

    fn trial(mut text: &str, is_complete: bool, separator: Separator) -> Self {
        let (mut plain, mut marked) = (Vec::new(), Vec::new());
        while !text.is_empty() && plain.len() + marked.len() < 200 {
            let (opening, mut row) = (Opening::of(text), Row::default());
            let record = record::split(text, is_complete, separator, &mut row);
            let is_row =
                opening != Opening::Comment && matches!(record, Ok(_) | Err(Stop::TooManyCells));
            let length = record.ok().filter(|_| opening != Opening::Comment).map(|it| it.bytes);
            if is_row && !row.is_blank() {
                if opening == Opening::Plain { &mut plain } else { &mut marked }.push(row);
            }
            let Some(length) = length.or_else(|| line_length(text, is_complete)) else { break };
            text = &text[length..];
        }
        let rows = if plain.is_empty() { &marked } else { &plain };
        let (width, agreeing) = most_common(rows.iter().map(Row::len)).unwrap_or((1, 0));
        let ends_in_hashtag = |row: &Row| row.cells().skip(1).any(|cell| cell.starts_with('#'));
        let fitting = marked.iter().filter(|row| row.len() == width);
        let mut cells = rows.iter().flat_map(|row| row.cells().enumerate());
        Self {
            separator,
            width,
            has_hashtags: fitting.clone().count() > plain.len()
                || plain.iter().chain(fitting).any(ends_in_hashtag),
            agreement: agreeing as f64 / rows.len().max(1) as f64,
            explains_commas: width > 2
                && cells.all(|(at, cell)| {
                    !cell.contains(',')
                        || (at > 0 && (number::is_one(cell) || cell.starts_with("{'")))
                }),
        }
    }
}
