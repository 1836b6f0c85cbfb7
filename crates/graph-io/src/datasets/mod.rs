//! Public datasets by name.
//!
//! A set is compiled in, or downloaded on first use into the [`Cache`] and checked against the
//! SHA-256 that the manifest gives for each of its files.

mod cache;
mod export;
mod layout;
mod pickled;

use std::sync::LazyLock;

use graph_core::Dataset;
use serde::Deserialize;

use self::layout::Layout;
pub use self::{
    cache::Cache,
    export::{ExportError, export},
};
use crate::{Input, KnowledgeGraph, LoadError, error::Result};

/// One set of the manifest.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// Its name, which is also its folder in the cache.
    pub name: String,
    /// What it is for.
    pub task: Task,
    /// What it holds, in a line.
    pub about: String,
    /// Who made and labelled it.
    pub credit: String,
    /// The terms that its source states.
    pub licence: String,
    layout: Layout,
    /// What is downloaded; nothing, if it is compiled in.
    #[serde(default)]
    pub files: Vec<RemoteFile>,
}

/// What a set is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// Classifying nodes.
    Nodes,
    /// Predicting links.
    Links,
}

/// One file to download.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemoteFile {
    /// Its address, which ends in its name.
    pub url: String,
    /// Its size.
    pub bytes: u64,
    /// Its SHA-256, in hexadecimal.
    pub sha256: String,
}

impl RemoteFile {
    /// Its name in the cache.
    pub fn name(&self) -> &str {
        self.url.rsplit('/').next().unwrap_or_default()
    }
}

impl Entry {
    /// The size of its download.
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }
}

/// Every set.
pub fn list() -> &'static [Entry] {
    #[derive(Deserialize)]
    struct Manifest {
        dataset: Vec<Entry>,
    }
    static MANIFEST: LazyLock<Manifest> = LazyLock::new(|| {
        toml::from_str(include_str!("../../../../datasets/manifest.toml"))
            .expect("a valid manifest")
    });
    &MANIFEST.dataset
}

/// The set called `name`, in any letter case and with or without its hyphens and underscores.
pub fn find(name: &str) -> Result<&'static Entry> {
    let plain = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
    let found = list().iter().find(|entry| plain(&entry.name) == plain(name));
    found.ok_or_else(|| LoadError::UnknownDataset { name: name.to_owned() })
}

/// Whether `name` is a set that loads without the network.
pub fn is_available(name: &str) -> bool {
    find(name).is_ok_and(|entry| Cache::from_env().holds(entry))
}

/// Downloads what the cache lacks of `name`.
pub fn fetch(name: &str) -> Result<()> {
    Cache::from_env().fetch(find(name)?).map(drop)
}

/// The set called `name`, with its first split if it has any. [`Input`] can choose another.
/// Of a knowledge graph, this gives the training triples.
pub fn load(name: &str) -> Result<Dataset> {
    Ok(Input { dataset: Some(name.to_owned()), ..Input::default() }.load()?.dataset)
}

/// The knowledge graph called `name`, with its split.
pub fn load_facts(name: &str) -> Result<KnowledgeGraph> {
    find(name)?.read_facts()
}
