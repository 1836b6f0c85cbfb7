//! A graph as sampling reads it: a few rows at a time, from memory, from a file or from another process.

mod draw;
mod group;
mod requests;

use std::{
    borrow::Cow,
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

pub(crate) use self::draw::Heard;
pub use self::{
    draw::{Draw, Weighing},
    group::{Alone, Group},
};
use crate::{Adjacency, CsrView, Features, Graph, Loops, Normalization};

/// Values that need not be in memory.
pub trait Array<T>: Send + Sync {
    /// Fills `into` with the values from `at` on.
    fn read(&self, at: usize, into: &mut [T]);

    /// All of them, if they can be borrowed.
    fn borrow_all(&self) -> Option<&[T]>;
}

impl<T: Copy + Send + Sync> Array<T> for Cow<'_, [T]> {
    fn read(&self, at: usize, into: &mut [T]) {
        into.copy_from_slice(&self[at..at + into.len()]);
    }

    fn borrow_all(&self) -> Option<&[T]> {
        Some(self)
    }
}

/// Sparse rows, like those of a [`Csr`](crate::Csr).
pub struct Lists<'a> {
    /// Where each row starts, and where the last one ends.
    pub offsets: Cow<'a, [u32]>,
    /// The column of each entry.
    pub ids: Box<dyn Array<u32> + 'a>,
    /// Its value, unless all are 1.
    pub values: Option<Box<dyn Array<f32> + 'a>>,
    /// Its relation, if edges are typed.
    pub relations: Option<Box<dyn Array<u32> + 'a>>,
}

/// The features of a [`Shard`].
pub enum Values<'a> {
    /// There are none.
    Absent,
    /// Row after row.
    Dense(Box<dyn Array<f32> + 'a>),
    /// Only those other than zero.
    Sparse(Lists<'a>),
}

/// The rows of some consecutive nodes. Their neighbours go by their numbers in the whole graph.
pub struct Shard<'a> {
    /// The nodes.
    pub nodes: Range<u32>,
    /// The rows of a [`Graph`], each ascending.
    pub edges: Option<Lists<'a>>,
    /// The rows of an [`Adjacency`].
    pub weighed: Option<Lists<'a>>,
    /// The features.
    pub features: Values<'a>,
}

/// What [`Weighing`] needs of the whole graph.
#[derive(Clone, Debug, Default)]
pub struct Degrees {
    /// The weight of an added loop, as in [`Loops::Typical`].
    pub loop_weight: f32,
    /// For each node, one over the root of its degree with that loop.
    pub factors: Vec<f32>,
}

/// The shards of this process, and the [`Group`] that has the others.
///
/// In a group, every process must make the same requests in the same order, though each for its own
/// nodes. Nodes are always asked for in ascending order.
pub struct Shards<'a> {
    own: Vec<Shard<'a>>,
    /// The first node of each process, and the number of nodes.
    bounds: Vec<u32>,
    /// Features of the right kind and width.
    kind: Features,
    degrees: Degrees,
    group: &'a dyn Group,
    received: AtomicU64,
    /// The dense rows that were last sent, kept for its memory.
    outbox: Mutex<Vec<f32>>,
}

fn borrowed<'a, T: Copy + Send + Sync>(values: &'a [T]) -> Box<dyn Array<T> + 'a> {
    Box::new(Cow::Borrowed(values))
}

impl<'a> Lists<'a> {
    fn new<T: Copy + Default>(
        rows: CsrView<'a, T>,
        values: Option<&'a [f32]>,
        relations: Option<&'a [u32]>,
    ) -> Self {
        let (values, relations) = (values.map(borrowed), relations.map(borrowed));
        Self { offsets: rows.offsets().into(), ids: borrowed(rows.columns()), values, relations }
    }

    fn span(&self, row: u32) -> Range<usize> {
        self.offsets[row as usize] as usize..self.offsets[row as usize + 1] as usize
    }
}

impl<'a> Shard<'a> {
    /// A whole graph in memory, with the edges that are given.
    pub fn whole(
        graph: Option<&'a Graph>,
        weighed: Option<&'a Adjacency>,
        features: &'a Features,
    ) -> Self {
        Self {
            nodes: 0..features.node_count() as u32,
            edges: graph.map(|it| Lists::new(it.lists(), it.weights(), None)),
            weighed: weighed
                .map(|it| Lists::new(it.matrix(), Some(it.matrix().values()), it.relations())),
            features: match features {
                Features::Absent { .. } => Values::Absent,
                Features::Dense(x) => {
                    let values =
                        x.as_slice().map_or_else(|| x.iter().copied().collect(), Cow::Borrowed);
                    Values::Dense(Box::new(values))
                }
                Features::Sparse(x) => {
                    Values::Sparse(Lists::new(x.view(), Some(x.view().values()), None))
                }
            },
        }
    }
}

impl Degrees {
    /// Those of `graph`.
    pub fn of(graph: &Graph) -> Self {
        let loop_weight = graph.median_weight();
        let factors = graph.factors(Normalization::Symmetric, (Loops::Typical, loop_weight));
        Self { loop_weight, factors: factors.into_iter().map(|it| it as f32).collect() }
    }
}

impl<'a> Shards<'a> {
    /// `own` are consecutive, and cover the nodes that `bounds` gives this process. `kind` has the
    /// width and the storage of the features.
    pub fn new(
        own: Vec<Shard<'a>>,
        bounds: Vec<u32>,
        kind: Features,
        degrees: Degrees,
        group: &'a dyn Group,
    ) -> Self {
        Self {
            own,
            bounds,
            kind,
            degrees,
            group,
            received: AtomicU64::new(0),
            outbox: Mutex::default(),
        }
    }

    /// Those of [`Shard::whole`].
    pub fn in_memory(
        graph: Option<&'a Graph>,
        weighed: Option<&'a Adjacency>,
        features: &'a Features,
    ) -> Self {
        let shard = Shard::whole(graph, weighed, features);
        let (bounds, degrees) =
            (vec![0, shard.nodes.end], graph.map(Degrees::of).unwrap_or_default());
        Self::new(vec![shard], bounds, features.without_rows(), degrees, &Alone)
    }

    /// The number of nodes in all.
    pub fn node_count(&self) -> usize {
        self.bounds[self.bounds.len() - 1] as usize
    }

    /// The nodes of this process.
    pub fn own(&self) -> Range<u32> {
        self.bounds[self.group.rank()]..self.bounds[self.group.rank() + 1]
    }

    /// As from [`Features::without_rows`].
    pub fn feature_kind(&self) -> &Features {
        &self.kind
    }

    /// The processes.
    pub fn group(&self) -> &'a dyn Group {
        self.group
    }

    /// The bytes of rows and requests that other processes have sent this one so far.
    pub fn bytes_received(&self) -> u64 {
        self.received.load(Ordering::Relaxed)
    }

    /// The number of edges into one of its own nodes.
    pub fn degree(&self, node: u32, weighing: Weighing) -> usize {
        let shard = self.shard_of(node);
        shard.lists(weighing).span(node - shard.nodes.start).len()
    }

    fn shard_of(&self, node: u32) -> &Shard<'a> {
        &self.own[self.own.partition_point(|shard| shard.nodes.end <= node)]
    }
}
