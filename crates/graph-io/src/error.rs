//! Why input could not be read.

use std::{
    fmt::{self, Display},
    io,
    path::{Path, PathBuf},
};

pub(crate) type Result<T, E = LoadError> = std::result::Result<T, E>;

/// Why input could not be read. Each message says where, what, and what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum LoadError {
    /// The bytes could not be had.
    #[error("cannot read {place}")]
    Read { place: Place, source: io::Error },
    /// The content is wrong.
    #[error("{place}: {problem}")]
    Invalid { place: Place, problem: String },
    /// The content has several readings, and an option must choose.
    #[error("{place}: {problem}")]
    Ambiguous { place: Place, problem: String },
    /// The content is past one of the [`limits`](crate::limits).
    #[error("{place}: {problem}")]
    TooLarge { place: Place, problem: String },
    /// The options contradict each other, or name nothing to read.
    #[error("{0}")]
    Options(String),
    #[error("no dataset is called {name:?}; `ahat datasets list` shows them")]
    UnknownDataset { name: String },
    #[error("cannot download {url}; try again, or save that file as {}", path.display())]
    Download { url: String, path: PathBuf, source: io::Error },
}

/// A file, and perhaps a line of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The path as it was given.
    pub path: PathBuf,
    /// Counted from 1. In a file without lines, the row.
    pub line: Option<u64>,
}

impl Place {
    pub(crate) fn file(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().to_owned(), line: None }
    }

    pub(crate) fn at(&self, line: u64) -> Self {
        Self { path: self.path.clone(), line: Some(line) }
    }

    pub(crate) fn unreadable(&self, source: impl Into<io::Error>) -> LoadError {
        LoadError::Read { place: self.clone(), source: source.into() }
    }

    pub(crate) fn invalid(&self, problem: impl Display) -> LoadError {
        LoadError::Invalid { place: self.clone(), problem: problem.to_string() }
    }

    /// A file that the parser of its format rejects.
    pub(crate) fn damaged(&self, format: &str, cause: impl Display) -> LoadError {
        self.invalid(format!("not valid {format} ({cause}); export or copy the file again"))
    }

    pub(crate) fn ambiguous(&self, problem: impl Display) -> LoadError {
        LoadError::Ambiguous { place: self.clone(), problem: problem.to_string() }
    }

    pub(crate) fn too_large(&self, problem: impl Display) -> LoadError {
        LoadError::TooLarge { place: self.clone(), problem: problem.to_string() }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.to_str() {
            Some("-") => f.write_str("standard input")?,
            _ => self.path.display().fmt(f)?,
        }
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}
