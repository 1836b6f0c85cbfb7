//! Why a fit fails.

use bytesize::ByteSize;

use crate::{Diverged, RecipeError};

/// Why a model cannot be fitted.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum FitError {
    #[error(transparent)]
    Recipe(#[from] RecipeError),
    #[error(transparent)]
    Diverged(#[from] Diverged),
    #[error(
        "there are no labels to train on; give some (--labels), and if they have a split, mark some as train"
    )]
    NoLabels,
    #[error(
        "every training label is {0:?}, so there is nothing to tell apart; label nodes of at least two classes"
    )]
    OneClass(String),
    #[error(
        "mlp learns from features alone and there are none; give features or choose another model"
    )]
    NoFeatures,
    #[error(
        "no labelled node is left to test on; label more nodes, mark some as test, or draw new splits (--labels-per-class)"
    )]
    NothingToTest,
    #[error("the checkpoint does not fit this model; run again without --resume")]
    BadCheckpoint,
    #[error(
        "this would need about {} of memory, and {} is left for it; use fewer or narrower layers, sample \
         (--fanout, --batch-size), or allow more with --memory",
        ByteSize(*bytes as u64).display().si(),
        ByteSize(*limit as u64).display().si()
    )]
    TooLarge { bytes: usize, limit: usize },
    #[error("{0}")]
    Unsuitable(String),
}
