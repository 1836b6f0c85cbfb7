//! Why a job on links fails.

use semi_sup::{FitError, RecipeError};

/// Why links cannot be learned or ranked.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum LinkError {
    #[error(transparent)]
    Recipe(#[from] RecipeError),
    #[error(transparent)]
    Fit(#[from] FitError),
    #[error("there are no facts to learn from; check the file")]
    NoFacts,
    #[error("the model gives a score that is no number; train it again with a lower learning rate")]
    NotANumber,
}
