//! Splitting one record of delimited text into cells.
//!
//! This is RFC 4180, with what a strict CSV parser lacks: runs of spaces as a separator, a space
//! before an opening quote, quotes that are part of a name, and an error for an unclosed one.

use super::Row;
use crate::{
    Separator, limits,
    text::{line_breaks, line_length},
};

/// How much text a record took.
pub(super) struct Extent {
    pub bytes: usize,
    pub lines: u64,
}

/// Why there is no record.
#[derive(Debug, PartialEq)]
pub(super) enum Stop {
    /// The text ends before the record does.
    NeedMore,
    UnclosedQuote,
    TooManyCells,
}

/// Reads the first record of `text` into `row`. `is_complete` tells that no text follows.
pub(super) fn split(
    text: &str,
    is_complete: bool,
    separator: Separator,
    row: &mut Row,
) -> Result<Extent, Stop> {
    let bytes = text.as_bytes();
    let (mut at, mut lines) = (0, 1);
    row.clear();
    loop {
        at += padding(&bytes[at..], separator);
        let rest = &text[at..];
        if let Some(length) = quoted_length(rest, is_complete, separator)? {
            lines += line_breaks(&rest[..length]);
            row.push_trimmed(&rest[1..length - 1].replace("\"\"", "\""));
            at += length;
            at += if separator == Separator::Space { 0 } else { padding(&bytes[at..], separator) };
        } else {
            let length = plain_length(rest.as_bytes(), separator);
            if length > 0 || separator != Separator::Space {
                row.push_trimmed(&rest[..length]);
            }
            at += length;
        }
        match bytes.get(at) {
            _ if row.len() > limits::COLUMNS => return Err(Stop::TooManyCells),
            Some(b'\n') => return Ok(Extent { bytes: at + 1, lines }),
            Some(b'\r') | None => {
                let line_end = line_length(&text[at..], is_complete).ok_or(Stop::NeedMore)?;
                return Ok(Extent { bytes: at + line_end, lines });
            }
            Some(_) => at += 1,
        }
    }
}

#[inline]
fn padding(bytes: &[u8], separator: Separator) -> usize {
    let is_padding = |byte: u8| byte == b' ' || (byte == b'\t' && separator != Separator::Tab);
    bytes.iter().take_while(|&&byte| is_padding(byte)).count()
}

#[inline]
fn plain_length(bytes: &[u8], separator: Separator) -> usize {
    match separator {
        // NetworkX ends a line with the edge's attributes, as in `a b {'weight': 2}`.
        Separator::Space if bytes.starts_with(b"{'") => memchr::memchr2(b'\n', b'\r', bytes),
        Separator::Space => bytes.iter().position(|byte| b" \t\n\r".contains(byte)),
        _ => memchr::memchr3(separator.byte(), b'\n', b'\r', bytes),
    }
    .unwrap_or(bytes.len())
}

/// The length of the quoted cell that `text` starts with. There is none in `"Weird Al" Yankovic`.
#[inline]
fn quoted_length(
    text: &str,
    is_complete: bool,
    separator: Separator,
) -> Result<Option<usize>, Stop> {
    let bytes = text.as_bytes();
    if bytes.first() != Some(&b'"') {
        return Ok(None);
    }
    // Writers of tab-separated files seldom quote, so there a lone quote is just a character.
    let unclosed = if separator == Separator::Tab { Ok(None) } else { Err(Stop::UnclosedQuote) };
    let mut end = 1;
    loop {
        match memchr::memchr(b'"', &bytes[end..]) {
            Some(offset) => end += offset + 1,
            None if is_complete => return unclosed,
            None => return Err(Stop::NeedMore),
        }
        if bytes.get(end) == Some(&b'"') {
            end += 1;
            continue;
        }
        let gap = padding(&bytes[end..], separator);
        let ends_cell = match bytes.get(end + gap) {
            None if !is_complete => return Err(Stop::NeedMore),
            None | Some(b'\n' | b'\r') => true,
            Some(&next) => next == separator.byte() || (separator == Separator::Space && gap > 0),
        };
        let spans_lines = line_breaks(&text[..end]) > 0;
        let spans_rows = spans_lines && separator == Separator::Tab && text[..end].contains('\t');
        return match ends_cell && !spans_rows {
            true => Ok(Some(end)),
            false if spans_lines => unclosed,
            false => Ok(None),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Separator::{Comma, Space, Tab};

    fn cells(text: &str, separator: Separator) -> Result<Vec<String>, Stop> {
        let mut row = Row::default();
        split(text, true, separator, &mut row)?;
        Ok(row.cells().map(str::to_owned).collect())
    }

    #[test]
    fn quotes_hold_separators_quotes_and_line_ends() {
        let text = "a, \"b,\"\"c\"\"\nd\" ,\r\nnext";
        assert_eq!(cells(text, Comma).unwrap(), ["a", "b,\"c\"\nd", ""]);
        assert_eq!(cells("  a \t\"b c\"  d \n", Space).unwrap(), ["a", "b c", "d"]);
    }

    #[test]
    fn a_quote_that_is_part_of_a_name_is_kept() {
        assert_eq!(cells("\"Al\" Y,5\" nail", Comma).unwrap(), ["\"Al\" Y", "5\" nail"]);
        assert_eq!(cells("\"a\tb\nc\"\td\n", Tab).unwrap(), ["\"a", "b"]);
    }

    #[test]
    fn an_unclosed_quote_does_not_swallow_the_rows_below() {
        assert_eq!(cells("a,\"b\nc,d\n", Comma), Err(Stop::UnclosedQuote));
        assert_eq!(cells("a,\"b\nc,\"d\"\n", Comma), Err(Stop::UnclosedQuote));
    }

    #[test]
    fn a_record_cut_anywhere_asks_for_more() {
        let text = "a, \"b\"\"\nc\" ,d\r\n";
        for end in 0..text.len() {
            let cut = split(&text[..end], false, Comma, &mut Row::default());
            assert_eq!(cut.err(), Some(Stop::NeedMore), "cut at {end}");
        }
    }
}
