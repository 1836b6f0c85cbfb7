//! How the files of each set make a dataset.

use std::{
    io::{self, Cursor, Read},
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{Cache, Entry, pickled};
use crate::{
    Facts, Input, KnowledgeGraph, LoadError, Place, ReadOptions, Role, Vocabulary,
    draft::Draft,
    error::Result,
    formats::{self, communities, openke},
    nodes::{LabelRows, Part, Wanted},
    source::Source,
    table::{Row, Table},
};

const KINSHIP: [&str; 3] = [
    include_str!("../../../../datasets/kinship/train.txt"),
    include_str!("../../../../datasets/kinship/valid.txt"),
    include_str!("../../../../datasets/kinship/test.txt"),
];

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Layout {
    Karate,
    Kinship,
    Luxun,
    /// Files that a user could pass by path.
    Files {
        edges: String,
        nodes: Option<String>,
        labels: Option<String>,
        features: Option<String>,
        label_column: Option<String>,
    },
    Planetoid,
    Airport,
    /// A graph, then the tables of training and test labels.
    Rdf,
    /// A graph, then its communities, of which the largest are the classes.
    Communities {
        classes: usize,
    },
    /// The training, validation and test triples, or one archive of the three.
    Triples,
    /// The same as ids, each with a time step.
    TimedIds,
}

impl Entry {
    /// Reads the set into `draft`, downloading it if need be, and returns its place.
    pub(crate) fn read(&self, draft: &mut Draft) -> Result<Place> {
        let folder = Cache::from_env().fetch(self)?;
        let paths = self.paths(&folder);
        let open = |at: usize, role| Source::open(&paths[at], role, &ReadOptions::default());
        match &self.layout {
            Layout::Karate => {
                let edges = include_str!("../../../../datasets/karate/edges.csv");
                formats::read_graph(draft, self.compiled_in(edges, Role::Edges)?, None)?;
                draft.number_nodes(draft.names.len(), &Place::file("karate"))?;
                let labels = include_str!("../../../../datasets/karate/labels.csv");
                formats::read_nodes(
                    draft,
                    self.compiled_in(labels, Role::Labels)?,
                    Wanted::Labels,
                )?;
            }
            Layout::Luxun => {
                let triples = include_str!("../../../../datasets/luxun/triples.csv");
                formats::read_graph(draft, self.compiled_in(triples, Role::Triples)?, None)?;
            }
            Layout::Files { edges, nodes, labels, features, label_column } => {
                let [nodes, labels, features] =
                    [nodes, labels, features].map(|it| Some(folder.join(it.as_ref()?)));
                let mut input = Input {
                    edges: Some(folder.join(edges)),
                    nodes,
                    labels,
                    features,
                    ..Input::default()
                };
                input.options_mut(Role::Labels).columns.label.clone_from(label_column);
                input.read_files(draft)?;
            }
            Layout::Planetoid => {
                pickled::read_planetoid(draft, &folder.join(format!("ind.{}", self.name)))?
            }
            Layout::Airport => pickled::read_airport(draft, &paths[0])?,
            Layout::Rdf => {
                formats::read_graph(draft, open(0, Role::Triples)?, None)?;
                read_label_tables(
                    draft,
                    [(Part::Train, open(1, Role::Labels)?), (Part::Test, open(2, Role::Labels)?)],
                )?;
            }
            Layout::Communities { classes } => {
                formats::read_graph(draft, open(0, Role::Edges)?, None)?;
                communities::read(draft, open(1, Role::Labels)?, Some(*classes))?;
            }
            Layout::Kinship | Layout::Triples | Layout::TimedIds => {
                self.read_part(draft, &paths, Part::Train)?
            }
        }
        draft.notes = vec![format!("{}: {} ({})", self.name, self.about, self.credit)];
        Ok(Place::file(&self.name))
    }

    fn compiled_in(&self, text: &'static str, role: Role) -> Result<Source> {
        Source::new(
            Place::file(&self.name),
            Box::new(text.as_bytes()),
            role,
            &ReadOptions::default(),
        )
    }

    /// Whether it is a knowledge graph with a split, for [`load_facts`](super::load_facts).
    pub fn has_facts(&self) -> bool {
        matches!(self.layout, Layout::Kinship | Layout::Triples | Layout::TimedIds)
    }

    pub(super) fn read_facts(&self) -> Result<KnowledgeGraph> {
        if !self.has_facts() {
            return Err(LoadError::Options(format!("{} has no split of triples", self.name)));
        }
        let paths = self.paths(&Cache::from_env().fetch(self)?);
        let mut vocabulary = Vocabulary::default();
        let [train, valid, test] =
            Part::ALL.map(|part| vocabulary.read_with(|draft| self.read_part(draft, &paths, part)));
        let path = |name: &str| paths.iter().find(|path| path.ends_with(name));
        let described =
            path("e-w-graph.txt").map(|path| openke::read_described(path, &vocabulary.entities));
        let [of_valid, of_test] = ["valid_negatives.txt", "test_negatives.txt"].map(|name| {
            path(name)
                .map_or(Ok(Facts::default()), |path| vocabulary.read(path, &ReadOptions::default()))
        });
        let (negatives, described) =
            ([of_valid?, of_test?], described.transpose()?.unwrap_or_default());
        Ok(KnowledgeGraph {
            vocabulary,
            train: train?,
            valid: valid?,
            test: test?,
            negatives,
            described,
        })
    }

    fn paths(&self, folder: &Path) -> Vec<PathBuf> {
        self.files.iter().map(|file| folder.join(file.name())).collect()
    }

    fn read_part(&self, draft: &mut Draft, paths: &[PathBuf], part: Part) -> Result<()> {
        let options = ReadOptions::default();
        let source = match paths {
            [] => self.compiled_in(KINSHIP[part as usize], Role::Triples)?,
            [archive] => {
                let name = format!("{}.txt", part.name());
                let content = unpack(archive, &name)
                    .map_err(|error| Place::file(archive).unreadable(error))?;
                Source::new(
                    Place::file(archive.join(name)),
                    Box::new(Cursor::new(content)),
                    Role::Triples,
                    &options,
                )?
            }
            _ => Source::open(&paths[part as usize], Role::Triples, &options)?,
        };
        match self.layout {
            Layout::TimedIds => openke::read_timed(draft, source),
            _ => formats::read_graph(draft, source, None),
        }
    }
}

/// The file called `name` in a `.tar.gz`.
fn unpack(archive: &Path, name: &str) -> io::Result<Vec<u8>> {
    let mut archive =
        tar::Archive::new(flate2::read::MultiGzDecoder::new(std::fs::File::open(archive)?));
    for entry in archive.entries()? {
        let mut entry = entry?;
        if entry.path()?.ends_with(name) {
            let mut content = Vec::new();
            return entry.read_to_end(&mut content).map(|_| content);
        }
    }
    Err(io::ErrorKind::NotFound.into())
}

/// Reads tables of an IRI, a serial number and a label.
fn read_label_tables(draft: &mut Draft, sources: [(Part, Source); 2]) -> Result<()> {
    let mut labels =
        LabelRows::new(&sources[0].1.place, &ReadOptions::default(), draft.multi_label);
    for (part, source) in sources {
        let (mut table, mut row) = (Table::open(source, &draft.names)?, Row::default());
        while table.read(&mut row)? {
            let node = draft.names.intern(row.get(0));
            labels.push(node, row.get(2), row.line);
            labels.assign(node, part, row.line);
        }
    }
    draft.labels = Some(labels);
    Ok(())
}
