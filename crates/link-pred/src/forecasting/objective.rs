//! Training RE-GCN: each step predicts the facts of one time.

use std::sync::Arc;

use gnn_layers::{Mode, Params, Pass};
use graph_core::Triplet;
use rand::seq::{IndexedRandom, SliceRandom};
use semi_sup::{Objective, Validation};

use super::{Forecaster, Past, Timeline, network::Network};
use crate::{
    Knowledge, Recipe,
    batches::{Asked, share_of, stream},
    negatives::Negatives,
    scoring::Scoring,
};

/// The loss of a [`Forecaster`], judged by the raw MRR of later facts.
pub struct TimeObjective<'a> {
    recipe: &'a Recipe,
    sizes: Knowledge,
    past: Arc<Past>,
    valid: &'a Timeline,
    seed: u64,
    /// All but the first, which has no past.
    targets: Vec<(i64, Vec<Triplet>)>,
    network: Network,
    scoring: Scoring<'a>,
    /// `0, 1, …`.
    entities: Vec<u32>,
}

impl<'a> TimeObjective<'a> {
    /// `knowledge` has the facts of `past`, which has at least two times. Validates on `valid`, if
    /// there is any.
    pub fn new(
        recipe: &'a Recipe,
        knowledge: &Knowledge,
        past: Arc<Past>,
        valid: &'a Timeline,
        seed: u64,
    ) -> Self {
        let (network, decoders, _) = Network::new(recipe, knowledge, &past.described);
        Self {
            recipe,
            sizes: knowledge.with(Vec::new()),
            targets: past.timeline.snapshots().skip(1).collect(),
            past,
            valid,
            seed,
            network,
            scoring: Scoring::new(recipe, decoders, Negatives::new(knowledge, recipe, seed), seed),
            entities: (0..knowledge.entities() as u32).collect(),
        }
    }

    /// The time that `step` predicts, and the facts that it is asked.
    pub fn asked(&self, step: u64) -> (i64, Vec<Triplet>) {
        let (count, mut order) = (self.targets.len() as u64, Vec::from_iter(&self.targets));
        order.shuffle(&mut stream(self.seed, 1, (step - 1) / count));
        let (time, facts) = order[((step - 1) % count) as usize];
        (
            *time,
            facts
                .sample(&mut stream(self.seed, 2, step), self.recipe.batch_size)
                .copied()
                .collect(),
        )
    }
}

impl Objective for TimeObjective<'_> {
    fn gradient(&mut self, params: &Params, step: u64, grads: &mut Params) -> f32 {
        let ((time, facts), buffers) = (self.asked(step), self.scoring.buffers.clone());
        let mode = Mode::Train { seed: self.seed, step };
        let pass = Pass { params, blocks: &[], nodes: &self.entities, buffers: &buffers, mode };
        let unrolled = self.network.forward(
            pass,
            &self.sizes,
            self.past.timeline.before(time, self.recipe.history),
        );
        let asked = Asked::about(&self.sizes.with(facts));
        let pulls =
            self.scoring.run((params, step), (unrolled.vectors(), None), (&asked, None), grads);

        let [mut d_t, mut d_z] = unrolled.vectors().map(|it| buffers.zeros(it.nrows(), it.ncols()));
        pulls.add_to_entities(d_t.view_mut());
        pulls.add_to_relations(d_z.view_mut());
        pulls.loss + self.network.backward(pass, unrolled, [d_t, d_z], grads)
    }

    fn steps_per_epoch(&self) -> u64 {
        share_of(self.targets.len(), self.recipe) as u64
    }

    fn validate(&mut self, params: &Params) -> Option<Validation> {
        self.valid.span()?;
        let model = Forecaster::new(self.recipe, params.flat(), &self.sizes, self.past.clone())?;
        Some(Validation { score: model.raw_mrr(self.valid).unwrap_or(0.0), loss: 0.0 })
    }
}
