//! The job behind `ahat compare`: several methods on the same splits, and a verdict.

use std::collections::BTreeMap;

use graph_core::{Dataset, Scaling};
use semi_sup::{
    Approach, Classifier, Conclusion, Contender, FitError, Method, Metric, Recipe, Record, Session,
    Spread, Trial, Verdict, splits,
};
use serde::Serialize;

use crate::{
    portrait,
    report::{Axis, Figure, Report, Table},
    scores,
};

/// How the labelled nodes are divided in each trial.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The number of trials. On a given split, only the seed varies between them.
    pub trials: usize,
    /// So many of each class to train on and to validate, in place of any given split.
    pub per_class: Option<(usize, usize)>,
    /// That of the first trial; the others count up from it.
    pub seed: u64,
}

impl Plan {
    /// Per class if asked, else the dataset's split, else 60, 20 and 20 % of each class.
    pub fn trials(&self, dataset: &Dataset) -> Vec<Trial> {
        let trial = |number: u64| {
            let (labels, seed) = (&dataset.labels, self.seed.wrapping_add(number));
            let split = match (self.per_class, &dataset.split) {
                (Some((train, valid)), _) => splits::per_class(labels, train, valid, seed),
                (None, Some(given)) => given.clone(),
                (None, None) => splits::stratified(labels, 0.6, 0.2, seed),
            };
            Trial { split, seed }
        };
        (0..self.trials as u64).map(trial).collect()
    }
}

/// The baselines and the GCN; the MLP only where there are features.
pub fn default_methods(dataset: &Dataset) -> Vec<Method> {
    let mut methods = vec![Method::Majority, Method::Mlp, Method::Propagation, Method::Gcn];
    methods.retain(|&method| method != Method::Mlp || !dataset.features.is_absent());
    methods
}

/// A GNN that does not fail where the default GCN does: it lets linked nodes disagree, and has the
/// room and the freedom to learn from many labels.
pub fn second_opinion(dataset: &Dataset) -> Recipe {
    let scaling = (dataset.scaling == Scaling::Rows).then_some(Scaling::Length);
    Recipe { hidden: 64, scaling, weight_decay: 1e-4, ..Recipe::of(Method::Sage) }
}

/// How each method did, and which is best.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The number of trials.
    pub trials: usize,
    /// The sizes of each trial's split.
    pub split: SplitSizes,
    /// In the order asked for.
    pub methods: Vec<MethodScores>,
    /// The conclusion.
    pub verdict: Verdict,
    /// The verdict and its findings, a sentence at a time.
    #[serde(skip)]
    sentences: Vec<String>,
    /// The most accurate approach and the first trial, which the page portrays.
    #[serde(skip)]
    best: (Approach, Trial),
}

/// The number of nodes in each role.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct SplitSizes {
    pub train: usize,
    pub valid: usize,
    pub test: usize,
}

/// One method's test scores over the trials, from 0 to 1, and the seconds that a fit took.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct MethodScores {
    pub name: String,
    pub accuracy: Spread,
    pub macro_f1: Spread,
    pub roc_auc: Spread,
    /// The mean for each class that was tested.
    pub recall: BTreeMap<String, f64>,
    /// Of a named model's own probabilities, which `classify` would go on to calibrate.
    pub calibration_error: Spread,
    pub seconds: Spread,
    pub epochs: Spread,
    /// The score that chose each fit's epoch, if all had one. Tune by this, never by the test scores.
    pub validation: Option<Spread>,
    /// Which score that is.
    pub monitor: Metric,
    pub accuracy_by_trial: Vec<f64>,
}

/// Fits every approach in every trial, calling `done` after each fit.
///
/// If the graph seems not to help, or a GNN not to beat propagation, a [`second_opinion`] is tried,
/// and it is listed if it shows otherwise.
///
/// # Panics
/// If there is no approach or no trial.
pub fn run(
    dataset: &Dataset,
    (approaches, second_opinion): (&[Approach], Option<&Approach>),
    plan: Plan,
    done: impl Fn() + Sync,
) -> Result<Comparison, FitError> {
    let (trials, has_features) = (plan.trials(dataset), !dataset.features.is_absent());
    let judge = |contenders: &[Contender]| {
        let records: Vec<Record> = contenders.iter().map(|it| it.record.clone()).collect();
        let verdict = Verdict::of(&records, has_features);
        let answers = ["graph_helps", "gnn_beats_propagation"].map(|it| verdict.answer(it));
        (answers.iter().filter(|&&answer| answer != Some(Conclusion::Yes)).count(), verdict)
    };
    let mut contenders = semi_sup::compare(dataset, approaches, &trials, &done)?;
    let ((doubts, mut verdict), mut aside) = (judge(&contenders), None);
    if let Some(other) = second_opinion.filter(|_| has_features && doubts > 0) {
        contenders.extend(semi_sup::compare(dataset, std::slice::from_ref(other), &trials, &done)?);
        match judge(&contenders) {
            (fewer, revised) if fewer < doubts => verdict = revised,
            _ => {
                let Record { name, .. } = &contenders[approaches.len()].record;
                let accuracy = contenders[approaches.len()].record.accuracy();
                aside = Some(format!(
                    "A wider {name} was tried too; it reached {accuracy:.3} and changed no finding."
                ));
                contenders.pop();
            }
        }
    }
    let findings = scores::findings(&verdict, dataset).into_iter().chain(aside);
    let best = contenders.iter().max_by(|a, b| a.record.accuracy().total_cmp(&b.record.accuracy()));
    let split = &trials[0].split;
    Ok(Comparison {
        trials: trials.len(),
        split: SplitSizes {
            train: split.train.len(),
            valid: split.valid.len(),
            test: split.test.len(),
        },
        methods: contenders.iter().map(|contender| MethodScores::of(contender, dataset)).collect(),
        sentences: [verdict.text.clone()].into_iter().chain(findings).collect(),
        verdict,
        best: (best.expect("an approach").approach.clone(), trials[0].clone()),
    })
}

impl MethodScores {
    fn of(contender: &Contender, dataset: &Dataset) -> Self {
        let validation: Option<Vec<f64>> =
            contender.outcomes.iter().map(|fit| fit.validation).collect();
        let recall =
            dataset.labels.classes().iter().enumerate().map(|(class, name)| {
                (name.to_owned(), contender.spread(|fit| fit.recall[class]).mean)
            });
        Self {
            name: contender.record.name.clone(),
            accuracy: contender.spread(|fit| fit.accuracy),
            macro_f1: contender.spread(|fit| fit.macro_f1),
            roc_auc: contender.spread(|fit| fit.roc_auc),
            recall: recall.filter(|(_, recall)| !recall.is_nan()).collect(),
            calibration_error: contender.spread(|fit| fit.calibration_error),
            seconds: contender.spread(|fit| fit.seconds),
            epochs: contender.spread(|fit| fit.history.epochs.len() as f64),
            validation: validation.map(|scores| Spread::of(scores.into_iter())),
            monitor: contender.approach.recipe().map_or(Metric::Accuracy, |recipe| recipe.monitor),
            accuracy_by_trial: contender.record.accuracies().collect(),
        }
    }
}

impl Comparison {
    /// The verdict, the table of scores and the paired plot.
    pub fn report(&self) -> Report {
        let mut table =
            Table::new(["method", "accuracy", "macro-F1", "ROC-AUC", "seconds per fit"]);
        let shown = |Spread { mean, std }| match mean.is_nan() {
            true => String::new(),
            false => format!("{mean:.3} ± {std:.3}"),
        };
        for method in &self.methods {
            let [accuracy, f1, auc] = [method.accuracy, method.macro_f1, method.roc_auc].map(shown);
            table.row([
                method.name.clone(),
                accuracy,
                f1,
                auc,
                format!("{:.3}", method.seconds.mean),
            ]);
        }
        let (trials, SplitSizes { train, valid, test }) = (self.trials, self.split);
        let by_trial = self.methods.iter().map(|m| (&m.name, m.accuracy_by_trial.clone()));
        let mut report = Report::new("Methods compared");
        report.verdicts(&self.sentences).table(table);
        report.note(format!(
            "Mean ± deviation on the test nodes. Trials: {trials}, each with {train} training, \
             {valid} validation and {test} test nodes, the same for every method."
        ));
        report.figure(Figure::paired(
            "Each thin line is one trial.",
            Axis::linear("test accuracy"),
            by_trial,
        ));
        report.heading("Recall by class").table(self.recall_table());
        report
    }

    /// The report with pictures of the most accurate method, which is fitted once more for them.
    pub fn page(&self, dataset: &Dataset) -> Result<Report, FitError> {
        let (approach, Trial { split, seed }) = &self.best;
        let copy = Dataset { split: Some(split.clone()), ..dataset.clone() };
        let mut pictures =
            Report::new(format!("A closer look at {} in the first trial", approach.name()));
        portrait::add(
            &mut pictures,
            &Classifier::fit(copy, approach, *seed, &Session::default())?,
        )?;
        let mut report = self.report();
        report.section(pictures);
        Ok(report)
    }

    /// The classes that the best method finds least, up to a screenful.
    fn recall_table(&self) -> Table {
        let mut table =
            Table::new(["class"].into_iter().chain(self.methods.iter().map(|it| &*it.name)));
        let best =
            self.methods.iter().find(|it| it.name == self.best.0.name()).expect("one of them");
        let mut classes: Vec<_> = best.recall.iter().collect();
        classes.sort_by(|a, b| a.1.total_cmp(b.1));
        for (class, _) in classes.into_iter().take(20) {
            let recalls = self.methods.iter().map(|it| format!("{:.3}", it.recall[class]));
            table.row([class.clone()].into_iter().chain(recalls));
        }
        table
    }
}
