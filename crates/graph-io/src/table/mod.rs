//! The one reader of tables, whatever their format and purpose.

mod claims;
mod delimited;
mod dialect;
mod grid;
mod heading;
pub(crate) mod number;
mod record;
mod row;
mod vocabulary;

use std::collections::BTreeMap;

use graph_core::Names;

pub(crate) use self::{
    claims::Claims,
    grid::Grid,
    row::Row,
    vocabulary::{Meaning, names_key_columns},
};
use self::{
    delimited::Delimited,
    heading::{Evidence, Heading},
    number::{Spelling, Unreadable},
};
use crate::{
    Decimal, Format, LoadError, Place, ReadOptions, Role, Separator,
    error::Result,
    formats::{json, parquet, rdf, xlsx},
    source::Source,
    wording::{counted, listed, quoted},
};

/// Guesses rest on this many rows, or on as many as fit in this memory.
const SAMPLE_ROWS: usize = 1000;
const SAMPLE_BYTES: usize = 2 << 20;

/// A format that comes in rows.
pub(crate) trait Rows: Send {
    /// Overwrites `row` with the next one, and tells whether there was one.
    fn read(&mut self, row: &mut Row) -> Result<bool>;

    /// The format in a few words.
    fn describe(&self) -> String;

    /// The names of the columns, if the format keeps them apart from the rows.
    fn header(&self) -> Option<Row> {
        None
    }
}

/// The data rows of a file, with the first of them at hand for guessing what its columns hold.
pub(crate) struct Table {
    pub place: Place,
    pub role: Role,
    pub options: ReadOptions,
    pub header: Option<Row>,
    pub sample: Vec<Row>,
    pub width: usize,
    /// The number of data rows read so far.
    pub count: usize,
    /// The columns that have neither a name nor a value in the sample.
    blank: Vec<usize>,
    titles: usize,
    spelling: Spelling,
    rows: Box<dyn Rows>,
}

impl Table {
    /// `nodes` are those that a table of labels or features should describe.
    pub fn open(source: Source, nodes: &Names) -> Result<Self> {
        let (place, role, options) = (source.place.clone(), source.role, source.options.clone());
        let mut doubts_points = false;
        let rows: Box<dyn Rows> = match source.format {
            Format::Text => {
                let text = Delimited::new(source)?;
                doubts_points = text.separator() == Separator::Semicolon;
                Box::new(text)
            }
            Format::Xlsx => xlsx::read(source)?.into_rows(&place)?,
            Format::Parquet => Box::new(parquet::Records::new(source)?),
            Format::Json if role.is_per_node() => json::read(source)?.into_rows(&place)?,
            Format::Rdf if !role.is_per_node() => Box::new(rdf::Statements::new(source)?),
            _ => return Err(source.unsuitable()),
        };
        let mut table = Self::new(place, role, options, rows, nodes)?;
        table.spelling.doubts_points = doubts_points;
        Ok(table)
    }

    pub fn new(
        place: Place,
        role: Role,
        options: ReadOptions,
        mut rows: Box<dyn Rows>,
        nodes: &Names,
    ) -> Result<Self> {
        let mut sample = read_sample(rows.as_mut())?;
        let (mut header, mut titles) = (rows.header(), 0);
        if header.is_none() {
            let evidence =
                Evidence { place: &place, role, options: &options, rows: &sample, nodes };
            let Heading { titles: above, has_header } = evidence.heading()?;
            titles = sample.drain(..above).count();
            header = (has_header && !sample.is_empty()).then(|| sample.remove(0));
            if has_header && heading::starts_with_units(&sample) {
                sample.remove(0);
                titles += 1;
            }
        }
        sample.retain(|row| is_data(row, header.as_ref()));
        let Some((usual_width, _)) = most_common(sample.iter().map(Row::len)) else {
            return Err(place.invalid(format!("has no rows of {role}; check the export")));
        };
        // R leaves the column of row names out of the header.
        if let Some(names) = header.as_mut().filter(|names| names.len() + 1 == usual_width)
            && sample[0].get(0) == "1"
            && number::counts_up(sample.iter().map(|row| row.get(0)))
        {
            *names = Row::new(names.line, std::iter::once("").chain(names.cells()));
        }
        let width = header.as_ref().map_or(usual_width, Row::len);
        let is_blank = |&at: &usize| header.iter().chain(&sample).all(|row| row.get(at).is_empty());
        let blank = (0..width).filter(is_blank).collect();
        let decimal = options.decimal.or_else(|| decimal_mark(&sample, width, &options));
        let spelling = Spelling { decimal, doubts_points: false };
        Ok(Self {
            place,
            role,
            options,
            header,
            sample,
            width,
            count: 0,
            blank,
            titles,
            spelling,
            rows,
        })
    }

    /// Overwrites `row` with the next data row, and tells whether there was one.
    pub fn read(&mut self, row: &mut Row) -> Result<bool> {
        match self.sample.get(self.count) {
            Some(sampled) => row.clone_from(sampled),
            None => loop {
                if !self.rows.read(row)? {
                    return Ok(false);
                }
                if is_data(row, self.header.as_ref()) {
                    break;
                }
            },
        }
        self.count += 1;
        let mut unused = self.blank.iter().copied().chain(self.width..row.len());
        match unused.any(|column| !row.get(column).is_empty()) {
            true => Err(self.ragged(row)),
            false => Ok(true),
        }
    }

    /// The error for a row that has not the cells of the others.
    pub fn ragged(&self, row: &Row) -> LoadError {
        self.place.at(row.line).invalid(format!(
            "this row has {} where the table has {}; complete it, quote any cell that holds the \
             separator, or pass --separator",
            counted(row.len(), "cell"),
            counted(self.width - self.blank.len(), "column"),
        ))
    }

    /// The number in `column`, which may be infinite or NaN.
    #[inline]
    pub fn number(&self, row: &Row, column: usize, advice: &str) -> Result<f64> {
        self.spelling.parse(row.get(column)).map_err(|why| {
            let place = self.place.at(row.line);
            let cell = format!("{} in {}", quoted(row.get(column)), self.title(column));
            match why {
                Unreadable::NotANumber => {
                    place.invalid(format!("{cell} is not a number; {advice}"))
                }
                Unreadable::Ambiguous => place.ambiguous(format!(
                    "{cell} may have a decimal mark or a thousands mark; \
                     pass --decimal point or --decimal comma"
                )),
            }
        })
    }

    /// Whether there is a header, other than the `0,1,2` that pandas writes for want of one.
    pub fn has_names(&self) -> bool {
        self.header.as_ref().is_some_and(|header| !number::counts_up(header.filled()))
    }

    /// The header of `column`, which is empty if there is none.
    pub fn name(&self, column: usize) -> &str {
        self.header.as_ref().map_or("", |header| header.get(column))
    }

    /// `column` as a message calls it.
    pub fn title(&self, column: usize) -> String {
        match self.name(column) {
            "" => format!("column {}", column + 1),
            name => quoted(name),
        }
    }

    /// `columns` as a message lists them.
    pub fn titles(&self, columns: &[usize]) -> String {
        listed(columns.iter().map(|&column| self.title(column)))
    }

    /// The sampled cells of `column` that hold a value.
    pub fn values(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        let cells = self.sample.iter().map(move |row| row.get(column));
        cells.filter(|cell| !self.options.is_missing(cell))
    }

    /// The share of [`Table::values`] that pass `test`; 0 if there are none.
    pub fn share(&self, column: usize, test: impl Fn(&str) -> bool) -> f64 {
        let values = self.values(column);
        values.clone().filter(|cell| test(cell)).count() as f64 / values.count().max(1) as f64
    }

    /// Whether there are [`Table::values`], and all are numbers.
    pub fn is_numeric(&self, column: usize) -> bool {
        self.share(column, number::is_one) == 1.0
    }

    /// Whether most [`Table::values`] are not numbers.
    pub fn is_text(&self, column: usize) -> bool {
        self.share(column, |cell| !number::is_one(cell)) > 0.5
    }

    /// Whether nearly all [`Table::values`] differ, as ids and names do.
    pub fn is_distinct(&self, column: usize) -> bool {
        10 * Names::from_iter(self.values(column)).len() >= 9 * self.values(column).count()
    }

    /// The column with the name or number that a user gave.
    pub fn position(&self, given: &str) -> Option<usize> {
        let folded = Names::from_iter([given.to_lowercase()]);
        let columns = || 0..self.width;
        (columns().find(|&at| self.name(at) == given))
            .or_else(|| columns().find(|&at| folded.id(&self.name(at).to_lowercase()).is_some()))
            .or_else(|| given.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < self.width))
    }

    /// The columns that hold anything.
    pub fn used_columns(&self) -> Vec<usize> {
        (0..self.width).filter(|column| self.blank.binary_search(column).is_err()).collect()
    }

    /// The note on how the file was read, given what was made of its columns.
    pub fn summary(&self, columns: &str) -> String {
        let mut parts = vec![self.rows.describe()];
        match &self.header {
            Some(header) if header.line > 0 => {
                parts.push(format!("header on line {}", header.line))
            }
            Some(_) => {}
            None => parts.push("no header".to_owned()),
        }
        parts.extend(
            (self.titles > 0).then(|| counted(self.titles, "row") + " of titles or units skipped"),
        );
        let has_commas = self.spelling.decimal == Some(Decimal::Comma);
        parts.extend(has_commas.then(|| "decimal commas".to_owned()));
        format!("{}: {}; {columns}", self.place, parts.join(", "))
            .trim_end_matches([';', ' '])
            .to_owned()
    }
}

/// Files that were joined repeat their header.
fn is_data(row: &Row, header: Option<&Row>) -> bool {
    !row.is_blank() && !header.is_some_and(|header| header.has_cells_of(row))
}

fn read_sample(rows: &mut dyn Rows) -> Result<Vec<Row>> {
    let (mut sample, mut bytes, mut row) = (Vec::new(), 0, Row::default());
    while sample.len() < SAMPLE_ROWS
        && (bytes < SAMPLE_BYTES || sample.len() < 4)
        && rows.read(&mut row)?
    {
        if !row.is_blank() {
            bytes += row.bytes();
            sample.push(row.clone());
        }
    }
    Ok(sample)
}

/// The decimal mark that the columns of numbers show, if they agree.
fn decimal_mark(sample: &[Row], width: usize, options: &ReadOptions) -> Option<Decimal> {
    let cells =
        |column| sample.iter().map(move |row| row.get(column)).filter(|it| !options.is_missing(it));
    let numeric = (0..width).map(cells).filter(|cells| cells.clone().all(number::is_one));
    let mut marks = numeric.flatten().filter_map(number::mark_shown_by);
    marks.next().filter(|&first| marks.all(|mark| mark == first))
}

/// The commonest value, the largest if there is a tie, and how often it occurs.
fn most_common(values: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count)
}
