//! Several methods on the same splits, and whether their differences are real.

use std::{collections::BTreeMap, time::Instant};

use graph_core::{Dataset, Split};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::{Answers, FitError, Metric, Model, Recipe, Spread, metrics::mean, side_by_side};

/// A split, and the seed of the fits on it.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Trial {
    pub split: Split,
    pub seed: u64,
}

/// How one recipe did in every trial.
#[derive(Clone, Debug)]
pub struct Contender {
    /// Its settings.
    pub recipe: Recipe,
    /// One for each trial, in their order.
    pub outcomes: Vec<Outcome>,
}

/// The test scores of one fit.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// [`Metric::Accuracy`].
    pub accuracy: f64,
    /// [`Metric::MacroF1`].
    pub macro_f1: f64,
    /// [`Metric::RocAuc`].
    pub roc_auc: f64,
    /// The validation score of the epoch that was kept, by which recipes may be tuned.
    pub validation: Option<f64>,
    /// The epochs that ran.
    pub epochs: usize,
    /// The time to fit and predict.
    pub seconds: f64,
    /// Each test node, and how right its answer was.
    correctness: Vec<(u32, f32)>,
}

/// A difference in accuracy, with its 95 % interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    /// The mean over trials.
    pub mean: f64,
    /// Half the width of the interval.
    pub margin: f64,
}

/// Fits each recipe in each trial, calling `done` after every fit.
pub fn compare(
    dataset: &Dataset,
    recipes: &[Recipe],
    trials: &[Trial],
    done: impl Fn() + Sync,
) -> Result<Vec<Contender>, FitError> {
    if trials.iter().any(|trial| trial.split.test.is_empty()) {
        return Err(FitError::NothingToTest);
    }
    let contend = |recipe: &Recipe| {
        let model = Model::new(dataset, recipe)?;
        let outcomes = side_by_side(trials.len(), model.memory_estimate(), |trial| {
            Outcome::of(&model, &trials[trial]).inspect(|_| done())
        });
        Ok(Contender {
            recipe: recipe.clone(),
            outcomes: outcomes.into_iter().collect::<Result<_, _>>()?,
        })
    };
    recipes.iter().map(contend).collect()
}

/// The contender that is more accurate than each of the others beyond doubt, if there is one.
pub fn winner(contenders: &[Contender]) -> Option<usize> {
    let all = 0..contenders.len();
    let beats =
        |a: usize, b: usize| a == b || contenders[a].lead_over(&contenders[b]).is_real_lead();
    all.clone().find(|&a| contenders.len() > 1 && all.clone().all(|b| beats(a, b)))
}

impl Outcome {
    fn of(model: &Model, Trial { split, seed }: &Trial) -> Result<Self, FitError> {
        let start = Instant::now();
        let fit = model.fit(split, *seed)?;
        let seconds = start.elapsed().as_secs_f64();
        let probabilities = fit.prediction.rows_of(&split.test);
        let answers = Answers::new(&model.dataset().labels, &split.test, probabilities.view());
        let kept = fit.history.epochs.iter().find(|epoch| epoch.number == fit.history.kept);
        Ok(Self {
            accuracy: answers.score(Metric::Accuracy),
            macro_f1: answers.score(Metric::MacroF1),
            roc_auc: answers.score(Metric::RocAuc),
            validation: kept.and_then(|epoch| epoch.validation).map(|held_out| held_out.score),
            epochs: fit.history.epochs.len(),
            seconds,
            correctness: split
                .test
                .iter()
                .copied()
                .zip(answers.correctness().map(|c| c as f32))
                .collect(),
        })
    }
}

impl Contender {
    /// The mean and deviation of one figure over the trials.
    pub fn spread(&self, figure: fn(&Outcome) -> f64) -> Spread {
        Spread::of(self.outcomes.iter().map(figure))
    }

    /// How much more accurate this is than `other` in the same trials.
    ///
    /// Trials share their nodes, so more trials cannot shrink the doubt that comes from having
    /// only these nodes to test on. The interval adds that doubt to the scatter between trials.
    pub fn lead_over(&self, other: &Contender) -> Difference {
        let pairs = || self.outcomes.iter().zip(&other.outcomes);
        let by_trial: Vec<f64> = pairs().map(|(a, b)| a.accuracy - b.accuracy).collect();
        let mut totals: BTreeMap<u32, (f64, f64)> = BTreeMap::new();
        for (&(node, a), &(_, b)) in
            pairs().flat_map(|(a, b)| a.correctness.iter().zip(&b.correctness))
        {
            let (sum, count) = totals.entry(node).or_default();
            (*sum, *count) = (*sum + f64::from(a - b), *count + 1.0);
        }
        let mut by_node: Vec<f64> = totals.values().map(|(sum, count)| sum / count).collect();
        // One imagined win and one loss, or a few nodes that all agree would leave no doubt at all.
        by_node.extend([1.0, -1.0]);
        let margin = margin_of_mean(&by_node).hypot(margin_of_mean(&by_trial));
        Difference { mean: mean(by_trial.into_iter()), margin }
    }
}

impl Difference {
    /// Whether the whole interval is above zero.
    pub fn is_real_lead(self) -> bool {
        self.mean > self.margin
    }
}

/// Half of Student's 95 % interval for the mean of `values`; 0 for a single value.
fn margin_of_mean(values: &[f64]) -> f64 {
    let freedom = values.len() as f64 - 1.0;
    let Ok(student) = StudentsT::new(0.0, 1.0, freedom.min(1_000.0)) else { return 0.0 };
    student.inverse_cdf(0.975) * Spread::of(values.iter().copied()).std / freedom.sqrt()
}
