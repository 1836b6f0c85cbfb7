//! The feature columns of a table, gathered as they are read.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use graph_core::{Labels, Names};

use super::{
    kind::{Kind, items},
    transform::{Encoding, FeatureTransform},
};
use crate::{
    Place,
    error::Result,
    limits,
    table::{Meaning, Row, Table, number},
    wording::quoted,
};

/// The features of the nodes that a table describes, not yet encoded.
pub(crate) struct FeatureCells {
    pub place: Place,
    /// The node of each row.
    pub nodes: Vec<u32>,
    pub columns: Vec<Column>,
    /// For each node, the line of its row and a hash of its features.
    seen: HashMap<u32, (u64, u64)>,
    /// The size of the rows read so far.
    bytes: u64,
}

pub(crate) struct Column {
    /// The header, or else the position among the features, by which a saved transform finds it.
    pub name: String,
    pub kind: Kind,
    /// Whether the kind was given, so that no guess may drop the column.
    pub is_given: bool,
    position: usize,
    /// Row and value, for all but zeros. A gap is NaN.
    pub numbers: Vec<(u32, f32)>,
    /// Row and id in `texts`.
    pub items: Vec<(u32, u32)>,
    pub texts: Names,
}

impl FeatureCells {
    /// Prepares for the columns at `positions`, of the kinds that `saved` has or that suit them.
    pub fn new(
        table: &Table,
        positions: &[usize],
        saved: Option<&FeatureTransform>,
    ) -> Result<Self> {
        let given = &table.options.columns;
        let lists = [
            (&given.numeric, Kind::Number),
            (&given.categorical, Kind::Category),
            (&given.words, Kind::Words),
        ];
        let given: Vec<(usize, Kind)> = (lists.into_iter())
            .flat_map(|(names, kind)| {
                names.iter().filter_map(move |it| Some((table.position(it)?, kind)))
            })
            .collect();
        let saved = saved.map(FeatureTransform::encodings).unwrap_or_default();

        let (mut columns, mut names) = (Vec::new(), Names::default());
        for (count, &position) in (1..).zip(positions) {
            let name = match table.name(position) {
                "" => format!("feature {count}"),
                name if names.id(name).is_some() => format!("{name} (feature {count})"),
                name => name.to_owned(),
            };
            names.intern(&name);
            let known = saved.get(&name.to_lowercase()).map(|encoding| match encoding {
                Encoding::Number { .. } | Encoding::Count => Kind::Number,
                Encoding::Category { .. } => Kind::Category,
                Encoding::Words { .. } => Kind::Words,
            });
            let known = known.or(given.iter().find(|it| it.0 == position).map(|it| it.1));
            let column = |name, kind| Column {
                name,
                kind,
                is_given: known.is_some(),
                position,
                numbers: Vec::new(),
                items: Vec::new(),
                texts: Names::default(),
            };
            match known.unwrap_or_else(|| Kind::of(table, position)) {
                Kind::Component { length, .. } if columns.len() + length > limits::COLUMNS => {
                    return Err(table.place.too_large(format!(
                        "its vectors hold over {} numbers; store them as .npy",
                        limits::COLUMNS
                    )));
                }
                Kind::Component { length, .. } => columns.extend((0..length).map(|index| {
                    column(format!("{name}[{index}]"), Kind::Component { index, length })
                })),
                kind => columns.push(column(name, kind)),
            }
        }
        Ok(Self {
            place: table.place.clone(),
            nodes: Vec::new(),
            columns,
            seen: HashMap::new(),
            bytes: 0,
        })
    }

    /// Refuses to make an enormous matrix out of a small file by filling its gaps.
    pub fn check_filling(&self, rows: usize, columns: usize) -> Result<()> {
        match limits::may_unpack(self.bytes, (4 * rows as u64).saturating_mul(columns as u64)) {
            true => Ok(()),
            false => Err(self.place.too_large(format!(
                "nearly all of {rows} × {columns} features would be gaps; describe more nodes, or use fewer columns"
            ))),
        }
    }

    /// Those of so many `nodes` that have no row, or nothing but gaps in it.
    pub fn undescribed(&self, nodes: usize) -> Vec<u32> {
        let mut values = vec![0; self.nodes.len()];
        for column in &self.columns {
            column.items.iter().for_each(|&(row, _)| values[row as usize] += 1);
            let gaps = column.numbers.iter().filter(|(_, value)| value.is_nan());
            gaps.for_each(|&(row, _)| values[row as usize] -= 1);
        }
        let is_numeric = |column: &&Column| !matches!(column.kind, Kind::Category | Kind::Words);
        let numeric = self.columns.iter().filter(is_numeric).count() as i64;
        let mut is_described = vec![false; nodes];
        let rows = self.nodes.iter().zip(values);
        rows.for_each(|(&node, values)| is_described[node as usize] = numeric + values > 0);
        (0..nodes as u32).filter(|&node| !is_described[node as usize]).collect()
    }

    /// Removes the column that a copy of this table gave as labels, and says so.
    pub fn remove_labels(&mut self, header: &str, labels: &Labels) -> Option<String> {
        let spells_class = |column: &Column, &(row, text): &(u32, u32)| {
            labels
                .class_of(self.nodes[row as usize])
                .map(|class| labels.classes().name(class) == column.texts.name(text))
        };
        let is_copy = |column: &Column| match header {
            "" => {
                let mut matches = column.items.iter().filter_map(|item| spells_class(column, item));
                matches.next() == Some(true)
                    && column.items.len() == labels.labelled().len()
                    && matches.all(|it| it)
            }
            header => column.name.to_lowercase() == header,
        };
        let column = self.columns.remove(self.columns.iter().position(is_copy)?);
        Some(format!(
            "{}: {} holds the labels, so it is no feature",
            self.place,
            quoted(&column.name)
        ))
    }

    /// Whether `row` repeats an earlier row of `node`. One that contradicts it is an error.
    fn is_repeat(&mut self, node: u32, row: &Row) -> Result<bool> {
        let mut hasher = DefaultHasher::new();
        let cells = self.columns.chunk_by(|a, b| a.position == b.position);
        cells.for_each(|columns| row.get(columns[0].position).hash(&mut hasher));
        match self.seen.insert(node, (row.line, hasher.finish())) {
            Some((line, hash)) if hash != hasher.finish() => Err(self.place.at(row.line).invalid(
                format!("this node has other features on line {line}; keep one row for each node"),
            )),
            earlier => Ok(earlier.is_some()),
        }
    }

    pub fn push(&mut self, node: u32, table: &Table, row: &Row) -> Result<()> {
        if row.len() < table.width {
            return Err(table.ragged(row));
        }
        if self.is_repeat(node, row)? {
            return Ok(());
        }
        let at = self.nodes.len() as u32;
        self.nodes.push(node);
        self.bytes += row.bytes() as u64;
        self.check_filling(self.nodes.len(), self.columns.len())?;
        let mut components = Row::default();
        for column in &mut self.columns {
            let cell = row.get(column.position);
            if cell == "0" && column.kind == Kind::Number {
                continue;
            }
            let is_missing = table.options.is_missing(cell);
            if column.kind == Kind::Unknown && !is_missing {
                column.kind = if number::is_one(cell) { Kind::Number } else { Kind::Category };
            }
            match column.kind {
                Kind::Category | Kind::Words if is_missing => {}
                _ if is_missing => column.numbers.push((at, f32::NAN)),
                Kind::Category => {
                    column
                        .items
                        .push((at, column.texts.intern(&number::without_zero_fraction(cell))));
                }
                Kind::Words => {
                    let words = items(cell).map(|word| column.texts.intern(&word.to_lowercase()));
                    column.items.extend(words.map(|word| (at, word)));
                }
                Kind::Number | Kind::Unknown => {
                    const ADVICE: &str = "correct it, leave it empty, or name the column in \
                        --categorical-columns, --word-columns or --ignore-columns";
                    let value = table.number(row, column.position, ADVICE)?;
                    column.push_number(at, value, table, row)?;
                }
                Kind::Component { index, length } => {
                    if index == 0 {
                        components = Row::new(row.line, items(cell));
                    }
                    let value =
                        components.get(index).parse().ok().filter(|_| components.len() == length);
                    let value = value.ok_or_else(|| {
                        let title = table.title(column.position);
                        table.place.at(row.line).invalid(format!(
                            "{title} has not {length} numbers here, as it has above; correct it, \
                             or name it in --word-columns"
                        ))
                    })?;
                    column.push_number(at, value, table, row)?;
                }
            }
        }
        Ok(())
    }
}

impl Column {
    fn push_number(&mut self, at: u32, value: f64, table: &Table, row: &Row) -> Result<()> {
        if (value as f32).is_infinite() {
            return Err(table.place.at(row.line).invalid(format!(
                "{} in {} is infinite or too large; correct it or leave it empty",
                quoted(row.get(self.position)),
                table.title(self.position)
            )));
        }
        if value != 0.0 {
            self.numbers.push((at, value as f32));
        }
        Ok(())
    }

    /// Whether the column says the same of every node, or only tells them apart.
    pub fn is_useless(&self, rows: usize) -> bool {
        let is_called_id =
            Meaning::Node.is_hinted_by(&self.name) && self.name.to_lowercase().ends_with("id");
        let is_called_so = is_called_id || Meaning::Name.rank(&self.name).is_some();
        let distinct = match self.kind {
            Kind::Category => self.texts.len(),
            Kind::Number if is_called_id => {
                let values = self.numbers.iter().map(|(_, value)| value.to_bits());
                values.collect::<HashSet<_>>().len()
            }
            _ => 0,
        };
        let is_constant = self.kind == Kind::Category && distinct == 1 && self.items.len() == rows;
        !self.is_given
            && ((is_constant && rows > 1) || ((rows >= 20 || is_called_so) && 2 * distinct > rows))
    }
}
