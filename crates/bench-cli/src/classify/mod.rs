//! The job behind `ahat classify`: choose and fit a model, label every node, and say how far to
//! trust that.

mod page;

use graph_core::Dataset;
use graph_io::{
    Container, FeatureTransform,
    wording::{counted, listed, quoted},
};
use semi_sup::{
    Approach, Checkpoint, Classifier, Doubt, Fitted, History, Session, Verdict, Watcher,
    worth_labelling,
};
use serde::Serialize;

use crate::{
    JobError, NodeModel, checkpoint,
    labelling::Labelling,
    scores::{self, Coverage, Evaluation},
};

/// What to do.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// A recipe, or by default a search.
    pub approach: Approach,
    /// Fixes every random choice.
    pub seed: u64,
    /// If set, each node also gets a set of classes that holds its true one this often.
    pub coverage: Option<f64>,
    /// Whether every given label is checked, which takes five more fits, or only the held-out ones.
    pub checks_all_labels: bool,
    /// Skips what only a saved model or a page needs.
    pub is_brief: bool,
    /// What an interrupted run of the same job left in [`NodeModel::unfinished`].
    pub resumed: Option<(Checkpoint, u32)>,
}

/// A label for every node, and how well the model did on labels that it was not fitted to.
#[derive(Debug)]
pub struct Classification {
    job: Job,
    transform: Option<FeatureTransform>,
    unfinished: Option<(Checkpoint, u32)>,
    /// The classifier and its answers.
    pub fitted: Fitted,
    /// `None` if there were too few labels to hold any out.
    pub evaluation: Option<Evaluation>,
    /// What helps, going by the held-out labels.
    pub verdict: Option<Verdict>,
    doubts: Vec<Doubt>,
}

/// A given label that the rest of the data speaks against.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Doubtful<'a> {
    pub node: &'a str,
    pub label: &'a str,
    pub probability: f32,
    pub suggested: &'a str,
    pub suggested_probability: f32,
}

/// An unlabelled node whose label would teach much.
#[derive(Clone, Debug, Serialize)]
pub struct Wanted<'a> {
    /// Its name.
    pub node: &'a str,
    /// As [`worth_labelling`] measures it.
    pub worth: f32,
}

impl Job {
    /// Does the job on `dataset`, whose features were read by `transform` if by any.
    pub fn run(
        mut self,
        dataset: Dataset,
        transform: Option<FeatureTransform>,
        watcher: &dyn Watcher,
    ) -> Result<Classification, JobError> {
        let identity = (!self.is_brief).then(|| self.identity(&dataset));
        let mut session = Session::new(watcher, checkpoint::of_job(self.resumed.take(), identity)?);
        session.is_thorough = !self.is_brief;
        let fitted = Classifier::fit(dataset, &self.approach, self.seed, &session)?;
        let unfinished = session.into_checkpoint().zip(identity.or(Some(0)));

        let known = fitted.classifier.dataset();
        let held_out = if fitted.history.epochs.is_empty() { "held-out" } else { "valid" };
        let tested = fitted.tested().map(|answers| {
            let sets = fitted.classifier.conformal().zip(self.coverage);
            let sets = sets.map(|(conformal, coverage)| Coverage::of(answers, conformal, coverage));
            Evaluation { sets, ..Evaluation::of("test", answers, known) }
        });
        let evaluation =
            tested.or_else(|| Some(Evaluation::of(held_out, fitted.held_out()?, known)));
        let verdict = (fitted.records.len() > 1)
            .then(|| Verdict::of(&fitted.records, !known.features.is_absent()));
        let doubts = match self.checks_all_labels && unfinished.is_none() {
            true => fitted.classifier.doubts(self.seed)?,
            false => fitted.held_out().map(Doubt::among).unwrap_or_default(),
        };
        Ok(Classification { job: self, transform, unfinished, fitted, evaluation, verdict, doubts })
    }

    /// A checksum of all that training depends on. More time may be given to a resumed job.
    fn identity(&self, dataset: &Dataset) -> u32 {
        let untimed =
            self.approach.with([("time_budget".to_owned(), 1.0.into())].into_iter().collect());
        let mut all = Container::new("job", &(untimed.ok(), self.seed));
        all.put_dataset(dataset);
        all.checksum()
    }
}

impl Classification {
    fn dataset(&self) -> &Dataset {
        self.fitted.classifier.dataset()
    }

    /// The answer for every node.
    pub fn labelling(&self) -> Labelling<'_> {
        let sets = self.fitted.classifier.conformal().zip(self.job.coverage);
        Labelling {
            dataset: self.dataset(),
            prediction: &self.fitted.prediction,
            only: None,
            sets,
            bases: None,
        }
    }

    /// Whether training was cut short by the watcher.
    pub fn is_unfinished(&self) -> bool {
        self.unfinished.is_some()
    }

    /// What `--save` stores.
    pub fn model(&self) -> NodeModel {
        NodeModel {
            classifier: self.fitted.classifier.clone(),
            approach: self.job.approach.clone(),
            seed: self.job.seed,
            transform: self.transform.clone(),
            unfinished: self.unfinished.clone(),
        }
    }

    /// The doubtful labels, the gravest first.
    pub fn doubtful(&self) -> impl ExactSizeIterator<Item = Doubtful<'_>> {
        let Dataset { names, labels, .. } = self.dataset();
        self.doubts.iter().map(|&Doubt { node, given, suggested }| Doubtful {
            node: names.name(node),
            label: labels.classes().name(given.0),
            probability: given.1,
            suggested: labels.classes().name(suggested.0),
            suggested_probability: suggested.1,
        })
    }

    /// Up to `count` nodes to label next, the worthiest first.
    pub fn label_next(&self, count: usize) -> impl ExactSizeIterator<Item = Wanted<'_>> {
        let picks = worth_labelling(self.dataset(), &self.fitted.prediction, count).into_iter();
        picks.map(|(node, worth)| Wanted { node: self.dataset().names.name(node), worth })
    }

    /// What was done and how far to trust it, in a few sentences.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(self.choice());
        match &self.evaluation {
            Some(evaluation) => lines.extend(evaluation.summary()),
            None => lines.push(
                "This cannot be evaluated, since no labels could be held out; the probabilities are \
                 not calibrated.".to_owned(),
            ),
        }
        if self.job.coverage.is_some() && self.fitted.classifier.conformal().is_none() {
            lines.push(
                "There are no sets, since they need labels that are held out from training."
                    .to_owned(),
            );
        }
        if let Some((verdict, held_out)) = self.verdict.as_ref().zip(self.fitted.held_out()) {
            let mut findings = scores::findings(verdict, self.dataset());
            if let Some(last) = findings.last_mut().filter(|_| self.fitted.tested().is_some()) {
                *last += &format!(
                    " These findings are from {}.",
                    counted(held_out.nodes().len(), "held-out label")
                );
            }
            lines.extend(findings);
        }
        if let unknown @ 1.. = self.labelling().unknown() {
            let nodes = self.dataset().names.len();
            lines.push(format!(
                "Unknown, since no path leads to a label: {unknown} of {nodes} nodes."
            ));
        }
        lines
    }

    /// The doubtful labels and the nodes to label next, in a line each.
    pub fn advice(&self) -> Vec<String> {
        let doubtful = (!self.doubts.is_empty()).then(|| {
            let nodes = listed(self.doubtful().map(|it| quoted(it.node)));
            format!("Doubtful among the {}, and kept: {nodes}.", self.checked())
        });
        let next: Vec<String> = self.label_next(5).map(|it| quoted(it.node)).collect();
        let next =
            (!next.is_empty()).then(|| format!("Most worth labelling next: {}.", listed(next)));
        doubtful.into_iter().chain(next).collect()
    }

    fn checked(&self) -> String {
        match self.fitted.held_out().filter(|_| !self.job.checks_all_labels) {
            Some(answers) => counted(answers.nodes().len(), "held-out label"),
            None => counted(self.dataset().labels.labelled().len(), "given label"),
        }
    }

    fn choice(&self) -> Option<String> {
        let Fitted { standings, history: History { epochs, kept }, folds, classifier, .. } =
            &self.fitted;
        if let Some(recipe) = self.job.approach.recipe() {
            let seconds: f64 = epochs.iter().map(|epoch| epoch.seconds).sum();
            let is_late = epochs.len() < recipe.epochs
                && recipe.time_budget.is_some_and(|most| seconds >= 0.9 * most);
            let (model, cause) =
                (recipe.model, if is_late { ", when the time ran out," } else { "" });
            return epochs.last().map(|last| {
                format!("Trained {model} until epoch {}{cause} and kept epoch {kept}.", last.number)
            });
        }
        if standings.is_empty() {
            let names: Vec<&str> =
                classifier.members().iter().map(|member| &*member.name).collect();
            return Some(format!(
                "Too few labels to choose a model by, so auto used {}.",
                names.join(" with ")
            ));
        }
        let mut chosen: Vec<_> = standings.iter().filter(|standing| standing.share > 0.0).collect();
        chosen.sort_by(|a, b| b.share.total_cmp(&a.share));
        let chosen = match chosen[..] {
            [only] => only.name.clone(),
            _ => {
                let parts =
                    chosen.iter().map(|it| format!("{} ({:.0} %)", it.name, 100.0 * it.share));
                format!("a blend of {}", parts.collect::<Vec<_>>().join("; "))
            }
        };
        let (tried, folds) = (
            standings.len(),
            if *folds > 1 { format!(" in {folds} folds") } else { String::new() },
        );
        let untried = match standings.iter().any(|it| it.recipe.model.is_trained()) {
            true => "",
            false => " There was too little memory or time to try a GNN.",
        };
        Some(format!("Of {tried} models tried{folds}, auto chose {chosen}.{untried}"))
    }
}

impl Serialize for Classification {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let (Self { job, fitted, .. }, mut object) = (self, serializer.serialize_map(None)?);
        let held_out =
            fitted.held_out().map(|answers| Evaluation::of("held-out", answers, self.dataset()));
        object.serialize_entry("model", &job.approach.name())?;
        object.serialize_entry("recipe", &job.approach)?;
        object.serialize_entry("epochs", &fitted.history.epochs.len())?;
        object.serialize_entry("kept_epoch", &fitted.history.kept)?;
        object.serialize_entry("members", fitted.classifier.members())?;
        object.serialize_entry("candidates", &fitted.standings)?;
        object.serialize_entry("held_out_accuracy", &held_out.map(|it| it.accuracy))?;
        object.serialize_entry("evaluation", &self.evaluation)?;
        object.serialize_entry(
            "findings",
            self.verdict.as_ref().map_or(&[][..], |it| &it.findings),
        )?;
        object.serialize_entry("doubtful", &self.doubtful().collect::<Vec<_>>())?;
        object.serialize_entry("label_next", &self.label_next(20).collect::<Vec<_>>())?;
        object.serialize_entry("interrupted", &self.is_unfinished())?;
        object.serialize_entry("predictions", &self.labelling())?;
        object.end()
    }
}
