//! Optimisers over the flat parameter store.

use std::ops::Range;

use gnn_kernels::{AdamStep, Aligned, adam};
use serde::{Deserialize, Serialize};

use crate::{Params, Role};

/// How a gradient becomes a step. Both add `decay · θ` to the gradient first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// `θ ← θ − rate · g`.
    Sgd,
    /// Kingma & Ba (2015), with `β = (0.9, 0.999)` and `ε = 1e-8`.
    Adam,
}

/// A [`Rule`] and its state.
#[derive(Clone, Debug)]
pub struct Optimizer {
    rule: Rule,
    rate: f32,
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
        let len = if rule == Rule::Adam { params.flat().len() } else { 0 };
        Self { rule, rate, steps: 0, runs: runs.collect(), moments: [len; 2].map(Aligned::zeroed) }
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
        self.steps += 1;
        let Self { rate, steps: step, .. } = *self;
        for (run, role) in &self.runs {
            let values = &mut params.flat_mut()[run.clone()];
            let grads = &mut grads.flat_mut()[run.clone()];
            match (*role, self.rule) {
                (Role::Statistic, _) => {
                    update(values, grads, |mean, now| mean + MOMENTUM * (now - mean))
                }
                (Role::Weight { decay }, Rule::Sgd) => {
                    update(values, grads, |w, g| w - rate * (g + decay * w))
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
