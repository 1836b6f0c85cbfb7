//! What to read, and what came of it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use graph_core::{Dataset, Direction, Names};

use crate::{
    Facts, FeatureTransform, Format, LoadError, Place, ReadOptions, Role, Store, datasets,
    draft::Draft, error::Result, formats, nodes::Wanted, source::Source, wording::quoted,
};

/// The files of a graph, or the name of a public one. A path of `-` is standard input.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// Pairs of nodes; or a whole graph as GraphML, `.npz` or an OGB folder.
    pub edges: Option<PathBuf>,
    /// Head, relation and tail, in place of `edges`.
    pub triples: Option<PathBuf>,
    /// `node,label[,split]`, or an array with a row for each node.
    pub labels: Option<PathBuf>,
    /// A node and its features on each row, or a matrix with a row for each node.
    pub features: Option<PathBuf>,
    /// Labels and features in one table. `labels` or `features` replaces that part of it.
    pub nodes: Option<PathBuf>,
    /// A [`Store`], in place of all other files.
    pub graph: Option<PathBuf>,
    /// One of [`datasets::list`], in place of files.
    pub dataset: Option<String>,
    /// Which split to take, counted from 0, where the data comes with several.
    pub split_index: usize,
    /// Whether edges go from source to target only.
    pub directed: bool,
    /// Whether a node may have several labels.
    pub multi_label: bool,
    /// What overrides the guesses about each file.
    pub reading: BTreeMap<Role, ReadOptions>,
    /// Encodes a table of features as an earlier one was, in place of fitting to it.
    pub transform: Option<FeatureTransform>,
    /// The nodes of a graph that these files add to. They count as nodes here too, and the files
    /// need then have no edges.
    pub known_nodes: Option<Names>,
}

/// A dataset, and how it was read.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The graph with its features and labels.
    pub dataset: Dataset,
    /// Lines for the user: how each file was read, and all that was merged, filled or left out.
    pub notes: Vec<String>,
    /// How the features were encoded, if they came from a table.
    pub transform: Option<FeatureTransform>,
    /// The number of edges as the file lists them, repeats included.
    pub edge_rows: usize,
    /// Those rows with their times, if the file was read as [timed](ReadOptions::timed).
    pub timed: Option<Facts>,
    /// The ids that were left out because the graph has no such node.
    pub unmatched_ids: Vec<String>,
    /// The nodes that the table of features lacks, or leaves blank.
    pub nodes_without_features: Vec<u32>,
}

impl Input {
    /// Reads everything. Without labels, every node is unlabelled.
    pub fn load(&self) -> Result<Loaded> {
        match &self.graph {
            Some(_) if self.paths().count() > 1 || self.dataset.is_some() => {
                return Err(LoadError::Options("a converted graph has its labels and features; pass no other input with --graph".into()));
            }
            Some(path) => return Store::open(path)?.load(),
            None => {}
        }
        let mut draft = Draft::new(self);
        let place = match &self.dataset {
            Some(_) if self.paths().next().is_some() => {
                return Err(LoadError::Options("pass either --dataset or files, not both".into()));
            }
            Some(name) => datasets::find(name)?.read(&mut draft)?,
            None => self.read_files(&mut draft)?,
        };
        let mut listed = self.reading.values().flat_map(|options| options.columns.listed());
        if let Some(name) = listed.find(|name| !draft.columns_found.contains(name)) {
            let problem = format!("no table has a column {}; check its spelling", quoted(name));
            return Err(LoadError::Options(problem));
        }
        if self.split_index > 0 && !draft.has_splits {
            return Err(place.invalid("does not come with several splits; drop --split-index"));
        }
        draft
            .finish(&place, if self.directed { Direction::Directed } else { Direction::Undirected })
    }

    /// The files that [`Input::load`] reads, which no output may overwrite.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let Self { edges, triples, labels, features, nodes, graph, .. } = self;
        [edges, triples, labels, features, nodes, graph].into_iter().filter_map(Option::as_deref)
    }

    /// The overrides for the file of `role`, to change in place.
    pub fn options_mut(&mut self, role: Role) -> &mut ReadOptions {
        self.reading.entry(role).or_default()
    }

    fn open(&self, (role, path): (Role, &PathBuf)) -> Result<Source> {
        Source::open(path, role, &self.reading.get(&role).cloned().unwrap_or_default())
    }

    /// Returns the file of the graph.
    pub(crate) fn read_files(&self, draft: &mut Draft) -> Result<Place> {
        let refuse = |problem: &str| Err(LoadError::Options(problem.to_owned()));
        let graph = match (&self.edges, &self.triples) {
            (Some(path), None) => Some((Role::Edges, path)),
            (None, Some(path)) => Some((Role::Triples, path)),
            (None, None) if self.known_nodes.is_some() => None,
            (Some(_), Some(_)) => return refuse("pass either --edges or --triples, not both"),
            (None, None) => {
                return refuse("no graph was given; pass --edges, --triples, --graph or --dataset");
            }
        };
        if self.nodes.is_some() && self.labels.is_some() && self.features.is_some() {
            return refuse("--labels and --features leave nothing for --nodes to give; drop one");
        }
        let nodes = self.nodes.as_ref().map(|path| (Role::Nodes, path));
        let features = self.features.as_ref().map(|path| (Role::Features, path)).or(nodes);
        let labels = self.labels.as_ref().map(|path| (Role::Labels, path)).or(nodes);
        let is_one_table = features.zip(labels).is_some_and(|(a, b)| is_same_file(a.1, b.1));
        let piped = self.paths().filter(|&path| path == "-").count();
        if piped
            > 1 + usize::from(
                is_one_table && self.nodes.is_none() && graph.is_none_or(|it| it.1 != "-"),
            )
        {
            return refuse("only one file can come from standard input");
        }

        let place = self.paths().next().map(Place::file).unwrap_or_default();
        let own_nodes = self.reading.get(&Role::Nodes).cloned().unwrap_or_default();
        if let Some(graph) = graph {
            let own_nodes = labels.or(features).is_none().then_some(own_nodes);
            formats::read_graph(draft, self.open(graph)?, own_nodes)?;
        }
        let mut features =
            features.filter(|_| !is_one_table).map(|file| self.open(file)).transpose()?;
        let labels_source = labels.map(|file| self.open(file)).transpose()?;
        // One workbook may hold its labels and its features on two sheets.
        if is_one_table && labels_source.as_ref().is_some_and(|it| it.format == Format::Xlsx) {
            features =
                self.features.as_ref().map(|path| self.open((Role::Features, path))).transpose()?;
        }
        let wanted = if is_one_table && features.is_none() { Wanted::Both } else { Wanted::Labels };
        for (source, wanted) in [(features, Wanted::Features), (labels_source, wanted)] {
            source.map_or(Ok(()), |source| formats::read_nodes(draft, source, wanted))?;
        }
        Ok(place)
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a == b || a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
