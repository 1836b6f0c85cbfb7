//! The flags that name the input and override the guesses about it.

use std::{
    path::{Path, PathBuf},
    str::FromStr,
};

use graph_io::{Columns, Decimal, Format, Input, LoadError, Loaded, ReadOptions, Role, Separator};

use super::{Console, Usage, datasets::announce_download};

/// The files of a graph, or the name of a public one.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Input")]
#[command(group(clap::ArgGroup::new("graph").required(true).args(["edges", "triples", "dataset", "store"])))]
pub struct InputArgs {
    /// Edges: source,target[,weight]
    ///
    /// Delimited text, .xlsx, Parquet, .npy or MatrixMarket; or a whole graph as GraphML, .npz or
    /// an OGB folder. Any file may be gzipped, and - is standard input.
    #[arg(long, value_name = "FILE")]
    edges: Option<PathBuf>,
    /// Typed edges: head,relation,tail
    ///
    /// A table, N-Triples, Turtle or OpenKE's train2id.txt.
    #[arg(long, value_name = "FILE")]
    triples: Option<PathBuf>,
    /// Known labels: node,label[,split]
    ///
    /// The split is train, valid or test. In a .npy file the row number is the node, and -1 is
    /// no label.
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Features: a node and its values on each row
    ///
    /// Columns may hold numbers, categories or lists of words. In a .npy, .npz or MatrixMarket
    /// file the row number is the node.
    #[arg(long, value_name = "FILE")]
    features: Option<PathBuf>,
    /// Labels and features in one table
    #[arg(long, value_name = "FILE")]
    nodes: Option<PathBuf>,
    /// A public dataset in place of files; see `ahat datasets list`
    #[arg(long, value_name = "NAME", conflicts_with_all = ["labels", "features", "nodes"])]
    dataset: Option<String>,
    /// A graph from `ahat convert`, in place of files
    #[arg(long = "graph", value_name = "FILE", conflicts_with_all = ["labels", "features", "nodes", "directed", "multi_label"])]
    store: Option<PathBuf>,
    /// Edges go from source to target only
    #[arg(long)]
    directed: bool,
    /// A node may have several labels
    #[arg(long)]
    multi_label: bool,
    /// Which split to use, where the data comes with several
    #[arg(long, value_name = "K", default_value_t = 0)]
    split_index: usize,
    /// The column of labels, by name or by number from 1
    #[arg(long, value_name = "COLUMN")]
    label_column: Option<String>,
    #[command(flatten)]
    reading: ReadingArgs,
}

/// Each of these is for every file, or for one if its value starts with `edges=` or the like.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Overriding a guess (for one file only: --header labels=no)")]
pub struct ReadingArgs {
    /// Where an edge starts; the head of a triple
    #[arg(long, value_name = "COLUMN", alias = "head-column", hide_short_help = true)]
    source_column: Vec<ForFile<String>>,
    /// Where an edge ends; the tail of a triple
    #[arg(long, value_name = "COLUMN", alias = "tail-column", hide_short_help = true)]
    target_column: Vec<ForFile<String>>,
    /// The type of an edge or triple
    #[arg(long, value_name = "COLUMN", hide_short_help = true)]
    relation_column: Vec<ForFile<String>>,
    /// The weight of an edge
    #[arg(long, value_name = "COLUMN", hide_short_help = true)]
    weight_column: Vec<ForFile<String>>,
    /// The id of a node; 0 if the row number is the node
    #[arg(long, value_name = "COLUMN", hide_short_help = true)]
    node_column: Vec<ForFile<String>>,
    /// The column that says train, valid or test
    #[arg(long, value_name = "COLUMN", hide_short_help = true)]
    split_column: Vec<ForFile<String>>,
    /// Columns to leave out
    #[arg(long, value_name = "A,B", hide_short_help = true)]
    ignore_columns: Vec<ForFile<String>>,
    /// Features that are numbers
    #[arg(long, value_name = "A,B", hide_short_help = true)]
    numeric_columns: Vec<ForFile<String>>,
    /// Features that are one of several values
    #[arg(long, value_name = "A,B", hide_short_help = true)]
    categorical_columns: Vec<ForFile<String>>,
    /// Features that are lists of words or ids
    #[arg(long, value_name = "A,B", hide_short_help = true)]
    word_columns: Vec<ForFile<String>>,
    /// Cells that mean "no value", in place of NA, null, ? and -1
    #[arg(long, value_name = "A,B", allow_hyphen_values = true, hide_short_help = true)]
    missing: Vec<ForFile<String>>,
    /// text, xlsx, parquet, npy, npz, mtx, rdf, graphml, json, openke, ogb or communities
    #[arg(long, hide_short_help = true)]
    format: Vec<ForFile<Format>>,
    /// utf-8, utf-16le, gbk, windows-1252 and so on
    #[arg(long, hide_short_help = true)]
    encoding: Vec<ForFile<String>>,
    /// comma, semicolon, tab, bar or space
    #[arg(long, alias = "delimiter", hide_short_help = true)]
    separator: Vec<ForFile<Separator>>,
    /// The decimal mark: point or comma
    #[arg(long, value_name = "MARK", hide_short_help = true)]
    decimal: Vec<ForFile<Decimal>>,
    /// Whether the first row names the columns
    #[arg(long, value_name = "yes|no", hide_short_help = true)]
    header: Vec<ForFile<Answer>>,
    /// Whether lines that start with # or % are comments
    #[arg(long, value_name = "yes|no", hide_short_help = true)]
    comments: Vec<ForFile<Answer>>,
    /// The number of lines above the table
    #[arg(long, value_name = "N", hide_short_help = true)]
    skip_rows: Vec<ForFile<u64>>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    sheet: Vec<ForFile<String>>,
}

impl InputArgs {
    /// Reads the input. The caller shows the user [`Loaded::notes`].
    pub fn load(&self, console: &Console) -> Result<Loaded, LoadError> {
        if let Some(name) = &self.dataset {
            announce_download(graph_io::datasets::find(name)?, console);
        }
        self.to_input().load()
    }

    /// The input of a command that has no use for labels, and gives edges no direction.
    pub fn for_links(&self, console: &Console) -> anyhow::Result<Input> {
        if self.labels.is_some() || self.multi_label {
            return Err(Usage(
                "links are learned without labels; for labels, see `ahat classify`".into(),
            )
            .into());
        } else if self.directed && self.edges.is_some() {
            return Err(Usage("for links that have a direction, add a column of relations and pass the file as --triples".into()).into());
        } else if let Some(name) = &self.dataset {
            announce_download(graph_io::datasets::find(name)?, console);
        }
        let mut input = self.to_input();
        // A table of nodes need have no labels here.
        if let Some(nodes) =
            input.nodes.take_if(|_| self.features.is_none() && self.label_column.is_none())
        {
            input.features = Some(nodes);
        }
        Ok(input)
    }

    pub fn store(&self) -> Option<&Path> {
        self.store.as_deref()
    }

    /// The files that are read, which no output may overwrite.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.to_input().paths().map(PathBuf::from).collect()
    }

    pub fn to_input(&self) -> Input {
        let options = |&role| {
            let mut options = self.reading.options(role);
            options.columns.label = self.label_column.clone().filter(|_| role.is_per_node());
            (role, options)
        };
        Input {
            edges: self.edges.clone(),
            triples: self.triples.clone(),
            labels: self.labels.clone(),
            features: self.features.clone(),
            nodes: self.nodes.clone(),
            graph: self.store.clone(),
            dataset: self.dataset.clone(),
            split_index: self.split_index,
            directed: self.directed,
            multi_label: self.multi_label,
            reading: Role::ALL.iter().map(options).collect(),
            ..Input::default()
        }
    }
}

impl ReadingArgs {
    pub fn options(&self, role: Role) -> ReadOptions {
        let of_links = |flag| one(flag, role).filter(|_| !role.is_per_node());
        let of_nodes = |flag| one(flag, role).filter(|_| role.is_per_node());
        ReadOptions {
            format: one(&self.format, role).filter(|&format| format.suits(role)),
            encoding: one(&self.encoding, role),
            separator: one(&self.separator, role),
            decimal: one(&self.decimal, role),
            header: one(&self.header, role).map(|answer| answer.0),
            comments: one(&self.comments, role).map(|answer| answer.0),
            skip_rows: one(&self.skip_rows, role),
            sheet: one(&self.sheet, role),
            timed: false,
            date_order: None,
            missing: Some(all(&self.missing, role)).filter(|cells| !cells.is_empty()),
            columns: Columns {
                source: of_links(&self.source_column),
                target: of_links(&self.target_column),
                relation: of_links(&self.relation_column),
                weight: of_links(&self.weight_column),
                node: of_nodes(&self.node_column),
                split: of_nodes(&self.split_column),
                ignore: all(&self.ignore_columns, role),
                numeric: all(&self.numeric_columns, role),
                categorical: all(&self.categorical_columns, role),
                words: all(&self.word_columns, role),
                ..Columns::default()
            },
        }
    }
}

/// Leaves the flags about labels out of a command's help.
pub fn hide_labels(flag: clap::Arg) -> clap::Arg {
    let about_labels =
        ["labels", "multi_label", "label_column", "split_index", "split_column", "directed"];
    let is_hidden = about_labels.contains(&flag.get_id().as_str());
    flag.hide(is_hidden)
}

/// A flag's value for the file of one role, or for all.
#[derive(Clone, Debug)]
struct ForFile<T> {
    role: Option<Role>,
    value: T,
}

impl<T: FromStr<Err: ToString>> FromStr for ForFile<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let scoped =
            text.split_once('=').and_then(|(role, value)| Some((role.parse().ok()?, value)));
        let (role, value) = scoped.map_or((None, text), |(role, value)| (Some(role), value));
        Ok(Self { role, value: value.parse().map_err(|error: T::Err| error.to_string())? })
    }
}

fn for_role<T>(given: &[ForFile<T>], role: Role) -> impl Iterator<Item = &ForFile<T>> {
    given.iter().filter(move |item| item.role.is_none_or(|own| own == role))
}

/// A value for this file wins over one for all, and a later over an earlier.
fn one<T: Clone>(given: &[ForFile<T>], role: Role) -> Option<T> {
    for_role(given, role).max_by_key(|item| item.role).map(|item| item.value.clone())
}

fn all(given: &[ForFile<String>], role: Role) -> Vec<String> {
    let items = for_role(given, role).flat_map(|item| item.value.split(','));
    items.map(|item| item.trim().to_owned()).collect()
}

#[derive(Clone, Copy, Debug)]
struct Answer(bool);

impl FromStr for Answer {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "yes" | "true" => Ok(Self(true)),
            "no" | "false" => Ok(Self(false)),
            _ => Err("write yes or no"),
        }
    }
}
