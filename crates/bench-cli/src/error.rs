//! Why a job fails.

use graph_io::LoadError;
use link_pred::LinkError;
use semi_sup::FitError;

/// Why a job cannot be done. Each message says what to do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JobError {
    /// A file is at fault.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// A model cannot be fitted or run.
    #[error(transparent)]
    Fit(#[from] FitError),
    /// Links cannot be learned or ranked.
    #[error(transparent)]
    Link(#[from] LinkError),
    /// The input does not go with the model.
    #[error("{0}")]
    Mismatch(String),
}
