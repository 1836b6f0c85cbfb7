//! Where a large graph is read from, and how the memory is shared out.

use std::io;

use graph_core::{Array, Dataset, Group, Labels, Shards};
use graph_io::{Container, Faults, Loaded, ScratchFile, Store};
use semi_sup::{Approach, FitError, Large, Method, Recipe, Sizes, Spill, Table, memory};

use crate::JobError;

/// From so many edges on, `auto` and a sampled recipe leave the graph where it is, whatever the memory.
const MANY_ARCS: usize = 20_000_000;

/// A graph, in memory or in a store. Its features are scaled.
#[derive(Debug)]
pub struct Source {
    /// With a store, this has neither edges nor features.
    pub loaded: Loaded,
    store: Option<Store>,
}

/// Whether `approach` must be trained in samples, and labelled a few nodes at a time, to keep within
/// the [limit](memory::limit) on all memory.
pub fn needs_samples(sizes: Sizes, approach: &Approach) -> bool {
    let is_too_large =
        |recipe: &Recipe| sizes.of_job().saturating_add(sizes.to_fit(recipe, 0)) > memory::limit();
    match approach {
        _ if sizes.features == 0 => false,
        Approach::Fixed(recipe) if !recipe.can_sample() || !recipe.features => false,
        Approach::Fixed(recipe) => {
            is_too_large(recipe) || recipe.is_sampled() && sizes.arcs >= MANY_ARCS
        }
        Approach::Auto(_) => {
            sizes.arcs >= MANY_ARCS
                || is_too_large(&Recipe { hidden: 64, ..Recipe::of(Method::Gcn) })
        }
    }
}

impl Source {
    /// Reads only its names and labels.
    pub fn of_store(store: Store) -> Result<Self, JobError> {
        Ok(Self { loaded: store.outline()?, store: Some(store) })
    }

    /// Scales its features, unless they are scaled.
    pub fn of_loaded(mut loaded: Loaded) -> Self {
        loaded.dataset.scale_features();
        Self { loaded, store: None }
    }

    /// Those of a store, without reading it.
    pub fn sizes_of_store(store: &Store) -> Sizes {
        let contents = store.contents();
        let (nodes, is_sparse) = (contents.nodes(), contents.stored_values.is_some());
        let features = contents.stored_values.map_or(4 * nodes * contents.width, |count| 8 * count);
        Sizes { nodes, arcs: contents.arcs, features, is_sparse, classes: contents.classes }
    }

    pub(super) fn dataset(&self) -> &Dataset {
        &self.loaded.dataset
    }

    pub(super) fn dataset_mut(&mut self) -> &mut Dataset {
        &mut self.loaded.dataset
    }

    pub(super) fn into_dataset(self) -> Dataset {
        self.loaded.dataset
    }

    /// The names of the relations, if edges are typed.
    pub(super) fn relations(&self) -> Option<Vec<String>> {
        match &self.store {
            Some(store) => store.contents().relations.clone(),
            None => self
                .dataset()
                .triplets
                .as_ref()
                .map(|it| it.relations().iter().map(str::to_owned).collect()),
        }
    }

    /// Of a store, all of it. Otherwise its sizes, labels and split, since a copy would not fit.
    pub(super) fn checksum(&self) -> u32 {
        let Dataset { labels, split, .. } = self.dataset();
        let mut all =
            Container::new("source", &(self.store.as_ref().map(Store::checksum), self.sizes()));
        all.put(
            "labels",
            &Vec::from_iter(
                labels
                    .labelled()
                    .into_iter()
                    .flat_map(|node| labels.of(node).iter().copied().chain([node])),
            ),
        );
        all.put("valid", split.as_ref().map_or(&[][..], |it| &it.valid));
        all.checksum()
    }

    pub(super) fn check(&self) -> Result<(), JobError> {
        Ok(self.store.iter().try_for_each(Store::check)?)
    }

    fn sizes(&self) -> Sizes {
        self.store.as_ref().map_or_else(|| Sizes::of_dataset(self.dataset()), Self::sizes_of_store)
    }

    /// Calls `work` with the graph. A store is mapped if that leaves half of the memory, and a
    /// layer's outputs stay in memory if they take a fifth of what is left.
    pub(super) fn open<T>(
        &self,
        labels: &Labels,
        group: &dyn Group,
        work: impl FnOnce(Large, &dyn Spill) -> Result<T, JobError>,
    ) -> Result<T, JobError> {
        let (sizes, Dataset { graph, triplets, features, .. }) = (self.sizes(), self.dataset());
        let resident = if self.store.is_some() { sizes.of_nodes() } else { sizes.in_memory() };
        let free = memory::limit()
            .checked_sub(resident)
            .ok_or(FitError::TooLarge { bytes: resident, limit: memory::limit() })?;
        let mapped = self
            .store
            .as_ref()
            .map(|store| store.own_bytes(group))
            .filter(|&bytes| bytes <= free / 2);
        let (free, typed) =
            (least(free - mapped.unwrap_or(0), group), triplets.as_ref().map(|it| it.adjacency()));
        let shards = match &self.store {
            Some(store) => store.shards(group, mapped.is_some())?,
            None => Shards::in_memory(Some(graph), typed.as_ref(), features),
        };
        let (relations, spill) = (
            self.relations().map(|names| names.len()),
            Overflow { most: free / 5, faults: Faults::default() },
        );
        let result =
            work(Large { shards: &shards, labels, relations, sizes, memory: free / 5 * 3 }, &spill);
        self.check()?;
        spill.faults.check().map_err(no_room)?;
        result
    }
}

/// The least `bytes` of any process, in whole megabytes if there are several, so that all cut their
/// work alike.
fn least(bytes: usize, group: &dyn Group) -> usize {
    let mut each = vec![0.0; group.size()];
    each[group.rank()] = (bytes >> 20).min(1 << 24) as f32;
    group.sum(&mut each);
    if group.size() == 1 {
        bytes
    } else {
        (each.into_iter().fold(f32::MAX, f32::min) as usize) << 20
    }
}

pub(super) fn no_room(error: io::Error) -> JobError {
    let folder = std::env::temp_dir();
    JobError::Mismatch(format!(
        "cannot keep a layer's outputs in {} ({error}); set TMPDIR to a folder with more room",
        folder.display()
    ))
}

/// Keeps a table of over `most` bytes in a temporary file.
struct Overflow {
    most: usize,
    faults: Faults,
}

struct OnDisk(ScratchFile);

impl Spill for Overflow {
    fn table(&self, len: usize) -> io::Result<Box<dyn Table>> {
        if 4 * len <= self.most {
            ().table(len)
        } else {
            Ok(Box::new(OnDisk(ScratchFile::new(&self.faults)?)))
        }
    }
}

impl Table for OnDisk {
    fn push(&mut self, rows: &[f32]) -> io::Result<()> {
        self.0.push(rows)
    }

    fn finish(self: Box<Self>) -> io::Result<Box<dyn Array<f32>>> {
        Ok(self.0.finish())
    }
}
