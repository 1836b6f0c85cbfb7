//! Parameters: one flat store with named views.

use std::{ops::Range, sync::Arc};

use gnn_kernels::{Aligned, View, ViewMut};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::Noise;

/// The names, shapes and places of a model's parameters. Layers declare theirs in it when built.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    entries: Vec<Entry>,
    len: usize,
    noises: u64,
    /// Given to the weights that are declared from now on.
    pub weight_decay: f32,
    /// If set, replaces [`Init::Glorot`] with [`Init::Normal`] of variance `2 / fan-in`
    /// (He et al. 2015) in the weights that are declared from now on.
    pub he_init: bool,
    /// If set, multiplies the random starting values of the weights that are declared from now on.
    pub gain: Option<f32>,
    /// Whether the weights that are declared from now on are [`Role::Frozen`].
    pub frozen: bool,
}

/// One parameter of a [`Layout`].
#[derive(Clone, Debug)]
pub struct Entry {
    /// Unique in the layout, such as `conv1.weight`.
    pub name: String,
    /// Its place in the store.
    pub param: Param,
    /// How it starts.
    pub init: Init,
    /// How it changes.
    pub role: Role,
}

/// The place of one matrix in [`Params`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    start: usize,
    shape: (usize, usize),
    is_frozen: bool,
}

/// The distribution that a parameter starts from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Init {
    /// Every value the same.
    Constant(f32),
    /// Uniform within `±√(6 / (rows + columns))` (Glorot & Bengio 2010).
    Glorot,
    /// Uniform within `±` this bound.
    Uniform(f32),
    /// Normal with mean 0 and this standard deviation.
    Normal(f32),
}

/// How an optimiser treats a parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Follows its gradient, to which `decay · θ` is added.
    Weight {
        /// The weight decay.
        decay: f32,
    },
    /// A running mean of what its layer reports in place of a gradient.
    Statistic,
    /// Never changes, so a layer may skip its gradient.
    Frozen,
}

impl Init {
    /// [`Init::Glorot`] for a parameter that stacks several matrices of this shape.
    pub fn glorot_for(rows: usize, columns: usize) -> Self {
        Self::Uniform(glorot_bound((rows, columns)))
    }
}

fn glorot_bound((rows, columns): (usize, usize)) -> f32 {
    (6.0 / (rows + columns) as f32).sqrt()
}

impl Param {
    /// Rows and columns.
    pub fn shape(self) -> (usize, usize) {
        self.shape
    }

    /// Whether its role is [`Role::Frozen`].
    pub fn is_frozen(self) -> bool {
        self.is_frozen
    }

    /// Its positions in [`Params::flat`].
    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.shape.0 * self.shape.1
    }
}

impl Layout {
    /// Declares a trained matrix.
    ///
    /// # Panics
    /// If the name is taken.
    pub fn weight(&mut self, name: &str, shape: (usize, usize), init: Init) -> Param {
        let gain = self.gain.unwrap_or(1.0);
        let init = match init {
            Init::Glorot if self.he_init => Init::Normal(gain * (2.0 / shape.0 as f32).sqrt()),
            Init::Glorot => Init::Uniform(gain * glorot_bound(shape)),
            Init::Uniform(bound) => Init::Uniform(gain * bound),
            Init::Normal(std) => Init::Normal(gain * std),
            Init::Constant(_) => init,
        };
        let role =
            if self.frozen { Role::Frozen } else { Role::Weight { decay: self.weight_decay } };
        self.declare(name, shape, init, role)
    }

    /// Declares the row `{layer}.bias`, which starts at zero.
    pub fn bias(&mut self, layer: &str, width: usize) -> Param {
        self.weight(&format!("{layer}.bias"), (1, width), Init::Constant(0.0))
    }

    /// Declares a row of running means.
    pub fn statistic(&mut self, name: &str, width: usize, start: f32) -> Param {
        self.declare(name, (1, width), Init::Constant(start), Role::Statistic)
    }

    /// Declares a dropout that is independent of every other.
    pub fn dropout(&mut self, rate: f32) -> Noise {
        self.noises += 1;
        Noise { rate, site: self.noises }
    }

    fn declare(&mut self, name: &str, shape: (usize, usize), init: Init, role: Role) -> Param {
        assert!(self.find(name).is_none(), "two parameters are called {name}");
        let param = Param { start: self.len, shape, is_frozen: role == Role::Frozen };
        // Each starts on a cache line. The padding stays zero.
        self.len = param.range().end.next_multiple_of(16);
        self.entries.push(Entry { name: name.to_owned(), param, init, role });
        param
    }

    /// The parameter with this name.
    pub fn find(&self, name: &str) -> Option<Param> {
        self.entries.iter().find(|entry| entry.name == name).map(|entry| entry.param)
    }

    /// The parameters, in order of declaration.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The length of [`Params::flat`].
    pub fn flat_len(&self) -> usize {
        self.len
    }

    /// Whether a layer gathers statistics over rows, and so must be trained on all of them.
    pub fn has_statistics(&self) -> bool {
        self.entries.iter().any(|entry| entry.role == Role::Statistic)
    }
}

/// A value for each parameter of a [`Layout`]: the weights themselves, or their gradients.
#[derive(Clone, Debug)]
pub struct Params {
    layout: Arc<Layout>,
    values: Aligned,
}

impl Params {
    /// Draws starting values.
    pub fn new(layout: Layout, rng: &mut impl Rng) -> Self {
        let mut values = Aligned::zeroed(layout.len);
        for entry in &layout.entries {
            let values = &mut values[entry.param.range()];
            match entry.init {
                Init::Constant(value) => values.fill(value),
                Init::Uniform(bound) => {
                    values.fill_with(|| bound * (2.0 * rng.random::<f32>() - 1.0))
                }
                Init::Normal(std) => {
                    values.fill_with(|| std * rng.sample::<f32, _>(StandardNormal))
                }
                Init::Glorot => unreachable!("resolved when it was declared"),
            }
        }
        Self { layout: Arc::new(layout), values }
    }

    /// All zeros.
    pub fn zeros(layout: Layout) -> Self {
        Self { values: Aligned::zeroed(layout.len), layout: Arc::new(layout) }
    }

    /// The values of [`Params::flat`], unless they are of another layout's length.
    pub fn from_flat(layout: Layout, values: &[f32]) -> Option<Self> {
        let mut params = (layout.len == values.len()).then(|| Self::zeros(layout))?;
        params.values.copy_from_slice(values);
        Some(params)
    }

    /// Zeros of the same layout, for gradients.
    pub fn zeros_like(&self) -> Self {
        Self { layout: self.layout.clone(), values: Aligned::zeroed(self.values.len()) }
    }

    /// The names and shapes.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// One matrix.
    pub fn view(&self, param: Param) -> View<'_> {
        View::from_shape(param.shape, self.slice(param)).expect("its own range")
    }

    /// One matrix, for writing.
    pub fn view_mut(&mut self, param: Param) -> ViewMut<'_> {
        ViewMut::from_shape(param.shape, self.slice_mut(param)).expect("its own range")
    }

    /// One matrix, row after row.
    pub fn slice(&self, param: Param) -> &[f32] {
        &self.values[param.range()]
    }

    /// One matrix, row after row, for writing.
    pub fn slice_mut(&mut self, param: Param) -> &mut [f32] {
        &mut self.values[param.range()]
    }

    /// Shrinks these gradients to a norm of at most `most`. Statistics take no part.
    pub fn clip(&mut self, most: f32) {
        let layout = self.layout.clone();
        let trained =
            layout.entries.iter().filter(|entry| matches!(entry.role, Role::Weight { .. }));
        let square = |entry: &Entry| {
            let values = ndarray::aview1(self.slice(entry.param));
            values.dot(&values)
        };
        let factor = most / trained.clone().map(square).sum::<f32>().sqrt();
        if factor < 1.0 {
            trained.for_each(|entry| {
                gnn_kernels::map_values(self.slice_mut(entry.param), |g| factor * g)
            });
        }
    }

    /// The whole store.
    pub fn flat(&self) -> &[f32] {
        &self.values
    }

    /// The whole store, for writing.
    pub fn flat_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }
}
