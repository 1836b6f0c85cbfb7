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
    #[error(
        "regcn needs the time of each fact; add a fourth column, or name it with --time-column"
    )]
    NoTimes,
    #[error("only regcn reads times; pass --model regcn, or leave the flags about time out")]
    UnusedTimes,
    #[error(
        "all the facts are of one time, so there is nothing to forecast from; use a shorter --time-step"
    )]
    OneTime,
    #[error(
        "the validation and test facts must come after all those to learn; split the facts by time"
    )]
    NotLater,
    #[error(
        "the model has vectors only for the entities that it learned, and this graph shares none; \
         train with --model redgnn, which answers about any graph"
    )]
    OtherGraph,
    #[error("the pre-trained blocks have {1} = {0}; leave that setting out")]
    OtherBlocks(usize, &'static str),
}
