//! Finding where a table starts, and whether its first row names the columns.

use graph_core::Names;

use super::{Row, most_common, number, vocabulary};
use crate::{Place, ReadOptions, Role, error::Result};

/// How far down a header is looked for.
const TITLE_ROWS: usize = 20;

/// What stands above the data.
pub(super) struct Heading {
    pub titles: usize,
    pub has_header: bool,
}

/// What there is to go by.
pub(super) struct Evidence<'a> {
    pub place: &'a Place,
    pub role: Role,
    pub options: &'a ReadOptions,
    /// The first rows that are not blank.
    pub rows: &'a [Row],
    /// The nodes that the table should describe.
    pub nodes: &'a Names,
}

impl Evidence<'_> {
    pub fn heading(&self) -> Result<Heading> {
        let ReadOptions { header, skip_rows, .. } = *self.options;
        let reach = if skip_rows.is_some() { 1 } else { TITLE_ROWS };
        let named = (0..self.rows.len().min(reach)).find(|&at| self.names_columns(at));
        if let Some(titles) = named.filter(|_| header != Some(false)) {
            if header.is_none() && titles > 0 && self.runs_into_next(titles - 1) {
                return Err(self.place.at(self.rows[titles].line).ambiguous(format!(
                    "this looks like the header, but the row above it looks like data; \
                     pass --skip-rows {role}={} or --header {role}=no",
                    self.rows[titles].line - 1,
                    role = self.role
                )));
            }
            return Ok(Heading { titles, has_header: true });
        }
        let titles = if skip_rows.is_some() { 0 } else { self.titles() };
        Ok(Heading { titles, has_header: header.unwrap_or_else(|| self.differs_from_data(titles)) })
    }

    /// Whether row `at` holds the usual names of the key columns, or a name that the user gave.
    fn names_columns(&self, at: usize) -> bool {
        let row = &self.rows[at];
        let is_given = |cell: &str| {
            let mut given = self.options.columns.named().filter(|name| !number::is_one(name));
            given.any(|name| name.to_lowercase() == cell.to_lowercase())
        };
        let mut usual = row.cells().filter(|cell| vocabulary::is_usual(cell)).take(50);
        (row.cells().any(is_given) && row.filled().count() > 1)
            || (vocabulary::names_key_columns(row, self.role)
                && !usual.all(|cell| self.is_echoed(cell, at)))
    }

    /// Whether the rows below `at` hold `cell` or its like, as `node_7` is like `node_1`.
    fn is_echoed(&self, cell: &str, at: usize) -> bool {
        let shape = |cell: &str| -> Vec<String> {
            let is_serial = |word: &str| word.len() == 1 || word.starts_with(char::is_numeric);
            let words = vocabulary::words(cell).into_iter();
            words.map(|word| if is_serial(&word) { String::new() } else { word }).collect()
        };
        let own = shape(cell);
        let below = self.rows[at + 1..].iter().filter(|row| !row.has_cells_of(&self.rows[at]));
        below.flat_map(Row::filled).take(2000).any(|other| shape(other) == own)
    }

    /// Whether row `at` is as full as the next, with no blank line between them.
    fn runs_into_next(&self, at: usize) -> bool {
        let (row, next) = (&self.rows[at], &self.rows[at + 1]);
        !self.has_gap_after(at)
            && !row.get(0).ends_with(':')
            && row.filled().count() == next.filled().count()
    }

    fn has_gap_after(&self, at: usize) -> bool {
        self.rows.get(at + 1).is_some_and(|next| next.line > self.rows[at].line + 1)
    }

    fn starts_with_node(&self, row: &Row) -> bool {
        self.role.is_per_node() && self.nodes.id(row.filled().next().unwrap_or("")).is_some()
    }

    /// The number of rows at the top that have not the shape of the table.
    fn titles(&self) -> usize {
        let Some((width @ 2.., _)) = most_common(self.rows.iter().map(Row::len)) else { return 0 };
        let (usual, _) =
            most_common(self.rows.iter().map(|row| row.filled().count())).unwrap_or_default();
        let top = &self.rows[..TITLE_ROWS.min(self.rows.len() - 1)];
        let top = || top.iter().take_while(|row| !self.starts_with_node(row));
        let is_caption = |row: &&Row| {
            (usual > 1 && row.filled().count() == 1 && row.get(width - 1).is_empty())
                || row.get(0).ends_with(':')
        };
        let is_odd = |row: &&Row| row.len() != width || 2 * row.filled().count() <= usual;
        let odd = top().take_while(|row| is_odd(row) || is_caption(row)).count();
        let set_apart = (0..odd).rfind(|&at| self.has_gap_after(at)).map_or(0, |at| at + 1);
        set_apart.max(top().take_while(is_caption).count())
    }

    /// Whether row `at`, which lacks the usual names, is a header all the same.
    fn differs_from_data(&self, at: usize) -> bool {
        let Some((first, below @ [_, ..])) = self.rows[at..].split_first() else { return false };
        // pandas leaves the name of its index empty, and numbers the columns that have none.
        let names_index = self.role != Role::Queries
            && first.get(0).is_empty()
            && below.iter().all(|row| !row.get(0).is_empty());
        let is_numbered = first.get(0) == "0"
            && number::counts_up(first.cells())
            && !below.iter().any(|row| number::is_one(row.get(0)));
        names_index
            || is_numbered
            || if self.role.is_per_node() { self.heads_nodes(at) } else { self.heads_links(at) }
    }

    fn heads_nodes(&self, at: usize) -> bool {
        let first = &self.rows[at];
        let is_words = !first.cells().any(number::is_one);
        let heads_numbers = |from| (from..first.len()).any(|it| self.heads(at, it, number::is_one));
        if self.starts_with_node(first) {
            return is_words && vocabulary::is_usual(first.get(0)) && heads_numbers(1);
        }
        let others_are_nodes = self.rows[at + 1..].iter().any(|row| self.starts_with_node(row));
        let is_usual = |cell| vocabulary::is_usual(cell) && !self.is_echoed(cell, at);
        let names_years = first.len() > 3
            && number::counts_up(first.cells().skip(1))
            && !number::is_one(first.get(0));
        first.cells().take(50).any(is_usual)
            || names_years
            || (others_are_nodes && self.heads(at, 0, number::is_one))
            || (is_words && (heads_numbers(0) || (others_are_nodes && self.is_new(at))))
    }

    fn heads_links(&self, at: usize) -> bool {
        let (first, below) = (&self.rows[at], &self.rows[at + 1..]);
        if first.cells().any(number::is_one) {
            return false;
        }
        let heads = |is_data| (0..first.len()).any(|column| self.heads(at, column, is_data));
        // An edge whose weight is mistyped also stands above numbers, but its ends occur again.
        let recurs = |end| below.iter().any(|row| row.get(0) == end || row.get(1) == end);
        if heads(number::is_one) {
            return first.cells().any(vocabulary::is_usual) || !first.cells().take(2).any(recurs);
        }
        let heads_codes = below.len() >= 5 && heads(|cell| cell.contains(char::is_numeric));
        let [source, target] = [0, 1].map(|column| vocabulary::words(first.get(column)));
        let is_pair = [first.get(0), first.get(1)] == ["A", "B"]
            || match (&source[..], &target[..]) {
                ([stem @ .., one], [same @ .., _]) => {
                    !stem.is_empty() && stem == same && (one == "1" || one == "a")
                }
                _ => false,
            };
        let is_suggestive = first.filled().take(2).all(vocabulary::is_suggestive);
        (heads_codes || is_pair || is_suggestive) && self.is_new(at)
    }

    /// Whether `column` has a word in row `at`, and below it only cells that pass `is_data`.
    fn heads(&self, at: usize, column: usize, is_data: fn(&str) -> bool) -> bool {
        let cells = self.rows[at + 1..].iter().map(|row| row.get(column));
        let mut cells = cells.filter(|cell| !self.options.is_missing(cell)).peekable();
        let name = self.rows[at].get(column);
        let is_word = !self.options.is_missing(name) && name.parse::<f64>().is_err();
        is_word && !is_data(name) && cells.peek().is_some() && cells.all(is_data)
    }

    /// Whether no cell of row `at` has its like below.
    fn is_new(&self, at: usize) -> bool {
        !self.rows[at].filled().take(50).any(|cell| self.is_echoed(cell, at))
    }
}

/// Whether the first of the rows under a header gives units, as `,,kg` or `-,-,(m)` does.
pub(super) fn starts_with_units(rows: &[Row]) -> bool {
    let [first, next, ..] = rows else { return false };
    let is_void = |cell: &str| matches!(cell, "" | "-" | "–");
    let mut pairs = first.cells().zip(next.cells());
    is_void(first.get(0))
        && !is_void(next.get(0))
        && pairs
            .all(|(unit, value)| is_void(unit) || (number::is_one(value) && !number::is_one(unit)))
}
