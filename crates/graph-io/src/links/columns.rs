//! Which columns of a table hold the ends of an edge, its relation and its weight.

use crate::{
    Role,
    error::Result,
    table::{Claims, Meaning, Row, Table, number},
    wording::quoted,
};

/// The columns of a table of edges or triples.
pub(super) struct LinkColumns {
    pub source: usize,
    pub target: usize,
    pub relation: Option<usize>,
    pub weight: Option<usize>,
    pub time: Option<usize>,
    /// Gephi's `Type`, which says `Directed` or `Undirected`.
    pub direction: Option<usize>,
    /// NetworkX's `{'weight': 2}`.
    pub attributes: Option<usize>,
    pub description: String,
}

impl LinkColumns {
    pub fn find(table: &Table) -> Result<Self> {
        check_not_matrix(table)?;
        let (given, mut claims) = (&table.options.columns, Claims::new(table));
        let is_triples = table.role == Role::Triples;
        let source = claims.take_given(&given.source, "--source-column")?;
        let target = claims.take_given(&given.target, "--target-column")?;
        let relation = claims.take_given(&given.relation, "--relation-column")?;
        let weight = claims.take_given(&given.weight, "--weight-column")?;
        let time = claims.take_given(&given.time, "--time-column")?;

        let source = source.or_else(|| claims.take_hinted(Meaning::Source));
        let target = target.or_else(|| claims.take_hinted(Meaning::Target));
        let all_pass = |column, test: fn(&str) -> bool| table.share(column, test) == 1.0;
        let direction = claims.take_where(|column| all_pass(column, is_direction));
        let attributes = claims.take_where(|column| column > 1 && all_pass(column, is_dictionary));
        let mut relation = relation.or_else(|| claims.take_named(Meaning::Relation));
        let mut weight = weight.or_else(|| named_weight(&mut claims));

        let is_timed = table.options.timed;
        let mut time = time.or_else(|| is_timed.then(|| claims.take_hinted(Meaning::Time))?);
        let has_unused_time = claims.named(Meaning::Time).is_some();

        let mut missing = usize::from(source.is_none()) + usize::from(target.is_none());
        missing += usize::from(is_triples && relation.is_none());
        let bookkeeping = [claims.named(Meaning::Time), row_id(&claims)].into_iter().flatten();
        let unneeded = claims.indexes().into_iter().chain(bookkeeping);
        claims.ignore(unneeded.take(claims.free.len().saturating_sub(missing)));
        check_positions(&claims, missing)?;
        let source = source.or_else(|| claims.take_first());
        if is_triples {
            relation = relation.or_else(|| claims.take_first());
        }
        let (Some(source), Some(target)) = (source, target.or_else(|| claims.take_first())) else {
            unreachable!("check_positions counted the free columns");
        };
        if is_timed && time.is_none() {
            time = Some(only_other_column(&mut claims)?);
        }
        // Whoever names both ends among many columns has seen the others.
        let has_chosen = given.source.is_some() && given.target.is_some() && claims.free.len() > 1;
        if !table.has_names() && !has_chosen {
            weight = unnamed_weight(&mut claims, weight)?;
        }

        check_ids(table, [source, target])?;

        let spare = claims.free.clone();
        claims.ignored.extend(&spare);
        let ends = if is_triples { ["head", "tail"] } else { ["source", "target"] };
        let mut description = claims.describe(&[
            (ends[0], Some(source)),
            ("relation", relation),
            (ends[1], Some(target)),
            ("weight", weight),
            ("time", time),
            ("direction", direction),
            ("attributes", attributes),
        ]);
        if !spare.is_empty() && !is_triples {
            description += " (--weight-column or --relation-column would use one)";
        }
        if has_unused_time && is_triples && time.is_none() {
            description += " (`link train --model regcn` would forecast by it)";
        }
        Ok(Self { source, target, relation, weight, time, direction, attributes, description })
    }
}

/// The time, where no name says which column it is.
fn only_other_column(claims: &mut Claims) -> Result<usize> {
    let table = claims.table;
    match claims.free[..] {
        [only] => Ok(claims.take(only)),
        [] => Err(table.place.invalid("has no column of times, which forecasting needs; add one")),
        _ => Err(table.place.ambiguous(format!(
            "cannot tell which of {} is the time; name it with --time-column",
            table.titles(&claims.free)
        ))),
    }
}

fn is_direction(cell: &str) -> bool {
    ["directed", "undirected", "mutual"].iter().any(|word| word.eq_ignore_ascii_case(cell))
}

fn is_dictionary(cell: &str) -> bool {
    cell == "{}" || (cell.starts_with("{'") && cell.ends_with('}'))
}

/// Triples have no weights, and a `value` may be a word, or a whole column may be empty.
fn named_weight(claims: &mut Claims) -> Option<usize> {
    let (table, column) = (claims.table, claims.named(Meaning::Weight)?);
    let is_plain = Meaning::Weight.rank(table.name(column)) == Some(0);
    let is_weight = if is_plain {
        table.sample.iter().any(|row| !row.get(column).is_empty())
    } else {
        table.share(column, number::is_one) > 0.5
    };
    (table.role == Role::Edges && is_weight).then(|| claims.take(column))
}

/// The column that numbers the edges themselves.
fn row_id(claims: &Claims) -> Option<usize> {
    let is_id = |&column: &usize| {
        let name = claims.table.name(column).to_lowercase();
        ["id", "edge_id", "edge id", "index", "key"].contains(&name.as_str())
    };
    claims.free.iter().copied().find(is_id)
}

/// The first two columns of an adjacency matrix would read as edges among the nodes 0 and 1.
fn check_not_matrix(table: &Table) -> Result<()> {
    let Table { sample, width, .. } = table;
    let names_rows =
        |header: &Row| header.cells().skip(1).zip(sample).all(|(name, row)| name == row.get(0));
    let is_bit = |cell: &str| matches!(&*number::without_zero_fraction(cell), "0" | "1");
    let is_matrix = match &table.header {
        Some(header) => sample.len() < *width && names_rows(header) && table.is_numeric(1),
        None => sample.len() == *width && sample.iter().flat_map(Row::cells).all(is_bit),
    };
    if is_matrix
        && sample.len() > 2
        && table.role == Role::Edges
        && table.options.columns.source.is_none()
    {
        return Err(table.place.ambiguous(
            "looks like an adjacency matrix; list one edge on each row or save it as .npy, \
             or pass --source-column if its rows are edges",
        ));
    }
    Ok(())
}

/// Checks that the first `missing` free columns can be taken for the parts that have no name.
fn check_positions(claims: &Claims, missing: usize) -> Result<()> {
    let table = claims.table;
    let (needed, flags) = match table.role {
        Role::Triples => (
            "a head, a relation and a tail",
            "--source-column, --relation-column and --target-column",
        ),
        _ => ("a source and a target", "--source-column and --target-column"),
    };
    if claims.free.len() < missing {
        return Err(table.place.at(table.sample[0].line).invalid(format!(
            "each row needs {needed}, but the table has only {}; \
             if its cells were not told apart, pass --separator",
            table.titles(&table.used_columns())
        )));
    }
    let Some(&next) = claims.free.get(missing).filter(|_| missing > 0) else { return Ok(()) };
    let counts_rows = table.sample.len() >= 10
        && number::counts_up(table.values(claims.free[0]))
        && table.share(next, |cell| cell.parse::<u64>().is_ok()) == 1.0
        && table.values(next).any(|cell| cell != "1");

    // A column of dates is text too.
    let is_time = table.options.timed && claims.free.len() == missing + 1;
    if counts_rows || (table.has_names() && table.is_text(next) && !is_time) {
        return Err(table.place.ambiguous(format!(
            "cannot tell which of {} are {needed}; name them with {flags}",
            table.titles(&claims.free)
        )));
    }
    Ok(())
}

/// Refuses ids that another program has damaged by taking them for numbers.
fn check_ids(table: &Table, ends: [usize; 2]) -> Result<()> {
    let is_rounded = |cell: &str| {
        let parts = cell
            .split_once("E+")
            .filter(|(digits, _)| digits.get(1..2).is_some_and(|it| ".,".contains(it)));
        parts.is_some_and(|(_, exponent)| {
            number::is_one(cell) && exponent.parse().is_ok_and(|it: u8| it > 10)
        })
    };
    let has_fractions =
        |column| table.share(column, |cell| number::without_zero_fraction(cell) != cell) == 1.0;
    let is_whole = |column| table.share(column, |cell| cell.parse::<u64>().is_ok()) == 1.0;
    for [column, other] in [ends, [ends[1], ends[0]]] {
        let (row, fault) = match table.sample.iter().find(|row| is_rounded(row.get(column))) {
            Some(row) => (row, "has lost digits in a spreadsheet"),
            None if has_fractions(column) && is_whole(other) => {
                (&table.sample[0], "has a fraction, so it would match no id of the other column")
            }
            None => continue,
        };
        return Err(table.place.at(row.line).invalid(format!(
            "the id {} {fault}; export the ids again as text",
            quoted(row.get(column))
        )));
    }
    Ok(())
}

/// Without a header, a third column of ordinary numbers is the weight. Any other must be named.
fn unnamed_weight(claims: &mut Claims, mut weight: Option<usize>) -> Result<Option<usize>> {
    let table = claims.table;
    // From 1973 on, a Unix time has nine digits or more.
    let is_time = |cell: &str| cell.parse::<f64>().is_ok_and(|value| (1e8..1e19).contains(&value));
    while let Some(column) = claims.take_first() {
        let is_numeric = table.share(column, |it| number::is_one(it) || it.parse::<f64>().is_ok())
            > 0.5
            || table.values(column).next().is_none();
        let (number, role) = (column + 1, table.role);
        let (content, other_use) = if role == Role::Triples {
            ("is not part of a triple", None)
        } else if table.share(column, is_time) == 1.0 {
            ("looks like Unix times", Some("weight"))
        } else if !is_numeric {
            ("holds words", Some("relation"))
        } else if weight.is_some() {
            ("is a second column of numbers", None)
        } else {
            weight = Some(column);
            continue;
        };
        let other_use = match other_use {
            _ if role == Role::Triples => {
                Some(format!(", or to `link train` --time-column {number} if it is the time"))
            }
            part => part.map(|part| format!(", or --{part}-column {number} to use it")),
        };
        return Err(table.place.at(table.sample[0].line).ambiguous(format!(
            "column {number} ({}) {content}; pass --ignore-columns {role}={number} to leave it out{}",
            quoted(table.sample[0].get(column)),
            other_use.unwrap_or_default()
        )));
    }
    Ok(weight)
}
