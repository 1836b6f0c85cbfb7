//! Generated graphs with planted classes.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use graph_core::{Dataset, Features, Graph, Labels, Names, Scaling, Triplet, Triplets};
use ndarray::Array2;
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal, weighted::WeightedAliasIndex};
use rayon::slice::ParallelSliceMut;
use serde::{Deserialize, Serialize};

/// A degree-corrected block model with Gaussian features. Every node is labelled.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Planted {
    pub nodes: usize,
    /// Distinct undirected edges, none of them a loop.
    pub edges: usize,
    pub classes: usize,
    /// The share of edges drawn inside a class; the rest join any two nodes.
    pub inside: f64,
    /// The `k`-th busiest node has an expected degree proportional to `k^-skew`.
    pub skew: f64,
    pub features: usize,
    /// The typical length of a class's centre, in standard deviations of the noise around it.
    pub signal: f32,
    /// If set, each edge gets one of this many types, at random.
    pub relations: Option<u32>,
}

impl Planted {
    pub fn generate(&self, seed: u64) -> Result<Dataset> {
        let class_size = self.nodes.checked_div(self.classes).unwrap_or(0);
        ensure!(
            0 < class_size && self.edges <= self.nodes * (class_size - 1) / 4,
            "{} edges among {} nodes in {} classes are too dense to draw",
            self.edges,
            self.nodes,
            self.classes
        );
        ensure!(self.relations != Some(0), "a typed graph needs at least one relation");
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);

        // Ranks by degree are dealt to the classes in turn; ids say nothing of either.
        let mut node_of_rank: Vec<u32> = (0..self.nodes as u32).collect();
        node_of_rank.shuffle(rng);
        let mut class_of = vec![0; self.nodes];
        for (rank, &node) in node_of_rank.iter().enumerate() {
            class_of[node as usize] = rank % self.classes;
        }
        let ranks = self.draw_edges(rng)?;
        let edges =
            ranks.iter().map(|&(a, b)| (node_of_rank[a as usize], node_of_rank[b as usize]));

        let graph = Graph::undirected(self.nodes, edges.clone())?;
        let features = Features::Dense(self.draw_features(&class_of, rng));
        let classes = class_of.iter().map(|&class| Some(class as u32));
        let labels = Labels::single(Names::numbered(self.classes), classes);
        let mut dataset = Dataset::new(Names::numbered(self.nodes), graph, features, labels);
        dataset.scaling = Scaling::None;
        if let Some(count) = self.relations {
            let fact = |(head, tail)| Triplet { head, relation: rng.random_range(0..count), tail };
            let (names, facts) = (Names::numbered(count as usize), edges.map(fact).collect());
            dataset.triplets = Some(Triplets::new(self.nodes, names, facts)?);
        }
        Ok(dataset)
    }

    /// Edges between ranks, in ascending order.
    fn draw_edges(&self, rng: &mut ChaCha8Rng) -> Result<Vec<(u32, u32)>> {
        let weights = (1..=self.nodes).map(|rank| (rank as f64).powf(-self.skew));
        let any = WeightedAliasIndex::new(weights.clone().collect())?;
        let of_class = (0..self.classes)
            .map(|class| weights.clone().skip(class).step_by(self.classes).collect())
            .map(WeightedAliasIndex::new)
            .collect::<Result<Vec<_>, _>>()?;

        let mut edges = HashSet::with_capacity(self.edges);
        while edges.len() < self.edges {
            // Only the ends are redrawn, or repeats among hubs would lower the share inside.
            let inside = rng.random::<f64>() < self.inside;
            loop {
                let a = any.sample(rng);
                let class = a % self.classes;
                let b = match inside {
                    true => of_class[class].sample(rng) * self.classes + class,
                    false => any.sample(rng),
                };
                if a != b && edges.insert((a.min(b) as u32, a.max(b) as u32)) {
                    break;
                }
            }
        }
        let mut edges = Vec::from_iter(edges);
        edges.par_sort_unstable();
        Ok(edges)
    }

    fn draw_features(&self, class_of: &[usize], rng: &mut ChaCha8Rng) -> Array2<f32> {
        let mut normal = || rng.sample::<f32, _>(StandardNormal);
        let scale = self.signal / (self.features as f32).sqrt();
        let centres = Array2::from_shape_simple_fn((self.classes, self.features), &mut normal);
        Array2::from_shape_fn((self.nodes, self.features), |(node, column)| {
            scale * centres[[class_of[node], column]] + normal()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SMALL: Planted = Planted {
        nodes: 2000,
        edges: 10_000,
        classes: 10,
        inside: 0.65,
        skew: 0.6,
        features: 4,
        signal: 1.0,
        relations: Some(3),
    };

    #[test]
    fn a_graph_has_the_edges_that_were_asked_for() {
        let Dataset { graph, labels, triplets, .. } = SMALL.generate(0).unwrap();
        assert_eq!((graph.edge_count(), graph.loop_count()), (10_000, 0));
        assert_eq!(triplets.unwrap().facts().len(), 10_000);

        // A tenth of the edges drawn anywhere fall inside a class too: 0.65 + 0.035.
        let inside = graph.edges().filter(|&(a, b, _)| labels.of(a) == labels.of(b)).count();
        assert!((6600..7100).contains(&inside), "{inside} edges inside a class");
        let busiest = (0..2000).map(|node| graph.neighbors(node).len()).max().unwrap();
        assert!(busiest > 150, "the mean degree is 10 and the largest only {busiest}");
    }

    #[test]
    fn the_seed_fixes_the_graph() {
        let parts = |seed| SMALL.generate(seed).map(|data| (data.graph, data.features)).unwrap();
        assert_eq!(parts(1), parts(1));
        assert_ne!(parts(1), parts(2));
    }

    #[test]
    fn more_edges_than_fit_are_refused() {
        let error = Planted { nodes: 20, ..SMALL }.generate(0).unwrap_err();
        let message = "10000 edges among 20 nodes in 10 classes are too dense to draw";
        assert_eq!(error.to_string(), message);
    }
}
