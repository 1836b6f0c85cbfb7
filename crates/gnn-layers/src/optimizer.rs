//! Optimisers over the flat parameter store.

use std::ops::Range;

use gnn_kernels::{AdamStep, Aligned, adagrad, adam};
use serde::{Deserialize, Serialize};

use crate::{Param, Params, Role};

/// How a gradient becomes a step. All add `decay · θ` to the gradient first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// `θ ← θ − rate · g`.
    Sgd,
    /// Kingma & Ba (2015), with `β = (0.9, 0.999)` and `ε = 1e-8`.
    Adam,
    /// Duchi et al. (2011): `θ ← θ − rate · g / √(Σ g²)`. A step may touch only some rows of a table.
    Adagrad,
}

/// A [`Rule`] and its state.
#[derive(Clone, Debug)]
pub struct Optimizer {
    rule: Rule,
    /// The learning rate, which may be changed between steps.
    pub rate: f32,
    steps: u64,
    /// Stretches of the store whose parameters are treated alike.
    runs: Vec<(Range<usize>, Role)>,
    moments: [Aligned; 2],
}

/// How far a running statistic moves towards each report.
const MOMENTUM: f32 = 0.1;

impl Optimizer {
    /// An optimiser for parameters of this layout.
    pub fn new(rule: Rule, rate: f32, params: &Params) -> Self {
        let alike = params.layout().entries().chunk_by(|a, b| a.role == b.role);
        let runs = alike.map(|run| {
            (run[0].param.range().start..run[run.len() - 1].param.range().end, run[0].role)
        });
        let remembered = match rule {
            Rule::Sgd => 0,
            Rule::Adagrad => 1,
            Rule::Adam => 2,
        };
        let moments =
            [0, 1].map(|at| Aligned::zeroed(if at < remembered { params.flat().len() } else { 0 }));
        Self { rule, rate, steps: 0, runs: runs.collect(), moments }
    }

    /// The steps taken so far.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// All that it remembers of them.
    pub fn moments(&self) -> [&[f32]; 2] {
        self.moments.each_ref().map(|moment| &moment[..])
    }

    /// Goes on from `steps`, and returns the moments to be filled with those of that time.
    pub fn resume_at(&mut self, steps: u64) -> [&mut [f32]; 2] {
        self.steps = steps;
        self.moments.each_mut().map(|moment| &mut moment[..])
    }

    /// Updates every parameter, and zeroes `grads` for the next step.
    pub fn step(&mut self, params: &mut Params, grads: &mut Params) {
        self.step_sparsely(params, grads, None);
    }

    /// The same, given the only rows of a table that have a gradient, in ascending order. Adagrad
    /// then leaves its other rows alone, their weight decay too.
    pub fn step_sparsely(
        &mut self,
        params: &mut Params,
        grads: &mut Params,
        touched: Option<(Param, &[u32])>,
    ) {
        self.steps += 1;
        let Self { rate, steps: step, .. } = *self;
        for (run, role) in &self.runs {
            let values = &mut params.flat_mut()[run.clone()];
            let grads = &mut grads.flat_mut()[run.clone()];
            match (*role, self.rule) {
                (Role::Frozen, _) => grads.fill(0.0),
                (Role::Statistic, _) => {
                    update(values, grads, |mean, now| mean + MOMENTUM * (now - mean))
                }
                (Role::Weight { decay }, Rule::Sgd) => {
                    update(values, grads, |w, g| w - rate * (g + decay * w))
                }
                (Role::Weight { decay }, Rule::Adagrad) => {
                    let table = touched.filter(|(table, _)| run.contains(&table.range().start));
                    let Range { start, end } =
                        table.map_or(run.end..run.end, |(table, _)| table.range());
                    let rows = table.map(|(table, rows)| (table.shape().1, rows));
                    for (part, rows) in
                        [(run.start..start, None), (start..end, rows), (end..run.end, None)]
                    {
                        let own = part.start - run.start..part.end - run.start;
                        adagrad(
                            [&mut values[own.clone()], &mut grads[own], &mut self.moments[0][part]],
                            rows,
                            rate,
                            decay,
                        );
                    }
                }
                (Role::Weight { decay }, Rule::Adam) => {
                    let moments = self.moments.each_mut().map(|moment| &mut moment[run.clone()]);
                    let betas = (0.9, 0.999);
                    adam(
                        values,
                        grads,
                        moments,
                        AdamStep { rate, betas, epsilon: 1e-8, weight_decay: decay, step },
                    );
                }
            }
        }
    }
}

fn update(values: &mut [f32], grads: &mut [f32], next: impl Fn(f32, f32) -> f32) {
    for (value, grad) in values.iter_mut().zip(grads) {
        *value = next(*value, std::mem::take(grad));
    }
}
