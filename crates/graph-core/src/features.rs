//! What is known about each node, as numbers.

use std::{borrow::Cow, sync::Arc};

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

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

/// How features are brought to a common scale before training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scaling {
    /// Left as they are.
    None,
    /// The magnitudes in each row sum to 1, which suits counts of words.
    Rows,
    /// Each column gets variance 1 and, if dense, mean 0, which suits measurements.
    Columns,
}

impl Features {
    /// The fewest columns that are taken for a bag of words.
    pub const BAG: usize = 20;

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

    /// By row for a bag: sparse, not negative, and either of many columns or all ones. Otherwise by
    /// column, since scaling a few amounts by row would erase their size.
    pub fn suitable_scaling(&self) -> Scaling {
        let is_bag = |x: &Csr| {
            let values = || x.view().values().iter();
            values().all(|&value| value == 1.0)
                || (x.width() >= Self::BAG && values().all(|&value| value >= 0.0))
        };
        match self {
            Self::Absent { .. } => Scaling::None,
            Self::Sparse(x) if is_bag(x) => Scaling::Rows,
            Self::Sparse(_) | Self::Dense(_) => Scaling::Columns,
        }
    }

    /// The scaled features. Rows and columns that hold only zeros stay so.
    pub fn scaled(&self, scaling: Scaling) -> Cow<'_, Self> {
        Cow::Owned(match (self, scaling) {
            (Self::Absent { .. }, _) | (_, Scaling::None) => return Cow::Borrowed(self),
            (Self::Dense(x), Scaling::Rows) => {
                let mut x = x.as_standard_layout().into_owned();
                for mut row in x.rows_mut() {
                    scale_to_unit_sum(row.as_slice_mut().expect("standard layout"));
                }
                Self::Dense(x)
            }
            (Self::Sparse(x), Scaling::Rows) => {
                let mut x = Csr::clone(x);
                (0..x.height()).for_each(|row| scale_to_unit_sum(x.values_of_mut(row)));
                Self::Sparse(Arc::new(x))
            }
            (Self::Dense(x), Scaling::Columns) => Self::Dense(standardized(x)),
            (Self::Sparse(x), Scaling::Columns) => Self::Sparse(Arc::new(unit_mean_squares(x))),
        })
    }
}

fn inverse_or_zero(value: f64) -> f64 {
    if value > 0.0 { value.recip() } else { 0.0 }
}

fn scale_to_unit_sum(row: &mut [f32]) {
    let factor = inverse_or_zero(row.iter().map(|&value| f64::from(value.abs())).sum());
    row.iter_mut().for_each(|value| *value = (f64::from(*value) * factor) as f32);
}

fn standardized(x: &Array2<f32>) -> Array2<f32> {
    let count = x.nrows() as f64;
    let mean = x.fold_axis(Axis(0), 0.0, |sum, &value| sum + f64::from(value)) / count;
    let mut squares = vec![0.0; x.ncols()];
    for row in x.rows() {
        for ((square, &value), mean) in squares.iter_mut().zip(row).zip(&mean) {
            *square += (f64::from(value) - mean).powi(2);
        }
    }
    let factors: Vec<f64> = squares.iter().map(|s| inverse_or_zero((s / count).sqrt())).collect();
    Array2::from_shape_fn(x.dim(), |(i, j)| ((f64::from(x[[i, j]]) - mean[j]) * factors[j]) as f32)
}

/// Centring would fill in the zeros, so sparse columns are only divided by their root mean square.
fn unit_mean_squares(x: &Csr) -> Csr {
    let mut squares = vec![0.0; x.width()];
    x.view().entries().for_each(|(_, j, value)| squares[j as usize] += f64::from(value).powi(2));
    let factor = |j: u32| inverse_or_zero((squares[j as usize] / x.height() as f64).sqrt());
    let scaled = x.view().entries().map(|(i, j, v)| (i, j, (f64::from(v) * factor(j)) as f32));
    Csr::from_entries(x.height(), x.width(), scaled)
}
