//! Every setting of a link model and its training.

use std::fmt;

use gnn_layers::{Activation, Composition, Rule};
use semi_sup::{
    Keep, RecipeError, Schedule,
    settings::{self, require},
};
use serde::{Deserialize, Serialize};

use crate::Knowledge;

/// A kind of model: a scoring function on a table of vectors, or an encoder under one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// [`Scorer::Transe`].
    Transe,
    /// [`Scorer::Distmult`].
    Distmult,
    /// [`Scorer::Complex`].
    Complex,
    /// [`Scorer::Rotate`].
    Rotate,
    /// Relational graph convolution (Schlichtkrull et al. 2018).
    Rgcn,
    /// Convolution of neighbours composed with their relations (Vashishth et al. 2020).
    Compgcn,
    /// Graph convolution, whose messages ignore types (Kipf & Welling 2016).
    Gcn,
    /// Hyperbolic graph convolution, likewise (Chami et al. 2019).
    Hgcn,
}

/// The score of the fact `(h, r, t)`. Each inverse relation has a vector of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scorer {
    /// `−|h + r − t|₂` (Bordes et al. 2013).
    Transe,
    /// `Σ h r t` (Yang et al. 2015).
    Distmult,
    /// `Re Σ h r conj(t)` (Trouillon et al. 2016).
    Complex,
    /// `−|h r − t|₂` with `|r| = 1` in each complex column (Sun et al. 2019). The paper sums the
    /// moduli; the Euclidean norm makes scoring a dense product.
    Rotate,
    /// `t` times a small convolutional network of `h` and `r` (Dettmers et al. 2018).
    Conve,
    /// Minus the squared distance of `exp(h + r)` and `exp(t)` in the Poincaré ball.
    Hyperbolic,
}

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
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 8] = {
        use Family::*;
        [Transe, Distmult, Complex, Rotate, Rgcn, Compgcn, Gcn, Hgcn]
    };

    /// Whether it computes an entity's vector from its neighbours.
    pub fn is_encoder(self) -> bool {
        matches!(self, Self::Rgcn | Self::Compgcn | Self::Gcn | Self::Hgcn)
    }

    fn scorer(self) -> Scorer {
        match self {
            Self::Transe => Scorer::Transe,
            Self::Complex => Scorer::Complex,
            Self::Rotate => Scorer::Rotate,
            Self::Hgcn => Scorer::Hyperbolic,
            Self::Distmult | Self::Rgcn | Self::Compgcn | Self::Gcn => Scorer::Distmult,
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl Scorer {
    /// Whether a vector holds complex numbers.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::Complex | Self::Rotate)
    }
}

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
        }
    }

    /// This recipe with some settings replaced, by the names that they have in TOML.
    pub fn with(&self, settings: toml::Table) -> Result<Self, RecipeError> {
        // The default's bases give way to blocks.
        let bases = self.bases.filter(|_| !settings.contains_key("blocks"));
        let recipe = settings::replaced(&Self { bases, ..self.clone() }, settings)?;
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
        ])?;
        let Self { model, scorer, hidden, .. } = *self;
        require("popularity", self.popularity, self.popularity <= 2.0, "at most 2")?;
        let is_own = model.is_encoder() || scorer == model.scorer();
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

    pub(crate) fn schedule(&self) -> Schedule {
        let Self { epochs, patience, anneal, .. } = *self;
        Schedule { epochs, patience, anneal, keep: Keep::Best, seconds: None }
    }
}
