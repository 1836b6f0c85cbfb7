//! What is known about each node, as numbers.

use std::sync::Arc;

use ndarray::Array2;

use crate::Csr;

/// One row of numbers for each node.
#[derive(Clone, Debug, PartialEq)]
pub enum Features {
    /// None at all: a model learns a row for each node in their place.
    Absent {
        /// The number of nodes.
        nodes: usize,
    },
    /// Every value is stored.
    Dense(Array2<f32>),
    /// Only values other than zero are stored.
    Sparse(Arc<Csr>),
}

impl Features {
    /// Dense values, stored sparsely if most of them are zero.
    pub fn from_dense(values: Array2<f32>) -> Self {
        let stored = values.iter().filter(|&&value| value != 0.0).count();
        if 2 * stored >= values.len() || u32::try_from(stored).is_err() {
            return Self::Dense(values);
        }
        let mut sparse = Csr::with_capacity(values.ncols(), stored);
        for row in values.rows() {
            sparse.push_row((0..).zip(row.iter().copied()).filter(|&(_, value)| value != 0.0));
        }
        Self::Sparse(Arc::new(sparse))
    }

    /// Sparse values, stored densely unless most of them are zero.
    pub fn from_sparse(values: Csr) -> Self {
        if 2 * values.entry_count() >= values.height() * values.width() {
            return Self::from_dense(values.view().to_dense());
        }
        Self::Sparse(Arc::new(values))
    }

    /// The number of rows.
    pub fn node_count(&self) -> usize {
        match self {
            Self::Absent { nodes } => *nodes,
            Self::Dense(values) => values.nrows(),
            Self::Sparse(values) => values.height(),
        }
    }

    /// The number of columns, 0 if there are no features.
    pub fn width(&self) -> usize {
        match self {
            Self::Absent { .. } => 0,
            Self::Dense(values) => values.ncols(),
            Self::Sparse(values) => values.width(),
        }
    }

    /// Whether there are no features.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent { .. })
    }

    /// The stored `(column, value)` entries of a node.
    pub fn row(&self, node: u32) -> impl Iterator<Item = (u32, f32)> + Clone {
        let (dense, sparse) = match self {
            Self::Absent { .. } => (None, None),
            Self::Dense(x) => (Some((0..).zip(x.row(node as usize).into_iter().copied())), None),
            Self::Sparse(x) => (None, Some(x.row(node as usize))),
        };
        dense.into_iter().flatten().chain(sparse.into_iter().flatten())
    }

    /// Only their width and how they are stored. Absent ones keep their number of nodes.
    pub fn without_rows(&self) -> Self {
        if self.is_absent() {
            self.clone()
        } else {
            self.like(std::iter::empty::<[(u32, f32); 0]>())
        }
    }

    /// Other rows of the same width, stored in the same way.
    ///
    /// # Panics
    /// If a column is past that width.
    pub fn like(
        &self,
        rows: impl ExactSizeIterator<Item = impl IntoIterator<Item = (u32, f32)>>,
    ) -> Self {
        match self {
            Self::Absent { .. } => Self::Absent { nodes: rows.len() },
            Self::Dense(_) => {
                let mut x = Array2::zeros((rows.len(), self.width()));
                for (mut row, entries) in x.rows_mut().into_iter().zip(rows) {
                    entries.into_iter().for_each(|(column, value)| row[column as usize] = value);
                }
                Self::Dense(x)
            }
            Self::Sparse(_) => {
                let mut x = Csr::new(self.width());
                rows.for_each(|row| x.push_row(row.into_iter().filter(|entry| entry.1 != 0.0)));
                Self::Sparse(Arc::new(x))
            }
        }
    }
}
