//! What overrides each guess about a file.

use std::{fmt, str::FromStr};

/// How to read one file. What is left unset is guessed from its content.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    /// The kind of file.
    pub format: Option<Format>,
    /// A label of the WHATWG Encoding Standard, such as `gbk` or `utf-16le`.
    pub encoding: Option<String>,
    /// What stands between cells.
    pub separator: Option<Separator>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// Whether the first row names the columns.
    pub header: Option<bool>,
    /// Whether a line that starts with `#` or `%` is a comment.
    pub comments: Option<bool>,
    /// The lines above the table.
    pub skip_rows: Option<u64>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// The cells that mean "no value", beside the empty one.
    pub missing: Option<Vec<String>>,
    /// Whether each edge or triple has a time. Naming its column says so too.
    pub timed: bool,
    /// How a date such as 01/02/2024 is meant.
    pub date_order: Option<DateOrder>,
    /// Which column holds what.
    pub columns: Columns,
}

/// Columns by name, in any letter case, or by number from 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns {
    /// Where an edge starts; the head of a triple.
    pub source: Option<String>,
    /// Where an edge ends; the tail of a triple.
    pub target: Option<String>,
    /// The type of an edge or triple.
    pub relation: Option<String>,
    /// The weight of an edge.
    pub weight: Option<String>,
    /// The time of an edge or triple: a whole number or a date.
    pub time: Option<String>,
    /// The id of a node; `0` if there is no such column and the number of the row is the node.
    pub node: Option<String>,
    /// The class of a node.
    pub label: Option<String>,
    /// `train`, `valid` or `test`.
    pub split: Option<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Features that are numbers.
    pub numeric: Vec<String>,
    /// Features that are one of several values.
    pub categorical: Vec<String>,
    /// Features that are lists of words or ids.
    pub words: Vec<String>,
}

/// Declares an enum with the word for each variant, as flags and notes spell it.
macro_rules! named_variants {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $word:literal $(| $alias:literal)*,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name { $($(#[$about])* $variant,)+ }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),+];
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $word,)+ })
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                match word.to_lowercase().as_str() {
                    $($word $(| $alias)* => Ok(Self::$variant),)+
                    _ => Err(format!("choose one of {}", [$($word),+].join(", "))),
                }
            }
        }
    };
}

named_variants! {
    /// What a file is for.
    Role {
        /// Pairs of nodes.
        Edges = "edges",
        /// Head, relation and tail.
        Triples = "triples",
        /// Labels and features in one table.
        Nodes = "nodes",
        /// The classes of some nodes.
        Labels = "labels",
        /// What is known about each node.
        Features = "features",
        /// Triples with a part missing.
        Queries = "queries",
    }
}

named_variants! {
    /// A kind of file. Any of them may be compressed with gzip.
    Format {
        /// CSV, TSV and their kin.
        Text = "text" | "csv" | "tsv",
        /// An Excel workbook.
        Xlsx = "xlsx",
        /// Apache Parquet.
        Parquet = "parquet",
        /// One NumPy array.
        Npy = "npy",
        /// A SciPy sparse matrix, or a whole graph as NumPy arrays.
        Npz = "npz",
        /// A MatrixMarket matrix.
        MatrixMarket = "mtx",
        /// RDF as Turtle or N-Triples.
        Rdf = "rdf" | "ttl" | "nt",
        /// GraphML.
        GraphMl = "graphml",
        /// An object from each node to its label or list of features.
        Json = "json",
        /// OpenKE's count line, then head, tail and relation ids.
        OpenKe = "openke",
        /// The raw folder of an Open Graph Benchmark set.
        Ogb = "ogb",
        /// The members of one class on each line, as SNAP lists communities.
        Communities = "communities",
    }
}

named_variants! {
    /// What stands between the cells of a line. Of two that fit equally well, the earlier is taken.
    Separator {
        /// A tab.
        Tab = "tab" | "\t" | "\\t",
        /// `;`
        Semicolon = "semicolon" | ";",
        /// `|`
        Bar = "bar" | "|",
        /// `,`
        Comma = "comma" | ",",
        /// Any run of spaces and tabs.
        Space = "space" | " ",
    }
}

named_variants! {
    /// The mark before the fraction of a number.
    Decimal {
        /// `1,234.5`
        Point = "point" | ".",
        /// `1.234,5`
        Comma = "comma" | ",",
    }
}

named_variants! {
    /// Which of the first two numbers of a date is the day.
    DateOrder {
        /// `31/12/2024`
        DayFirst = "day-first" | "dmy",
        /// `12/31/2024`
        MonthFirst = "month-first" | "mdy",
    }
}

impl Role {
    /// Whether each row describes one node.
    pub fn is_per_node(self) -> bool {
        matches!(self, Self::Nodes | Self::Labels | Self::Features)
    }
}

impl Format {
    /// Whether a file of this format can play `role`.
    pub fn suits(self, role: Role) -> bool {
        match self {
            Self::Text | Self::Xlsx | Self::Parquet => true,
            Self::Npy => !matches!(role, Role::Nodes | Role::Queries),
            Self::Npz => !matches!(role, Role::Triples | Role::Queries),
            Self::MatrixMarket => matches!(role, Role::Edges | Role::Features),
            Self::Rdf | Self::OpenKe => matches!(role, Role::Edges | Role::Triples),
            Self::GraphMl | Self::Ogb => role == Role::Edges,
            Self::Json => matches!(role, Role::Labels | Role::Features),
            Self::Communities => role == Role::Labels,
        }
    }
}

impl Separator {
    /// The character itself.
    pub fn byte(self) -> u8 {
        match self {
            Self::Tab => b'\t',
            Self::Semicolon => b';',
            Self::Bar => b'|',
            Self::Comma => b',',
            Self::Space => b' ',
        }
    }
}

impl ReadOptions {
    /// Whether `cell` means "no value".
    pub(crate) fn is_missing(&self, cell: &str) -> bool {
        const USUAL: [&str; 9] = ["NA", "N/A", "#N/A", "<NA>", "NaN", "null", "\\N", "?", "."];
        cell.is_empty()
            || match &self.missing {
                Some(given) => given.iter().any(|word| word == cell),
                None => USUAL.iter().any(|word| word.eq_ignore_ascii_case(cell)),
            }
    }
}

impl Columns {
    /// The columns named for a part other than a feature.
    pub(crate) fn named(&self) -> impl Iterator<Item = &str> {
        let Self { source, target, relation, weight, time, node, label, split, .. } = self;
        [source, target, relation, weight, time, node, label, split]
            .into_iter()
            .filter_map(Option::as_deref)
    }

    /// The columns named in the lists.
    pub(crate) fn listed(&self) -> impl Iterator<Item = &String> {
        [&self.ignore, &self.numeric, &self.categorical, &self.words].into_iter().flatten()
    }
}
