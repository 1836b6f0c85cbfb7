//! Files to read, and what was read of them as text.

use std::{
    error::Error,
    io::{Cursor, Write},
    path::PathBuf,
};

use graph_core::{Dataset, Features};
use graph_io::{Input, LoadError, Loaded, ReadOptions, Role};
use tempfile::TempDir;

/// An input whose files live as long as it does.
pub struct Files {
    pub input: Input,
    pub folder: TempDir,
}

impl Files {
    pub fn new() -> Self {
        Self { input: Input::default(), folder: tempfile::tempdir().unwrap() }
    }

    pub fn edges(content: impl AsRef<[u8]>) -> Self {
        Self::new().with(Role::Edges, content)
    }

    pub fn with(self, role: Role, content: impl AsRef<[u8]>) -> Self {
        self.with_named(role, &role.to_string(), content)
    }

    pub fn with_named(mut self, role: Role, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = Some(self.write(name, content));
        match role {
            Role::Edges => self.input.edges = path,
            Role::Triples => self.input.triples = path,
            Role::Nodes => self.input.nodes = path,
            Role::Labels => self.input.labels = path,
            Role::Features => self.input.features = path,
            Role::Queries => unreachable!("queries are no part of an input"),
        }
        self
    }

    pub fn set(mut self, role: Role, change: impl FnOnce(&mut ReadOptions)) -> Self {
        change(self.input.options_mut(role));
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn load(&self) -> Loaded {
        self.input.load().map_err(|error| self.message(&error)).unwrap()
    }

    #[track_caller]
    pub fn dataset(&self) -> Dataset {
        self.load().dataset
    }

    #[track_caller]
    pub fn notes(&self) -> String {
        self.without_folder(&self.load().notes.join("\n"))
    }

    /// The message that the user sees.
    #[track_caller]
    pub fn error(&self) -> String {
        self.message(&self.input.load().map(|loaded| loaded.notes).unwrap_err())
    }

    /// The edges as `a-b` or `a-b:weight`, sorted.
    #[track_caller]
    pub fn edge_list(&self) -> String {
        let Dataset { names, graph, .. } = self.dataset();
        let edges = graph.edges().map(|(from, to, weight)| {
            let mut ends = [names.name(from), names.name(to)];
            if !self.input.directed {
                ends.sort_unstable();
            }
            ends.join("-") + &if graph.is_weighted() { format!(":{weight}") } else { String::new() }
        });
        sorted(edges)
    }

    /// The triples as `head>relation>tail`, sorted.
    #[track_caller]
    pub fn fact_list(&self) -> String {
        let Dataset { names, triplets, .. } = self.dataset();
        let typed = triplets.unwrap();
        sorted(typed.facts().iter().map(|fact| {
            [names.name(fact.head), typed.relations().name(fact.relation), names.name(fact.tail)]
                .join(">")
        }))
    }

    /// The labels as `node=class`, sorted.
    #[track_caller]
    pub fn label_list(&self) -> String {
        let Dataset { names, labels, .. } = self.dataset();
        let of_node = |(node, name)| {
            let classes = labels.of(node).iter().map(|&class| labels.classes().name(class));
            classes.map(move |class| format!("{name}={class}"))
        };
        sorted((0..).zip(names.iter()).flat_map(of_node))
    }

    /// The rows of features, in order of node.
    #[track_caller]
    pub fn feature_rows(&self) -> Vec<Vec<f32>> {
        let dense = match self.dataset().features {
            Features::Dense(values) => values,
            Features::Sparse(values) => values.view().to_dense(),
            Features::Absent { .. } => return Vec::new(),
        };
        dense.rows().into_iter().map(|row| row.to_vec()).collect()
    }

    fn message(&self, error: &LoadError) -> String {
        let cause = error.source().map(|cause| format!(": {cause}"));
        self.without_folder(&format!("{error}{}", cause.unwrap_or_default()))
    }

    fn without_folder(&self, text: &str) -> String {
        text.replace(&format!("{}{}", self.folder.path().display(), std::path::MAIN_SEPARATOR), "")
    }
}

fn sorted(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<String> = items.collect();
    items.sort();
    items.join(" ")
}

#[track_caller]
pub fn assert_says(message: &str, part: &str) {
    assert!(message.contains(part), "{part:?} is not in:\n{message}");
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(files: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A `.npy` file with `data` after its header.
pub fn npy(dtype: &str, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape}), }}\n");
    let length = (header.len() as u16).to_le_bytes();
    b"\x93NUMPY\x01\x00"
        .iter()
        .chain(&length)
        .chain(header.as_bytes())
        .copied()
        .chain(data)
        .collect()
}

pub fn integers(shape: &str, values: &[i64]) -> Vec<u8> {
    npy("<i8", shape, values.iter().flat_map(|value| value.to_le_bytes()))
}

pub fn reals(shape: &str, values: &[f32]) -> Vec<u8> {
    npy("<f4", shape, values.iter().flat_map(|value| value.to_le_bytes()))
}
