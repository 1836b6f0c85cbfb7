//! How far a query spreads, which sets RED-GNN's cost.

use graph_core::Reach;
use rand::seq::IndexedRandom;

use crate::{Knowledge, Known, batches::stream};

const SAMPLE: usize = 24;

/// The mean rows within each number of hops, and the edges that lead to them.
pub(crate) struct Extent([[f64; 2]; Extent::HOPS + 1]);

impl Extent {
    /// The most that is measured.
    pub(crate) const HOPS: usize = 5;

    pub(crate) fn of(knowledge: &Knowledge) -> Self {
        let (known, mut reach, mut means) =
            (Known::new(knowledge, &[]), Reach::default(), [[0.0; 2]; Self::HOPS + 1]);
        let sample = knowledge.facts().sample(&mut stream(0, 8, 0), SAMPLE);
        let share = (sample.len() as f64).recip();
        for (at, fact) in sample.enumerate() {
            let start = ([fact.head, fact.tail][at % 2], 0);
            reach.spread(known.edges(), [start].into_iter(), Self::HOPS, |_, _| true);
            for ([rows, edges], sizes) in means[1..].iter_mut().zip(reach.sizes().windows(2)) {
                *rows += share * sizes[1] as f64;
                *edges += share * reach.targets(reach.fans(0..sizes[0])).len() as f64;
            }
        }
        Self(means)
    }

    pub(crate) fn rows(&self, hops: usize) -> f64 {
        self.0[hops][0]
    }

    /// What the last of so many hops multiplies the rows by.
    pub(crate) fn growth(&self, hops: usize) -> f64 {
        self.rows(hops) / self.rows(hops - 1)
    }

    /// Roughly the arithmetic of training on one query. Answering it takes a third.
    pub(crate) fn work(&self, layers: usize, width: usize) -> f64 {
        let of_layer = |[rows, edges]: [f64; 2]| {
            width as f64 * (rows * (30.0 * width as f64 + 500.0) + 40.0 * edges)
        };
        (1..=layers).map(|layer| of_layer(self.0[layer.min(Self::HOPS)])).sum()
    }
}
