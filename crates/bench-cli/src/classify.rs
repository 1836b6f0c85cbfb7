//! The job behind `ahat classify`: fit one model and label every node.

use graph_core::{Dataset, Split};
use semi_sup::{Fit, FitError, History, Method, Metric, Model, Observer, Recipe, splits};
use serde::Serialize;

use crate::report::{Axis, Figure, Report, Series, Table};

/// The share of labels that is held out when they come with no split.
const HELD_OUT: f64 = 0.2;

/// A label for every node, and how well the model did on labels that it was not fitted to.
#[derive(Debug)]
pub struct Classification<'a> {
    dataset: &'a Dataset,
    recipe: Recipe,
    fit: Fit,
    /// Whether each node's own label stands. A test node's does not, since it was held out.
    given: Vec<bool>,
    /// Of the fit that was evaluated, which need not be the last.
    history: History,
    /// `None` if there were too few labels to hold any out.
    pub evaluation: Option<Evaluation>,
}

/// Scores on held-out labels.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// `test`, or `valid` if these labels also chose the epoch.
    pub on: &'static str,
    /// The number of held-out nodes.
    pub nodes: usize,
    /// [`Metric::Accuracy`].
    pub accuracy: f64,
    /// [`Metric::MacroF1`].
    pub macro_f1: f64,
    /// [`Metric::RocAuc`].
    pub roc_auc: f64,
    /// The accuracy of always answering with the commonest class.
    pub majority: f64,
}

/// One label of one node.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row<'a> {
    /// The user's name for the node.
    pub node: &'a str,
    /// The user's name for the class; `None` if unknown.
    pub label: Option<&'a str>,
    /// The model's probability of that class; 1 for a given label.
    pub probability: Option<f32>,
    /// `given`, `predicted` or `unknown`.
    pub status: &'static str,
}

/// The GCN where there are features, and otherwise label propagation, which it would not beat.
pub fn default_method(dataset: &Dataset) -> Method {
    if dataset.features.is_absent() { Method::Propagation } else { Method::Gcn }
}

/// Fits `recipe` on the dataset's split. Without one, it holds out a fifth of the labels to choose
/// the number of epochs and to be scored on, then fits again on all of them.
pub fn run<'a>(
    dataset: &'a Dataset,
    recipe: &Recipe,
    seed: u64,
    observe: Observer,
) -> Result<Classification<'a>, FitError> {
    let (labels, mut model) = (&dataset.labels, Model::new(dataset, recipe)?);
    let everything = Split { train: labels.labelled(), ..Split::default() };
    let split = dataset.split.clone().unwrap_or_else(|| {
        let Split { train, valid, .. } = splits::stratified(labels, 1.0 - HELD_OUT, HELD_OUT, seed);
        if valid.is_empty() { everything.clone() } else { Split { train, valid, test: Vec::new() } }
    });
    let mut fit = model.fit_observed(&split, seed, observe)?;

    let baseline =
        Model::new(dataset, &Recipe::of(Method::Majority))?.fit(&split, seed)?.prediction;
    let held_out = [("test", &split.test), ("valid", &split.valid)];
    let evaluation =
        held_out.into_iter().find(|(_, nodes)| !nodes.is_empty()).map(|(on, nodes)| {
            let [accuracy, macro_f1, roc_auc] = [Metric::Accuracy, Metric::MacroF1, Metric::RocAuc]
                .map(|metric| fit.prediction.score(metric, labels, nodes));
            let majority = baseline.score(Metric::Accuracy, labels, nodes);
            Evaluation { on, nodes: nodes.len(), accuracy, macro_f1, roc_auc, majority }
        });
    drop(baseline);
    let history = fit.history.clone();
    if dataset.split.is_none() && split != everything {
        model = model.repeating(&fit);
        drop(fit);
        fit = model.fit_observed(&everything, seed, observe)?;
    }

    let mut given = vec![false; labels.node_count()];
    everything.train.iter().for_each(|&node| given[node as usize] = true);
    split.test.iter().for_each(|&node| given[node as usize] = false);
    Ok(Classification { dataset, recipe: recipe.clone(), fit, given, history, evaluation })
}

impl Classification<'_> {
    /// One row for each node, in the order that they were read; with several labels, one for each.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let Self { dataset: Dataset { names, labels, .. }, fit: Fit { prediction, .. }, .. } = self;
        (0..names.len() as u32).flat_map(move |node| {
            let row = |status, class: u32, probability| Row {
                node: names.name(node),
                label: Some(labels.classes().name(class)),
                probability: Some(probability),
                status,
            };
            if self.given[node as usize] {
                return labels.of(node).iter().map(|&class| row("given", class, 1.0)).collect();
            }
            let p = prediction.of(node);
            let classes: Vec<u32> = prediction.classes_of(node).collect();
            match classes.is_empty() {
                true => vec![Row {
                    node: names.name(node),
                    label: None,
                    probability: None,
                    status: "unknown",
                }],
                false => classes.into_iter().map(|c| row("predicted", c, p[c as usize])).collect(),
            }
        })
    }

    /// The number of nodes that no label reached.
    pub fn unknown(&self) -> usize {
        let unknown =
            |&node: &usize| !self.given[node] && !self.fit.prediction.is_known(node as u32);
        (0..self.given.len()).filter(unknown).count()
    }

    /// What was done and how far to trust it, in a few sentences.
    pub fn summary(&self) -> Vec<String> {
        let (model, History { epochs, kept }) = (self.recipe.model, &self.history);
        let mut lines = Vec::new();
        if !epochs.is_empty() {
            let seconds: f64 = epochs.iter().map(|epoch| epoch.seconds).sum();
            let is_late = epochs.len() < self.recipe.epochs
                && self.recipe.time_budget.is_some_and(|budget| seconds >= 0.9 * budget);
            let cause = if is_late { ", when the time ran out," } else { "" };
            lines.push(format!(
                "{model}: trained until epoch {}{cause} and kept epoch {kept}",
                epochs.len()
            ));
        }
        lines.push(match &self.evaluation {
            None if self.dataset.split.is_some() => format!("{model}: cannot be evaluated, since no label is marked valid or test"),
            None => format!(
                "{model}: cannot be evaluated, since the classes cannot spare {} labels; `ahat compare` estimates from fewer",
                splits::FEWEST_VALID
            ),
            Some(Evaluation { on, nodes, accuracy, macro_f1, majority, .. }) => {
                let role = match (*on, epochs.is_empty()) {
                    ("test", _) => "test nodes",
                    (_, true) => "held-out nodes",
                    (_, false) => "held-out nodes, which also chose the epoch",
                };
                format!(
                    "{model}: accuracy {accuracy:.3} and macro-F1 {macro_f1:.3} on {nodes} {role}; \
                     the commonest class alone has accuracy {majority:.3}"
                )
            }
        });
        if self.unknown() > 0 {
            lines.push(format!(
                "unknown, since no path leads to a label: {} of {} nodes",
                self.unknown(),
                self.given.len()
            ));
        }
        lines
    }

    /// The summary, the count of each class and the learning curve.
    pub fn report(&self) -> Report {
        let mut report = Report::new("Node labels");
        report.verdict(self.summary().join(". ") + ".");
        let classes = self.dataset.labels.classes();
        let mut counts = vec![[0usize; 2]; classes.len()];
        for row in self.rows() {
            if let Some(class) = row.label.and_then(|label| classes.id(label)) {
                counts[class as usize][usize::from(row.status == "predicted")] += 1;
            }
        }
        let mut table = Table::new(["label", "given", "predicted"]);
        for (class, [given, predicted]) in classes.iter().zip(counts) {
            table.row([class, &given.to_string(), &predicted.to_string()]);
        }
        report.table(table);

        let epochs = || self.history.epochs.iter();
        let training = Series::new("training", epochs().map(|e| (e.number as f64, e.loss.into())));
        let held_out = epochs().filter_map(|e| Some((e.number as f64, e.validation?.loss.into())));
        let held_out = self.evaluation.as_ref().map(|_| Series::new("validation", held_out));
        if epochs().len() > 1 {
            let (x, y) = (Axis::linear("epoch"), Axis::linear("cross-entropy").including(0.0));
            report.figure(Figure::lines(
                "The loss in each epoch.",
                x,
                y,
                [training].into_iter().chain(held_out),
            ));
        }
        report
    }
}

impl Serialize for Classification<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Object<'a> {
            model: Method,
            recipe: &'a Recipe,
            epochs: usize,
            kept_epoch: usize,
            evaluation: &'a Option<Evaluation>,
            predictions: Vec<Row<'a>>,
        }
        let Self { recipe, history, evaluation, .. } = self;
        let (epochs, kept_epoch, predictions) =
            (history.epochs.len(), history.kept, self.rows().collect());
        Object { model: recipe.model, recipe, epochs, kept_epoch, evaluation, predictions }
            .serialize(serializer)
    }
}
