//! Several methods on the same splits.

use std::time::Instant;

use graph_core::{Dataset, Split};

use crate::{
    Answers, Approach, Classifier, Difference, FitError, History, Metric, Model, Prediction,
    Record, Session, Spread, Uses, side_by_side,
};

/// A split, and the seed of the fits on it.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Trial {
    pub split: Split,
    pub seed: u64,
}

/// How one approach did in every trial.
#[derive(Clone, Debug)]
pub struct Contender {
    /// Its settings.
    pub approach: Approach,
    /// Its answers, node by node.
    pub record: Record,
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
    /// [`Answers::recall`].
    pub recall: Vec<f64>,
    /// [`Answers::calibration_error`].
    pub calibration_error: f64,
    /// The validation score of the epoch that was kept, by which recipes may be tuned.
    pub validation: Option<f64>,
    /// The epochs that ran; none for `auto`.
    pub history: History,
    /// The time to fit and predict.
    pub seconds: f64,
}

/// Fits each approach in each trial, calling `done` after every fit.
pub fn compare(
    dataset: &Dataset,
    approaches: &[impl Into<Approach> + Clone],
    trials: &[Trial],
    done: impl Fn() + Sync,
) -> Result<Vec<Contender>, FitError> {
    if trials.iter().any(|trial| trial.split.test.is_empty()) {
        return Err(FitError::NothingToTest);
    }
    let contend = |approach: Approach| {
        let model = approach.recipe().map(|recipe| Model::new(dataset, recipe)).transpose()?;
        // A search keeps every thread busy by itself.
        let bytes = model.as_ref().map_or(usize::MAX, Model::memory_estimate);
        let fits = side_by_side(trials.len(), bytes, |trial| {
            let (start, trial) = (Instant::now(), &trials[trial]);
            let answer = match &model {
                Some(model) => fit_one(model, trial)?,
                None => search(dataset, &approach, trial)?,
            };
            done();
            Ok(Outcome::of(answer, start.elapsed().as_secs_f64(), dataset, &trial.split.test))
        });
        let (outcomes, trials) = fits.into_iter().collect::<Result<_, FitError>>()?;
        let record = Record { name: approach.name(), uses: Uses::of(&approach, dataset), trials };
        Ok(Contender { approach, record, outcomes })
    };
    approaches.iter().cloned().map(Into::into).map(contend).collect()
}

/// A prediction, how it was trained, and its validation score.
type Answer = (Prediction, History, Option<f64>);

fn fit_one(model: &Model, Trial { split, seed }: &Trial) -> Result<Answer, FitError> {
    let fit = model.fit(split, *seed)?;
    let kept = fit.history.epochs.iter().find(|epoch| epoch.number == fit.history.kept);
    let validation = kept.and_then(|epoch| epoch.validation).map(|held_out| held_out.score);
    Ok((fit.prediction, fit.history, validation))
}

fn search(dataset: &Dataset, approach: &Approach, trial: &Trial) -> Result<Answer, FitError> {
    let copy = Dataset { split: Some(trial.split.clone()), ..dataset.clone() };
    let fitted = Classifier::fit(copy, approach, trial.seed, &Session::default())?;
    let validation = fitted.held_out().map(|answers| answers.score(Metric::Accuracy));
    let classes = fitted.classifier.dataset().labels.classes();
    Ok((fitted.prediction.in_classes(classes, &dataset.labels), History::default(), validation))
}

impl Outcome {
    /// With the answers for a [`Record`].
    fn of(
        (prediction, history, validation): Answer,
        seconds: f64,
        dataset: &Dataset,
        test: &[u32],
    ) -> (Self, Vec<(u32, f32)>) {
        let probabilities = prediction.rows_of(test);
        let answers = Answers::new(&dataset.labels, test, probabilities.view());
        let outcome = Self {
            accuracy: answers.score(Metric::Accuracy),
            macro_f1: answers.score(Metric::MacroF1),
            roc_auc: answers.score(Metric::RocAuc),
            recall: answers.recall(),
            calibration_error: answers.calibration_error(),
            validation,
            history,
            seconds,
        };
        (outcome, Record::trial(answers))
    }
}

impl Contender {
    /// The mean and deviation of one figure over the trials.
    pub fn spread(&self, figure: impl Fn(&Outcome) -> f64 + Clone) -> Spread {
        Spread::of(self.outcomes.iter().map(figure))
    }

    /// [`Record::lead_over`].
    pub fn lead_over(&self, other: &Contender) -> Difference {
        self.record.lead_over(&other.record)
    }
}
