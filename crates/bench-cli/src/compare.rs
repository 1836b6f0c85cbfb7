//! The job behind `ahat compare`: several methods on the same splits, and a verdict.

use graph_core::Dataset;
use semi_sup::{Contender, FitError, Method, Metric, Recipe, Spread, Trial, splits, winner};
use serde::Serialize;

use crate::report::{Axis, Figure, Report, Table};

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
    pub name: Method,
    pub accuracy: Spread,
    pub macro_f1: Spread,
    pub roc_auc: Spread,
    pub seconds: Spread,
    pub epochs: Spread,
    /// The score that chose each fit's epoch, if all had one. Tune by this, never by the test scores.
    pub validation: Option<Spread>,
    /// Which score that is.
    pub monitor: Metric,
    pub accuracy_by_trial: Vec<f64>,
}

/// Which method is best, if the data can tell.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    /// The method whose lead over every other is beyond its 95 % interval.
    pub winner: Option<Method>,
    /// The same in words.
    pub text: String,
}

/// Fits every recipe in every trial, calling `done` after each fit.
///
/// # Panics
/// If there is no recipe or no trial.
pub fn run(
    dataset: &Dataset,
    recipes: &[Recipe],
    plan: Plan,
    done: impl Fn() + Sync,
) -> Result<Comparison, FitError> {
    let trials = plan.trials(dataset);
    let contenders = semi_sup::compare(dataset, recipes, &trials, done)?;
    let split = &trials[0].split;
    Ok(Comparison {
        trials: trials.len(),
        split: SplitSizes {
            train: split.train.len(),
            valid: split.valid.len(),
            test: split.test.len(),
        },
        methods: contenders.iter().map(MethodScores::of).collect(),
        verdict: Verdict::of(&contenders),
    })
}

impl MethodScores {
    fn of(contender: &Contender) -> Self {
        let validation: Option<Vec<f64>> =
            contender.outcomes.iter().map(|fit| fit.validation).collect();
        Self {
            name: contender.recipe.model,
            accuracy: contender.spread(|fit| fit.accuracy),
            macro_f1: contender.spread(|fit| fit.macro_f1),
            roc_auc: contender.spread(|fit| fit.roc_auc),
            seconds: contender.spread(|fit| fit.seconds),
            epochs: contender.spread(|fit| fit.epochs as f64),
            validation: validation.map(|scores| Spread::of(scores.into_iter())),
            monitor: contender.recipe.monitor,
            accuracy_by_trial: contender.outcomes.iter().map(|fit| fit.accuracy).collect(),
        }
    }
}

impl Verdict {
    fn of(contenders: &[Contender]) -> Self {
        let accuracy = |contender: &Contender| contender.spread(|fit| fit.accuracy).mean;
        let mut ranked: Vec<&Contender> = contenders.iter().collect();
        ranked.sort_by(|a, b| accuracy(b).total_cmp(&accuracy(a)));
        let (best, others) = (ranked[0], &ranked[1..]);
        let lead = |other: &Contender| {
            let (lead, best, other) =
                (best.lead_over(other), best.recipe.model, other.recipe.model);
            format!(
                "{best} leads {other} by {:.1} ± {:.1} points",
                100.0 * lead.mean,
                100.0 * lead.margin
            )
        };
        let text = match (
            others.first(),
            others.iter().find(|other| !best.lead_over(other).is_real_lead()),
        ) {
            (None, _) => "There is only one method, so nothing to compare it with.".to_owned(),
            (_, Some(close)) => format!("No real difference: {} (95 % interval).", lead(close)),
            (Some(second), None) => format!("A real difference: {} (95 % interval).", lead(second)),
        };
        Self { winner: winner(contenders).map(|at| contenders[at].recipe.model), text }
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
                method.name.to_string(),
                accuracy,
                f1,
                auc,
                format!("{:.3}", method.seconds.mean),
            ]);
        }
        let (trials, SplitSizes { train, valid, test }) = (self.trials, self.split);
        let by_trial =
            self.methods.iter().map(|m| (m.name.to_string(), m.accuracy_by_trial.clone()));
        let mut report = Report::new("Methods compared");
        report.verdict(&self.verdict.text).table(table);
        report.note(format!(
            "Mean ± deviation on the test nodes. Trials: {trials}, each with {train} training, \
             {valid} validation and {test} test nodes, the same for every method."
        ));
        report.figure(Figure::paired(
            "Each thin line is one trial.",
            Axis::linear("test accuracy"),
            by_trial,
        ));
        report
    }
}
