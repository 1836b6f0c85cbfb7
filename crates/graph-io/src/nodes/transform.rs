//! From the columns of a table to a matrix of features.

use std::collections::HashMap;

use graph_core::{Csr, Features, Names, Scaling};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{
    cells::{Column, FeatureCells},
    kind::{Kind, is_id},
};
use crate::{
    error::Result,
    table::number,
    wording::{counted, listed, quoted},
};

/// How the columns of a table became features. Saved with a model and passed back in
/// [`Input::transform`](crate::Input::transform), it encodes another table in the same way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureTransform {
    /// The columns that are used, in the order of the features that they give.
    pub columns: Vec<EncodedColumn>,
    /// The scaling still to be applied. Only a table of mixed kinds is scaled as it is encoded.
    pub scaling: Scaling,
}

/// One column of a table of features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EncodedColumn {
    /// Its header, which is matched in any letter case.
    pub name: String,
    /// How its cells become numbers.
    pub encoding: Encoding,
}

/// How the cells of a column become numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Encoding {
    /// A measurement: standardised in a mixed table.
    Number {
        /// Also what fills a gap.
        mean: f64,
        /// The population's standard deviation.
        deviation: f64,
    },
    /// One column of a bag of words. In a mixed table, each row's bag has length 1.
    Count,
    /// One feature for each value, of which a row has at most one.
    Category {
        /// Any other value gives zeros.
        values: Vec<String>,
    },
    /// One feature for each word that a row may have. In a mixed table, each row has length 1.
    Words {
        /// Any other word is dropped.
        words: Vec<String>,
    },
}

impl Encoding {
    fn width(&self) -> usize {
        match self {
            Self::Number { .. } | Self::Count => 1,
            Self::Category { values: texts } | Self::Words { words: texts } => texts.len(),
        }
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Number { .. } => "numbers",
            Self::Count => "counts",
            Self::Category { .. } => "categories",
            Self::Words { .. } => "words",
        }
    }
}

impl FeatureTransform {
    /// What each feature stands for, such as `age` or `city: Oslo`.
    pub fn feature_names(&self) -> impl Iterator<Item = String> {
        self.columns.iter().flat_map(|EncodedColumn { name, encoding }| match encoding {
            Encoding::Number { .. } | Encoding::Count => vec![name.clone()],
            Encoding::Category { values: texts } | Encoding::Words { words: texts } => {
                texts.iter().map(|text| format!("{name}: {text}")).collect()
            }
        })
    }

    /// The encoding of each column, by its name in lower case.
    pub(super) fn encodings(&self) -> HashMap<String, &Encoding> {
        self.columns.iter().map(|column| (column.name.to_lowercase(), &column.encoding)).collect()
    }

    pub(crate) fn fit(cells: &FeatureCells) -> Self {
        let rows = cells.nodes.len();
        let used =
            cells.columns.iter().filter(|it| it.kind != Kind::Unknown && !it.is_useless(rows));
        let numeric =
            used.clone().filter(|column| !matches!(column.kind, Kind::Category | Kind::Words));
        let stored: usize = numeric.clone().map(|column| values(column).count()).sum();
        let (width, has_text) =
            (numeric.clone().count(), numeric.clone().count() < used.clone().count());
        // A few columns that are mostly zero are amounts, whose size scaling by row would erase.
        let are_flags = !has_text && numeric.flat_map(values).all(|value| value == 1.0);
        let is_bag = 2 * stored < rows * width && (width >= Features::BAG || are_flags);

        let columns = used.map(|column| {
            let encoding = match column.kind {
                Kind::Category => Encoding::Category { values: sorted(column.texts.iter()) },
                Kind::Words => Encoding::Words { words: vocabulary(column, rows) },
                _ => numeric_encoding(column, rows, is_bag && !column.is_given),
            };
            EncodedColumn { name: column.name.clone(), encoding }
        });
        let mut columns: Vec<_> = columns.filter(|column| column.encoding.width() > 0).collect();
        columns.sort_by_cached_key(|column| order_of(&column.name));
        let all_are = |kind| columns.iter().all(|column| column.encoding.kind() == kind);
        let scaling = if all_are("numbers") {
            Scaling::Columns
        } else if all_are("counts") || (all_are("words") && columns.len() == 1) {
            Scaling::Rows
        } else {
            Scaling::None
        };
        Self { columns, scaling }
    }

    /// The features of `nodes` nodes. One that has no row gets means and zeros.
    pub(crate) fn apply(&self, cells: &FeatureCells, nodes: usize) -> Result<Features> {
        let by_name: HashMap<_, _> =
            cells.columns.iter().map(|it| (it.name.to_lowercase(), it)).collect();
        let exact: HashMap<_, _> = cells.columns.iter().map(|it| (it.name.as_str(), it)).collect();
        let find = |EncodedColumn { name, encoding }: &'_ EncodedColumn| {
            let found = exact.get(name.as_str()).or_else(|| by_name.get(&name.to_lowercase()));
            let problem = || format!("the model needs the feature column {}; add it", quoted(name));
            found
                .map(|&column| (column, encoding.clone()))
                .ok_or_else(|| cells.place.invalid(problem()))
        };
        let columns: Vec<(&Column, Encoding)> =
            self.columns.iter().map(find).collect::<Result<_>>()?;
        let width: usize = columns.iter().map(|(_, encoding)| encoding.width()).sum();
        if width == 0 {
            return Ok(Features::Absent { nodes });
        }

        let encoder = Encoder::new(cells, &columns, nodes, self.scaling == Scaling::None);
        let numbers =
            columns.iter().filter(|(_, it)| matches!(it, Encoding::Number { .. })).count();
        cells.check_filling(nodes, numbers)?;
        if numbers == columns.len() {
            let mut dense = Array2::zeros((nodes, width));
            for (at, (column, encoding)) in columns.iter().enumerate() {
                encoder
                    .encode(column, encoding, |node, _, value| dense[[node as usize, at]] = value);
            }
            return Ok(Features::Dense(dense));
        }
        let (mut entries, mut offset) = (Vec::new(), 0);
        for (column, encoding) in &columns {
            encoder.encode(column, encoding, |node, at, value| {
                entries.push((node, offset + at, value))
            });
            offset += encoding.width() as u32;
        }
        Ok(Features::from_sparse(Csr::from_entries(nodes, width, entries.iter().copied())))
    }

    /// Says what was made of each column.
    pub(crate) fn describe(&self, cells: &FeatureCells) -> String {
        let width: usize = self.columns.iter().map(|column| column.encoding.width()).sum();
        let mut parts = vec![format!("{}: {}", cells.place, counted(width, "feature"))];
        for kind in ["numbers", "counts", "categories", "words"] {
            let columns = self.columns.iter().filter(|column| column.encoding.kind() == kind);
            let names = listed(columns.map(|column| quoted(&column.name)));
            parts.extend((!names.is_empty()).then(|| format!("{kind} in {names}")));
        }
        let used = self.encodings();
        let (used, unused): (Vec<_>, Vec<_>) =
            cells.columns.iter().partition(|column| used.contains_key(&column.name.to_lowercase()));
        if !unused.is_empty() {
            let names = listed(unused.iter().map(|column| quoted(&column.name)));
            parts.push(format!(
                "left out {names} (--categorical-columns or --numeric-columns keeps one)"
            ));
        }
        let gaps = |column: &Column| match column.kind {
            Kind::Category | Kind::Words => 0,
            _ => column.numbers.len() - values(column).count(),
        };
        if let count @ 1.. = used.iter().map(|column| gaps(column)).sum() {
            let names = used.iter().filter(|column| gaps(column) > 0).map(|it| quoted(&it.name));
            let filling = if self.scaling == Scaling::Rows { "0" } else { "the mean" };
            parts.push(format!(
                "{} in {} filled with {filling}",
                counted(count, "gap"),
                listed(names)
            ));
        }
        parts.join("; ")
    }
}

/// Sorts `x9` before `x10`. Features are in this order, so that the file's leaves no trace.
fn order_of(name: &str) -> (String, Option<u64>) {
    let name = name.trim_end_matches(']').to_lowercase();
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    (stem.to_owned(), name[stem.len()..].parse().ok())
}

/// The values of a column other than zeros and gaps.
fn values(column: &Column) -> impl Iterator<Item = f64> + Clone {
    column.numbers.iter().map(|&(_, value)| f64::from(value)).filter(|value| !value.is_nan())
}

fn numeric_encoding(column: &Column, rows: usize, is_bag: bool) -> Encoding {
    let values = values(column);
    let zeros = (rows - column.numbers.len()) as f64;
    let count = (zeros + values.clone().count() as f64).max(1.0);
    let mean = values.clone().sum::<f64>() / count;
    // A year or a price among counts of words would swamp them if the rows were scaled.
    let is_measurement =
        values.clone().any(|value| value < 0.0) || (zeros < count / 2.0 && mean > 10.0);
    if is_bag && !is_measurement {
        return Encoding::Count;
    }
    let squares = values.map(|value| (value - mean).powi(2)).sum::<f64>() + zeros * mean * mean;
    Encoding::Number { mean, deviation: (squares / count).sqrt() }
}

fn sorted<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<String> {
    number::sorted(texts).into_iter().map(str::to_owned).collect()
}

/// All the ids of a list; of free text in many rows, the words that occur more than once.
fn vocabulary(column: &Column, rows: usize) -> Vec<String> {
    let mut counts = vec![0usize; column.texts.len()];
    column.items.iter().for_each(|&(_, word)| counts[word as usize] += 1);
    let keeps_all = rows < 20 || column.texts.iter().all(is_id);
    let words = column.texts.iter().zip(counts).filter(|&(_, count)| keeps_all || count > 1);
    sorted(words.map(|(word, _)| word))
}

struct Encoder<'a> {
    /// The node of each row.
    node_of: &'a [u32],
    node_count: usize,
    is_scaled: bool,
    /// For each row, the length of its vector of counts.
    bag_lengths: Vec<f64>,
}

impl<'a> Encoder<'a> {
    fn new(
        cells: &'a FeatureCells,
        columns: &[(&Column, Encoding)],
        node_count: usize,
        is_scaled: bool,
    ) -> Self {
        let mut squares = vec![0.0f64; cells.nodes.len()];
        let counts = columns.iter().filter(|(_, encoding)| *encoding == Encoding::Count);
        for &(row, value) in
            counts.flat_map(|(column, _)| &column.numbers).filter(|it| !it.1.is_nan())
        {
            squares[row as usize] += f64::from(value).powi(2);
        }
        let bag_lengths = squares.into_iter().map(f64::sqrt).collect();
        Self { node_of: &cells.nodes, node_count, is_scaled, bag_lengths }
    }

    /// Calls `emit` with the node, the feature within this column's, and the value.
    fn encode(&self, column: &Column, encoding: &Encoding, mut emit: impl FnMut(u32, u32, f32)) {
        let node = |row: u32| self.node_of[row as usize];
        let divisor = |length: f64| if self.is_scaled && length > 0.0 { length } else { 1.0 };
        let numbers = column.numbers.iter().map(|&(row, value)| (row, f64::from(value)));
        match encoding {
            &Encoding::Number { mean, deviation } => {
                let mut of_nodes = vec![mean; self.node_count];
                self.node_of.iter().for_each(|&node| of_nodes[node as usize] = 0.0);
                for (row, value) in numbers {
                    of_nodes[node(row) as usize] = if value.is_nan() { mean } else { value };
                }
                let centre = if self.is_scaled { mean } else { 0.0 };
                let scaled =
                    of_nodes.iter().map(|value| ((value - centre) / divisor(deviation)) as f32);
                (0..)
                    .zip(scaled)
                    .filter(|it| it.1 != 0.0)
                    .for_each(|(node, value)| emit(node, 0, value));
            }
            Encoding::Count => numbers.filter(|it| !it.1.is_nan()).for_each(|(row, value)| {
                emit(node(row), 0, (value / divisor(self.bag_lengths[row as usize])) as f32);
            }),
            Encoding::Category { values: known } | Encoding::Words { words: known } => {
                let known = Names::from_iter(known);
                let feature_of: Vec<_> = column.texts.iter().map(|text| known.id(text)).collect();
                for row in column.items.chunk_by(|a, b| a.0 == b.0) {
                    let mut features: Vec<u32> =
                        row.iter().filter_map(|it| feature_of[it.1 as usize]).collect();
                    features.sort_unstable();
                    features.dedup();
                    let value = divisor((features.len() as f64).sqrt()).recip() as f32;
                    features.into_iter().for_each(|feature| emit(node(row[0].0), feature, value));
                }
            }
        }
    }
}
