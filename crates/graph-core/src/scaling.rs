//! Bringing features to a common scale.

use std::{borrow::Cow, sync::Arc};

use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::{Csr, Features};

/// How features are brought to a common scale before training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scaling {
    /// Left as they are.
    None,
    /// The magnitudes in each row sum to 1, which suits counts of words.
    Rows,
    /// Each row has length 1. Words then weigh more than with `Rows`, and are learned sooner.
    Length,
    /// Each column gets variance 1 and, if dense, mean 0, which suits measurements.
    Columns,
}

/// A [`Scaling`] with what it measured, so that new nodes can be scaled as the old ones were.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaler {
    scaling: Scaling,
    /// The centre of each column and the factor that follows; empty unless scaled by column.
    columns: Vec<(f64, f64)>,
}

impl Features {
    /// The fewest columns that are taken for a bag of words.
    pub const BAG: usize = 20;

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
        Scaler::fit(self, scaling).apply(self)
    }
}

impl Scaler {
    /// Measures the columns of `features`, if `scaling` needs that.
    pub fn fit(features: &Features, scaling: Scaling) -> Self {
        if scaling != Scaling::Columns {
            return Self { scaling, columns: Vec::new() };
        }
        let (count, mut squares) = (features.node_count() as f64, vec![0.0; features.width()]);
        let centres = match features {
            Features::Dense(x) => {
                (x.fold_axis(Axis(0), 0.0, |sum, &value| sum + f64::from(value)) / count).to_vec()
            }
            // Centring would fill in the zeros.
            _ => squares.clone(),
        };
        for node in 0..features.node_count() as u32 {
            features.row(node).for_each(|(j, value)| {
                squares[j as usize] += (f64::from(value) - centres[j as usize]).powi(2);
            });
        }
        let factors = squares.iter().map(|sum| inverse_or_zero((sum / count).sqrt()));
        Self { scaling, columns: centres.into_iter().zip(factors).collect() }
    }

    /// The kind of scaling.
    pub fn scaling(&self) -> Scaling {
        self.scaling
    }

    /// Whether [`Scaler::apply`] takes features of this width.
    pub fn fits(&self, width: usize) -> bool {
        self.scaling != Scaling::Columns || self.columns.len() == width
    }

    /// Scales `features`, which should be dense or sparse as those that were measured.
    ///
    /// # Panics
    /// Unless it [fits](Scaler::fits) them.
    pub fn apply<'a>(&self, features: &'a Features) -> Cow<'a, Features> {
        match features {
            _ if self.scaling == Scaling::None => Cow::Borrowed(features),
            Features::Absent { .. } => Cow::Borrowed(features),
            Features::Dense(x) => {
                let mut x = x.as_standard_layout().into_owned();
                for mut row in x.rows_mut() {
                    self.scale(row.as_slice_mut().expect("standard layout"), 0..);
                }
                Cow::Owned(Features::Dense(x))
            }
            Features::Sparse(x) => {
                let mut scaled = Csr::clone(x);
                for row in 0..x.height() {
                    self.scale(scaled.values_of_mut(row), x.columns_of(row).iter().copied());
                }
                Cow::Owned(Features::Sparse(Arc::new(scaled)))
            }
        }
    }

    fn scale(&self, row: &mut [f32], columns: impl Iterator<Item = u32>) {
        let values = row.iter().map(|&value| f64::from(value));
        let of_row = inverse_or_zero(match self.scaling {
            Scaling::Rows => values.map(f64::abs).sum(),
            Scaling::Length => values.map(|value| value * value).sum::<f64>().sqrt(),
            Scaling::None | Scaling::Columns => 1.0,
        });
        for (value, column) in row.iter_mut().zip(columns) {
            let (centre, factor) = match self.scaling {
                Scaling::Columns => self.columns[column as usize],
                _ => (0.0, of_row),
            };
            *value = ((f64::from(*value) - centre) * factor) as f32;
        }
    }
}

fn inverse_or_zero(value: f64) -> f64 {
    if value > 0.0 { value.recip() } else { 0.0 }
}
