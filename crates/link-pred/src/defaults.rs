//! The default recipe of each family.

use gnn_layers::{Activation, Composition, Rule};

use crate::{Family, Knowledge, Loss, Recipe, reasoning::Extent};

/// The arithmetic that a default recipe may spend where the cost of an epoch is not linear.
const EFFORT: f64 = 6e12;

impl Recipe {
    /// The default recipe of a family, whose sizes follow those of `knowledge`.
    pub fn of(model: Family, knowledge: &Knowledge) -> Self {
        let (entities, facts) = (knowledge.entities(), knowledge.facts().len());
        let table = Self {
            model,
            scorer: model.scorer(),
            hidden: if entities < 200_000 { 384 } else { 128 },
            layers: 1,
            inner: None,
            activation: Activation::Tanh,
            activate_last: false,
            own_rows: false,
            bases: None,
            blocks: None,
            composition: Composition::Product,
            parts: 8,
            fanout: None,
            loss: Loss::Softmax,
            negatives: if entities <= 2_048 { 0 } else { 1_024 },
            popularity: 0.75,
            margin: 6.0,
            temperature: 1.0,
            n3: 0.05,
            relation_weight: 0.25,
            dropout: 0.0,
            input_dropout: 0.0,
            init: 1e-3,
            optimizer: Rule::Adagrad,
            lr: 0.2,
            anneal: true,
            weight_decay: 0.0,
            batch_size: (facts / 40).clamp(64, 1_000),
            epochs: 40,
            // Long enough to reach the annealing, which often ends a plateau.
            patience: 20,
            share: 1.0,
            clip: 0.0,
            history: 3,
            static_weight: 0.7,
            heads: 2,
            context: 16,
            branching: 1,
            typed_tails: true,
            pretrain_epochs: 0,
            freeze: true,
            keep_tables: true,
        };
        let distance = Self {
            hidden: 254,
            n3: 0.0,
            relation_weight: 0.0,
            init: 0.05,
            lr: 0.3,
            ..table.clone()
        };
        let encoder = Self {
            hidden: 128,
            n3: 0.0,
            relation_weight: 0.0,
            init: 0.1,
            dropout: 0.2,
            optimizer: Rule::Adam,
            lr: 0.01,
            batch_size: (facts / 32).max(64),
            ..table.clone()
        };
        let plain = Self {
            layers: 2,
            hidden: 32,
            inner: Some(64),
            activation: Activation::Relu,
            loss: Loss::Adversarial,
            negatives: 64,
            popularity: 0.0,
            margin: 2.0,
            temperature: 0.0,
            dropout: 0.0,
            parts: 4,
            batch_size: facts.div_ceil(4).clamp(1, 50_000),
            epochs: 100,
            patience: 30,
            ..encoder.clone()
        };
        match model {
            Family::Complex | Family::Distmult => table,
            Family::Transe | Family::Rotate => distance,
            Family::Rgcn => {
                Self { hidden: 96, bases: (knowledge.relations() > 16).then_some(32), ..encoder }
            }
            Family::Compgcn => Self {
                activate_last: true,
                dropout: 0.15,
                input_dropout: 0.2,
                lr: 0.005,
                weight_decay: (10.0 / facts as f32).min(1e-3),
                ..encoder
            },
            Family::Gcn | Family::Hgcn => plain,
            Family::Redgnn => Self::of_paths(encoder, knowledge),
            Family::Regcn => Self {
                layers: 2,
                negatives: if entities <= 8_192 { 0 } else { 2_048 },
                relation_weight: 0.4,
                input_dropout: 0.2,
                lr: 0.002,
                weight_decay: 1e-5,
                clip: 1.0,
                batch_size: 2_000,
                epochs: (100_000 / facts.max(1)).clamp(10, 40),
                ..encoder
            },
            Family::Kgtransformer => Self {
                hidden: 32,
                layers: 2,
                negatives: 2,
                dropout: 0.1,
                lr: 0.002,
                batch_size: (entities / 128).clamp(32, 512),
                epochs: 10,
                pretrain_epochs: 5,
                ..encoder
            }
            .within(5.0 * EFFORT, knowledge),
        }
    }

    /// It goes deeper while that is cheap and still reaches many more entities.
    fn of_paths(base: Self, knowledge: &Knowledge) -> Self {
        let (extent, hidden) = (Extent::of(knowledge), 48);
        let is_worthwhile = |layers: &usize| {
            extent.work(*layers, hidden) < 4e8 && (*layers == 3 || extent.growth(*layers) > 2.0)
        };
        let layers = (3..=Extent::HOPS).take_while(is_worthwhile).last().unwrap_or(2);
        let facts = knowledge.facts().len();
        let recipe = Self {
            hidden,
            layers,
            activation: Activation::Relu,
            negatives: if extent.rows(layers) > 1_000.0 { knowledge.entities() / 8 } else { 0 },
            parts: 16,
            dropout: 0.05,
            lr: 0.005,
            weight_decay: 1e-5,
            batch_size: 16,
            // A small graph needs as many steps as a larger one.
            epochs: (10_000 / facts.max(1)).clamp(10, 50),
            ..base
        };
        recipe.within(EFFORT, knowledge)
    }

    /// The same, asking so small a share in each epoch that all take at most `effort`.
    pub(crate) fn within(self, effort: f64, knowledge: &Knowledge) -> Self {
        let share = f64::from(self.share) * (effort / self.work(knowledge)).min(1.0);
        Self { share: ((1e4 * share).ceil() / 1e4) as f32, ..self }
    }

    /// Roughly the arithmetic of all epochs, a pass over memory counting as 100 operations a value.
    pub(crate) fn work(&self, knowledge: &Knowledge) -> f64 {
        let [facts, entities, hidden, layers] =
            [knowledge.facts().len(), knowledge.entities(), self.hidden, self.layers]
                .map(|it| it as f64);
        let per_epoch = match self.model {
            Family::Redgnn => 2.0 * facts * Extent::of(knowledge).work(self.layers, self.hidden),
            Family::Kgtransformer => 9.0 * facts * self.sequence_work(),
            _ => {
                let candidates = if self.negatives == 0 { entities } else { self.negatives as f64 };
                let steps =
                    if self.model.is_encoder() { facts / self.batch_size as f64 } else { 0.0 };
                let encoding = steps * layers * (100.0 * facts + 2_000.0 * entities);
                hidden * (facts * (6.0 * candidates + 2_000.0) + encoding)
            }
        };
        (self.epochs + self.pretrain_epochs) as f64 * f64::from(self.share) * per_epoch
    }

    /// Of KGTransformer reading one sequence. Its last block reads only a few tokens.
    pub(crate) fn sequence_work(&self) -> f64 {
        let [tokens, hidden] = [4 * self.context + 7, self.hidden].map(|it| it as f64);
        (self.layers as f64 - 0.8) * tokens * hidden * (24.0 * hidden + 4.0 * tokens + 1_000.0)
    }
}
