//! The kinds of link model, and their scoring functions.

use std::fmt;

use serde::{Deserialize, Serialize};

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
    /// Reasoning along the paths that leave a query's entity (Zhang & Yao 2022).
    Redgnn,
    /// Vectors that evolve with the facts of each time (Li et al. 2021).
    Regcn,
    /// A transformer that judges a fact by those around its ends (Zhang et al. 2023).
    Kgtransformer,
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
    /// The same, with a convolution that runs along `h` and `r` (Shang et al. 2019).
    Convtranse,
    /// Minus the squared distance of `exp(h + r)` and `exp(t)` in the Poincaré ball.
    Hyperbolic,
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 11] = {
        use Family::*;
        [Transe, Distmult, Complex, Rotate, Rgcn, Compgcn, Gcn, Hgcn, Redgnn, Regcn, Kgtransformer]
    };

    /// Whether it computes an entity's vector from its neighbours.
    pub fn is_encoder(self) -> bool {
        matches!(self, Self::Rgcn | Self::Compgcn | Self::Gcn | Self::Hgcn)
    }

    /// Whether it reads facts to predict others, and so is trained with some hidden.
    pub(crate) fn hides_facts(self) -> bool {
        self.is_encoder() || self == Self::Redgnn
    }

    /// Its default. RED-GNN and KGTransformer use none.
    pub(crate) fn scorer(self) -> Scorer {
        match self {
            Self::Transe => Scorer::Transe,
            Self::Complex => Scorer::Complex,
            Self::Rotate => Scorer::Rotate,
            Self::Hgcn => Scorer::Hyperbolic,
            Self::Regcn => Scorer::Convtranse,
            _ => Scorer::Distmult,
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
