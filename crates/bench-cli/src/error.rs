//! Why a job fails.

use graph_io::LoadError;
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
    /// The input does not go with the model.
    #[error("{0}")]
    Mismatch(String),
}
