//! Copies of a dataset with something left out, to see what a model does without it.

use crate::{Dataset, Features, Graph, Triplet, Triplets};

impl Dataset {
    /// The same nodes with only the edges for whose ends `keep` holds. It should not mind which
    /// end comes first.
    pub fn keeping_edges(&self, keep: impl Fn(u32, u32) -> bool + Copy) -> Self {
        let (graph, triplets) =
            self.relinked(self.names.len(), |a, b| keep(a, b).then_some((a, b)));
        self.with_parts(graph, triplets, self.features.clone())
    }

    /// The same with a zero for each feature whose node and column fail `keep`.
    pub fn keeping_features(&self, keep: impl Fn(u32, u32) -> bool + Copy) -> Self {
        let row = |node| self.features.row(node).filter(move |&(column, _)| keep(node, column));
        let features = self.features.like((0..self.names.len() as u32).map(row));
        self.with_parts(self.graph.clone(), self.triplets.clone(), features)
    }

    /// Only `nodes`, which are numbered in that order, and the edges among them. It has no split.
    pub fn among(&self, nodes: &[u32]) -> Self {
        let mut new_id = vec![None; self.names.len()];
        (0..).zip(nodes).for_each(|(id, &node)| new_id[node as usize] = Some(id));
        let (graph, triplets) =
            self.relinked(nodes.len(), |a, b| new_id[a as usize].zip(new_id[b as usize]));
        Self {
            names: nodes.iter().map(|&node| self.names.name(node)).collect(),
            graph,
            triplets,
            features: self.features.like(nodes.iter().map(|&node| self.features.row(node))),
            scaling: self.scaling,
            scaler: self.scaler.clone(),
            labels: self.labels.like(nodes.iter().map(|&node| self.labels.of(node).to_vec())),
            split: None,
        }
    }

    fn with_parts(&self, graph: Graph, triplets: Option<Triplets>, features: Features) -> Self {
        let (names, labels) = (self.names.clone(), self.labels.clone());
        let (scaler, split) = (self.scaler.clone(), self.split.clone());
        Self { names, graph, triplets, features, scaling: self.scaling, scaler, labels, split }
    }

    /// The edges on `nodes` nodes, with the ends that `moved` gives them.
    fn relinked(
        &self,
        nodes: usize,
        moved: impl Fn(u32, u32) -> Option<(u32, u32)>,
    ) -> (Graph, Option<Triplets>) {
        let edges = self.graph.edges().filter_map(|(a, b, w)| moved(a, b).map(|(a, b)| (a, b, w)));
        let graph = self.graph.like(nodes, &edges.collect::<Vec<_>>());
        let triplets = self.triplets.as_ref().map(|typed| {
            let facts = typed.facts().iter().filter_map(|&fact| {
                moved(fact.head, fact.tail).map(|(head, tail)| Triplet { head, tail, ..fact })
            });
            Triplets::new(nodes, typed.relations().clone(), facts.collect())
        });
        let checked = "a part of edges that were checked";
        (graph.expect(checked), triplets.transpose().expect(checked))
    }
}
