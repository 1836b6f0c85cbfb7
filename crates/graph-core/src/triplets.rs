//! Typed edges.

use std::sync::Arc;

use crate::{Adjacency, Csr, Direction, Graph, GraphError, Names, mix};

/// One fact: `head` stands in `relation` to `tail`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Triplet {
    pub head: u32,
    pub relation: u32,
    pub tail: u32,
}

impl Triplet {
    /// A key that sorts facts in an order that looks random and is the same on every run.
    pub fn scrambled(self) -> u64 {
        mix(mix(u64::from(self.head) << 32 | u64::from(self.tail)) ^ u64::from(self.relation))
    }
}

/// Distinct facts about entities `0..n`, with named relations.
#[derive(Clone, Debug)]
pub struct Triplets {
    entities: usize,
    relations: Names,
    facts: Vec<Triplet>,
}

impl Triplets {
    /// Sorts the facts and drops repeats.
    ///
    /// # Panics
    /// If a relation has no name.
    pub fn new(
        entities: usize,
        relations: Names,
        mut facts: Vec<Triplet>,
    ) -> Result<Self, GraphError> {
        assert!(facts.iter().all(|f| (f.relation as usize) < relations.len()), "unnamed relation");
        crate::graph::check(entities, facts.iter().map(|fact| (fact.head, fact.tail, 1.0)))?;
        facts.sort_unstable();
        facts.dedup();
        Ok(Self { entities, relations, facts })
    }

    /// The edges of a plain graph as facts of one relation.
    pub fn untyped(graph: &Graph) -> Self {
        let facts = (0..graph.node_count() as u32).flat_map(|tail| {
            graph.neighbors(tail).iter().map(move |&head| Triplet { head, relation: 0, tail })
        });
        let mut facts: Vec<Triplet> = facts.collect();
        facts.sort_unstable();
        Self { entities: graph.node_count(), relations: Names::from_iter(["edge"]), facts }
    }

    /// The number of entities.
    pub fn entity_count(&self) -> usize {
        self.entities
    }

    /// The names of the `R` relations, inverses not counted.
    pub fn relations(&self) -> &Names {
        &self.relations
    }

    /// The facts, in ascending order.
    pub fn facts(&self) -> &[Triplet] {
        &self.facts
    }

    /// Each fact `(h, r, t)` and its inverse `(t, r + R, h)`.
    pub fn with_inverses(&self) -> impl Iterator<Item = Triplet> + Clone {
        let count = self.relations.len() as u32;
        self.facts.iter().flat_map(move |&fact| {
            [fact, Triplet { head: fact.tail, relation: fact.relation + count, tail: fact.head }]
        })
    }

    /// The edges with their types forgotten.
    pub fn to_graph(&self, direction: Direction) -> Graph {
        let edges = self.facts.iter().map(|fact| (fact.head, fact.tail));
        Graph::unweighted(self.entities, edges, direction).expect("checked by the constructor")
    }

    /// The directed graph of one relation, or of the inverse of `relation − R`.
    pub fn graph_of(&self, relation: u32) -> Graph {
        let facts = self.with_inverses().filter(move |fact| fact.relation == relation);
        Graph::unweighted(self.entities, facts.map(|f| (f.head, f.tail)), Direction::Directed)
            .expect("checked by the constructor")
    }

    /// The typed adjacency of all `2R` relations: a tail hears the mean of its heads under each
    /// one. A row's entries are sorted by relation.
    pub fn adjacency(&self) -> Adjacency {
        let mut heard: Vec<[u32; 3]> =
            self.with_inverses().map(|fact| [fact.tail, fact.relation, fact.head]).collect();
        heard.sort_unstable();
        let entries = heard.chunk_by(|a, b| a[..2] == b[..2]).flat_map(|group| {
            group.iter().map(|&[tail, _, head]| (tail, head, (group.len() as f32).recip()))
        });
        Adjacency {
            matrix: Arc::new(Csr::from_entries(self.entities, self.entities, entries)),
            relations: Some(heard.iter().map(|&[_, relation, _]| relation).collect()),
        }
    }
}
