//! Timing ahat, through the API that its users call.

use std::time::Instant;

use anyhow::{Context, Result};
use graph_core::{Dataset, Normalization, Split};
use semi_sup::{Metric, Model, Prediction, Recipe, Spreader, correct_and_smooth};

use super::{
    cases::{Case, Work},
    outcome::Timing,
};

pub fn time(case: &Case, dataset: &Dataset, mut split: Split, recipe: Recipe) -> Result<Timing> {
    if case.work == Work::Step {
        split.valid.clear();
    }
    let (seconds, prediction) = match case.work {
        Work::Epoch | Work::Step => {
            let recipe = Recipe { epochs: case.repeats, patience: 0, keep_best: false, ..recipe };
            let fit = Model::new(dataset, &recipe)?.fit(&split, 0)?;
            (fit.history.epochs.iter().map(|epoch| epoch.seconds).collect(), fit.prediction)
        }
        Work::Propagation => {
            let model = Model::new(dataset, &recipe)?;
            repeat(case.repeats, || Ok(model.fit(&split, 0)?.prediction))?
        }
        Work::CorrectAndSmooth => {
            let base = Model::new(dataset, &recipe)?.fit(&split, 0)?.prediction;
            let s = Spreader::new(&dataset.graph, Normalization::Symmetric);
            let known = (&dataset.labels, &split);
            repeat(case.repeats, || Ok(correct_and_smooth(&base, &s, known, &recipe).0))?
        }
    };
    let accuracy = prediction.score(Metric::Accuracy, &dataset.labels, &split.test);
    Ok(Timing { seconds, accuracy, dense: None })
}

/// The time of each repeat, and the last one's result.
fn repeat(count: usize, work: impl Fn() -> Result<Prediction>) -> Result<(Vec<f64>, Prediction)> {
    let (mut seconds, mut last) = (Vec::new(), None);
    for _ in 0..count {
        let start = Instant::now();
        last = Some(work()?);
        seconds.push(start.elapsed().as_secs_f64());
    }
    Ok((seconds, last.context("a case needs at least one repeat")?))
}
