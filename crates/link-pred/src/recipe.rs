//! Every setting of a link model and its training.

use gnn_layers::{Activation, Composition, Rule};
use semi_sup::{
    Keep, RecipeError, Schedule,
    settings::{self, require},
};
use serde::{Deserialize, Serialize};

use crate::{Family, Scorer};

/// What training makes of the scores of a query's answers and of other entities.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// Cross-entropy over all entities, or an estimate of that from the negatives.
    Softmax,
    /// The logistic loss, each negative weighted by a softmax of its own score (Sun et al. 2019).
    Adversarial,
}

/// A [`Family`] and all its settings. `docs/links.md` lists the defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The kind of model.
    pub model: Family,
    /// The scoring function, which only an encoder can choose.
    pub scorer: Scorer,
    /// The reals in an entity's vector, so twice the rank of ComplEx.
    pub hidden: usize,
    /// The layers of an encoder.
    pub layers: usize,
    /// The width of an encoder's input and inner layers, if it is not `hidden`.
    pub inner: Option<usize>,
    /// What follows each layer of an encoder.
    pub activation: Activation,
    /// Whether it follows the last one too.
    pub activate_last: bool,
    /// Whether an encoder that has features also learns a row for each entity.
    pub own_rows: bool,
    /// R-GCN: the number of basis matrices that all relations mix.
    pub bases: Option<usize>,
    /// R-GCN: the number of diagonal blocks, in place of bases.
    pub blocks: Option<usize>,
    /// CompGCN: how a neighbour and its relation are composed.
    pub composition: Composition,
    /// An encoder predicts one of so many parts of the facts at a time, from the others.
    pub parts: usize,
    /// The neighbours that each layer of an encoder draws in training, input layer first; 0 for all.
    /// One number serves every layer. Without it, each step encodes the whole graph.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fanout: Option<Vec<usize>>,
    /// The loss.
    pub loss: Loss,
    /// The negatives that a batch shares; 0 for all entities.
    pub negatives: usize,
    /// Negatives are drawn by their number of facts to this power.
    pub popularity: f32,
    /// The adversarial loss: what is added to every score.
    pub margin: f32,
    /// The adversarial loss: how much more a high-scoring negative counts; 0 for no more.
    pub temperature: f32,
    /// The weight of the cubed norms of `h`, `r` and `t` (Lacroix et al. 2018).
    pub n3: f32,
    /// The weight of predicting `r` from `h` and `t` (Chen et al. 2021), for ComplEx and DistMult.
    pub relation_weight: f32,
    /// The dropout rate of the vectors that are scored.
    pub dropout: f32,
    /// The dropout rate of an encoder's input, and between its layers.
    pub input_dropout: f32,
    /// The standard deviation that entities and relations start with.
    pub init: f32,
    /// The optimiser. Only Adagrad spares the rows that a step did not touch.
    pub optimizer: Rule,
    /// Its learning rate.
    pub lr: f32,
    /// Whether that falls to 0 over the second half of the epochs.
    pub anneal: bool,
    /// `weight_decay · θ` is added to the gradient.
    pub weight_decay: f32,
    /// The facts in a step, each asked in both directions.
    pub batch_size: usize,
    /// The most epochs.
    pub epochs: usize,
    /// Stop after this many epochs without a better validation score; 0 never stops.
    pub patience: usize,
    /// The share of the facts, or of the times, that an epoch asks.
    #[serde(default = "all")]
    pub share: f32,
    /// The largest norm of a step's gradient; 0 for any.
    #[serde(default)]
    pub clip: f32,
    /// RE-GCN: the number of earlier times that it reads.
    #[serde(default)]
    pub history: usize,
    /// RE-GCN: the weight of keeping each entity near its static vector.
    #[serde(default)]
    pub static_weight: f32,
    /// KGTransformer: the heads of attention.
    #[serde(default)]
    pub heads: usize,
    /// KGTransformer: the most facts in a sequence, half for each end.
    #[serde(default)]
    pub context: usize,
    /// KGTransformer: the facts that follow each one, from its far end.
    #[serde(default)]
    pub branching: usize,
    /// KGTransformer: whether tails have a type of their own, so that it sees direction.
    #[serde(default)]
    pub typed_tails: bool,
    /// KGTransformer: the epochs of pre-training.
    #[serde(default)]
    pub pretrain_epochs: usize,
    /// KGTransformer: whether pre-trained blocks stay as they are.
    #[serde(default)]
    pub freeze: bool,
    /// KGTransformer: whether the tokens' vectors from pre-training on the same graph are kept.
    #[serde(default)]
    pub keep_tables: bool,
}

fn all() -> f32 {
    1.0
}

impl Recipe {
    /// This recipe with some settings replaced, by the names that they have in TOML.
    pub fn with(&self, settings: toml::Table) -> Result<Self, RecipeError> {
        // The default's bases give way to blocks.
        let bases = self.bases.filter(|_| !settings.contains_key("blocks"));
        let recipe = settings::replaced(
            &Self { bases, ..self.clone() },
            settings::with_layers_of_fanout(settings),
        )?;
        recipe.check()?;
        Ok(recipe)
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<(), RecipeError> {
        let counts = [
            ("hidden", self.hidden, 1, 16_384),
            ("inner", self.inner.unwrap_or(1), 1, 16_384),
            ("layers", self.layers, 1, 32),
            ("bases", self.bases.unwrap_or(1), 1, 10_000),
            ("blocks", self.blocks.unwrap_or(1), 1, 16_384),
            ("parts", self.parts, 2, 1_000),
            ("negatives", self.negatives, 0, 1_000_000),
            ("batch_size", self.batch_size, 1, 100_000_000),
            ("epochs", self.epochs, 1, 1_000_000),
        ];
        settings::require_counts(&counts)?;
        require(
            "share",
            self.share,
            self.share > 0.0 && self.share <= 1.0,
            "above 0 and at most 1",
        )?;
        self.check_family()?;
        settings::require_fanout(
            self.fanout.as_deref().filter(|_| self.model.is_encoder()),
            self.layers,
        )?;
        settings::require_shares(&[
            ("dropout", self.dropout),
            ("input_dropout", self.input_dropout),
        ])?;
        settings::require_positive(&[("lr", self.lr), ("init", self.init)])?;
        settings::require_strengths(&[
            ("n3", self.n3),
            ("relation_weight", self.relation_weight),
            ("weight_decay", self.weight_decay),
            ("popularity", self.popularity),
            ("temperature", self.temperature),
            ("margin", self.margin),
            ("clip", self.clip),
            ("static_weight", self.static_weight),
        ])?;
        let Self { model, scorer, hidden, .. } = *self;
        require("popularity", self.popularity, self.popularity <= 2.0, "at most 2")?;
        let is_own = model.is_encoder() || model == Family::Regcn || scorer == model.scorer();
        require(
            "scorer",
            format!("{scorer:?}").to_lowercase(),
            is_own,
            format!("left out for {model}, which is no encoder"),
        )?;
        require(
            "hidden",
            hidden,
            !scorer.is_complex() || hidden.is_multiple_of(2),
            "even, for complex numbers",
        )?;
        require(
            "hidden",
            hidden,
            scorer != Scorer::Conve || hidden.is_multiple_of(8),
            "a multiple of 8, for conve",
        )?;
        let divides = |blocks: usize| {
            [hidden, self.inner.unwrap_or(hidden)].iter().all(|it| it.is_multiple_of(blocks))
        };
        let fits = self.blocks.is_none_or(|blocks| divides(blocks) && self.bases.is_none());
        require(
            "blocks",
            self.blocks.unwrap_or(0),
            fits,
            "a divisor of the widths, and not given with bases",
        )
    }

    fn check_family(&self) -> Result<(), RecipeError> {
        match self.model {
            Family::Regcn => {
                settings::require_counts(&[("history", self.history, 1, 100)])?;
                require("hidden", self.hidden, self.hidden.is_multiple_of(2), "even, for regcn")
            }
            Family::Kgtransformer => {
                settings::require_counts(&[
                    ("heads", self.heads, 1, 256),
                    ("context", self.context, 2, 256),
                    ("branching", self.branching, 0, 256),
                    ("negatives", self.negatives, 1, 100),
                    ("pretrain_epochs", self.pretrain_epochs, 0, 1_000_000),
                ])?;
                require(
                    "heads",
                    self.heads,
                    self.hidden.is_multiple_of(self.heads),
                    "a divisor of hidden",
                )
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn schedule(&self) -> Schedule {
        let Self { epochs, patience, anneal, .. } = *self;
        Schedule { epochs, patience, anneal, keep: Keep::Best, seconds: None }
    }
}
