//! Sharing out the columns of a table among the parts that they play.

use std::collections::BTreeSet;

use super::{Meaning, Table};
use crate::{error::Result, wording::quoted};

/// The columns of a table that have no part yet.
pub(crate) struct Claims<'a> {
    pub table: &'a Table,
    pub free: Vec<usize>,
    /// The columns that the user or a guess has set aside.
    pub ignored: Vec<usize>,
}

impl<'a> Claims<'a> {
    pub fn new(table: &'a Table) -> Self {
        let mut claims = Self { table, free: table.used_columns(), ignored: Vec::new() };
        let given = table.options.columns.ignore.iter();
        claims.ignore(given.filter_map(|name| table.position(name)));
        claims
    }

    pub fn take(&mut self, column: usize) -> usize {
        self.free.retain(|&free| free != column);
        column
    }

    pub fn ignore(&mut self, columns: impl IntoIterator<Item = usize>) {
        let columns = BTreeSet::from_iter(columns);
        self.ignored.extend(self.free.extract_if(.., |free| columns.contains(free)));
    }

    pub fn take_first(&mut self) -> Option<usize> {
        self.take_where(|_| true)
    }

    pub fn take_where(&mut self, test: impl Fn(usize) -> bool) -> Option<usize> {
        self.free.iter().copied().find(|&column| test(column)).map(|column| self.take(column))
    }

    /// Takes the column that the user named with `flag`, if any.
    pub fn take_given(&mut self, given: &Option<String>, flag: &str) -> Result<Option<usize>> {
        let (table, Some(name)) = (self.table, given) else { return Ok(None) };
        let problem = match table.position(name) {
            Some(column) if self.free.contains(&column) => return Ok(Some(self.take(column))),
            Some(_) => "is empty or has another part",
            None => "is not a column",
        };
        Err(table.place.invalid(format!(
            "{flag} {} {problem}; choose among {}",
            quoted(name),
            table.titles(&self.free)
        )))
    }

    /// The free column with the most telling name for `meaning`.
    pub fn named(&self, meaning: Meaning) -> Option<usize> {
        let ranked = |&column: &usize| Some((meaning.rank(self.table.name(column))?, column));
        self.free.iter().filter_map(ranked).min().map(|(_, column)| column)
    }

    /// [`Claims::named`], or else the only free column whose name hints at `meaning`.
    pub fn hinted(&self, meaning: Meaning) -> Option<usize> {
        let is_hinted = |&&column: &&usize| meaning.is_hinted_by(self.table.name(column));
        let mut hinted = self.free.iter().filter(is_hinted);
        self.named(meaning).or_else(|| hinted.next().copied().filter(|_| hinted.next().is_none()))
    }

    pub fn take_named(&mut self, meaning: Meaning) -> Option<usize> {
        self.named(meaning).map(|column| self.take(column))
    }

    pub fn take_hinted(&mut self, meaning: Meaning) -> Option<usize> {
        self.hinted(meaning).map(|column| self.take(column))
    }

    /// The free columns that pandas or R wrote for their row names.
    pub fn indexes(&self) -> Vec<usize> {
        let is_index = |&column: &usize| match self.table.name(column) {
            "" => column == 0 && self.table.header.is_some(),
            name => {
                name.starts_with("Unnamed: ") || name.starts_with("__index_level_") || name == "#"
            }
        };
        self.free.iter().copied().filter(is_index).collect()
    }

    /// Says which column plays each part, and which play none.
    pub fn describe(&self, parts: &[(&str, Option<usize>)]) -> String {
        let table = self.table;
        let played = parts.iter().filter_map(|&(part, column)| Some((part, column?)));
        let played = played.map(|(part, column)| format!("{part} = {}", table.title(column)));
        let played = played.collect::<Vec<_>>().join(", ");
        match self.ignored[..] {
            [] => played,
            _ => format!("{played}; ignored {}", table.titles(&self.ignored)),
        }
    }
}
