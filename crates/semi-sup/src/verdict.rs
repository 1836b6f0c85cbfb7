//! Whether differences in accuracy are real, and what they say about the data.

use std::collections::BTreeSet;

use graph_core::Dataset;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::{Answers, Approach, Method, Spread, metrics::mean};

/// With fewer nodes to test on, finding no difference says nothing.
const FEWEST_NODES: usize = 20;

/// How right one method was about each test node of each trial.
#[derive(Clone, Debug)]
pub struct Record {
    /// The method's.
    pub name: String,
    /// What it draws on.
    pub uses: Uses,
    /// [`Record::trial`] for each trial.
    pub trials: Vec<Vec<(u32, f32)>>,
}

/// What a method draws on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uses {
    /// Only the shares of the classes.
    Nothing,
    /// The features and not the graph.
    Features,
    /// The graph, to propagate labels.
    Propagation,
    /// The graph, in a GNN without features.
    Graph,
    /// Both, in a GNN.
    Both,
    /// Whatever did best, so it answers no question about the data.
    Any,
}

/// A difference in accuracy, with its 95 % interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// The mean over trials.
    pub mean: f64,
    /// Half the width of the interval.
    pub margin: f64,
}

/// Which method is best and what helps, as far as the data can tell.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    /// The method whose lead over every other is beyond its 95 % interval.
    pub winner: Option<String>,
    /// The same in words.
    pub text: String,
    /// The questions that these methods can answer.
    pub findings: Vec<Finding>,
}

/// The answer to one question, from the best method on either side of it.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// `graph_helps`, `features_help` or `gnn_beats_propagation`.
    pub question: &'static str,
    /// The answer.
    pub answer: Conclusion,
    /// Of the method that speaks for yes. The interval is widened for having picked the best.
    pub lead: Difference,
    /// The same in words.
    pub text: String,
}

/// What a [`Difference`] allows one to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Conclusion {
    #[serde(rename = "yes")]
    Yes,
    #[serde(rename = "no")]
    No,
    #[serde(rename = "no real difference")]
    NoRealDifference,
    #[serde(rename = "too few labels to tell")]
    TooFewLabels,
}

struct Question {
    key: &'static str,
    yes: &'static [Uses],
    no: &'static [Uses],
    /// For each [`Conclusion`].
    sentences: [&'static str; 4],
}

impl Uses {
    /// Of an approach on this dataset.
    pub fn of(approach: &Approach, dataset: &Dataset) -> Self {
        let Some(recipe) = approach.recipe() else { return Self::Any };
        match recipe.model {
            Method::Majority if !recipe.correct_and_smooth => Self::Nothing,
            Method::Majority | Method::Propagation => Self::Propagation,
            Method::Mlp if !recipe.correct_and_smooth => Self::Features,
            _ if recipe.reads_features(dataset) => Self::Both,
            _ => Self::Graph,
        }
    }
}

impl Record {
    /// Each node with its [`Answers::correctness`].
    pub fn trial(answers: Answers) -> Vec<(u32, f32)> {
        answers.nodes().iter().copied().zip(answers.correctness().map(|c| c as f32)).collect()
    }

    /// The accuracy in each trial.
    pub fn accuracies(&self) -> impl Iterator<Item = f64> + Clone {
        self.trials.iter().map(|trial| mean(trial.iter().map(|&(_, right)| right.into())))
    }

    /// The mean over the trials.
    pub fn accuracy(&self) -> f64 {
        mean(self.accuracies())
    }

    /// How much more accurate this is than `other` in the same trials.
    ///
    /// Trials share their nodes, so more trials cannot shrink the doubt that comes from having
    /// only these nodes to test on. The interval counts each node as one answer, however often it
    /// was tested, and adds that doubt to the scatter between trials.
    pub fn lead_over(&self, other: &Record) -> Difference {
        self.lead_among(other, 1).0
    }

    /// As one of so many comparisons, which share the 5 % of doubt. Also counts the nodes.
    fn lead_among(&self, other: &Record, comparisons: usize) -> (Difference, usize) {
        let by_trial: Vec<f64> =
            self.accuracies().zip(other.accuracies()).map(|(a, b)| a - b).collect();
        let pairs = self.trials.iter().flatten().zip(other.trials.iter().flatten());
        // One imagined win and one loss, or a few nodes that all agree would leave no doubt at all.
        let by_answer = pairs.map(|(a, b)| f64::from(a.1 - b.1)).chain([1.0, -1.0]);
        let nodes =
            self.trials.iter().flatten().map(|&(node, _)| node).collect::<BTreeSet<_>>().len();
        let margin = |values: Spread, count: usize| {
            margin_of_mean(values, count, 0.025 / comparisons as f64)
        };
        let trials = Spread::of(by_trial.iter().copied());
        let margin = margin(Spread::of(by_answer), nodes + 2).hypot(margin(trials, by_trial.len()));
        (Difference { mean: trials.mean, margin }, nodes)
    }

    fn against(&self, other: &Record, comparisons: usize) -> (Conclusion, Difference, String) {
        let (lead, nodes) = self.lead_among(other, comparisons);
        let conclusion = match lead.mean {
            _ if lead.is_real_lead() => Conclusion::Yes,
            behind if -behind > lead.margin => Conclusion::No,
            _ if nodes < FEWEST_NODES => Conclusion::TooFewLabels,
            _ => Conclusion::NoRealDifference,
        };
        let (ours, verb) = (&self.name, if lead.mean < 0.0 { "trails" } else { "leads" });
        let (points, margin) = (100.0 * lead.mean.abs(), 100.0 * lead.margin);
        (
            conclusion,
            lead,
            format!("{ours} {verb} {} by {points:.1} ± {margin:.1} points", other.name),
        )
    }
}

impl Difference {
    /// Whether the whole interval is above zero.
    pub fn is_real_lead(self) -> bool {
        self.mean > self.margin
    }
}

/// Half of Student's interval for the mean of `count` independent values; 0 for a single one.
fn margin_of_mean(values: Spread, count: usize, tail: f64) -> f64 {
    let freedom = count as f64 - 1.0;
    let Ok(student) = StudentsT::new(0.0, 1.0, freedom.min(1_000.0)) else { return 0.0 };
    student.inverse_cdf(1.0 - tail) * values.std / freedom.sqrt()
}

impl Verdict {
    /// From the records of the same trials, on data that has features or not.
    pub fn of(records: &[Record], has_features: bool) -> Self {
        let mut ranked: Vec<&Record> = records.iter().collect();
        ranked.sort_by(|a, b| b.accuracy().total_cmp(&a.accuracy()));
        let findings = questions(has_features).iter().filter_map(|it| it.ask(&ranked)).collect();
        let leads = ranked.iter().skip(1).map(|other| ranked[0].against(other, 1));
        let doubtful = leads.clone().find(|(conclusion, ..)| *conclusion != Conclusion::Yes);
        let Some((conclusion, _, lead)) = doubtful.or(leads.into_iter().next()) else {
            let text = "There is only one method, so nothing to compare it with.".to_owned();
            return Self { winner: None, text, findings };
        };
        let opening = match conclusion {
            Conclusion::Yes => "A real difference",
            Conclusion::TooFewLabels => "Too few labels to tell",
            Conclusion::No | Conclusion::NoRealDifference => "No real difference",
        };
        let winner = (conclusion == Conclusion::Yes).then(|| ranked[0].name.clone());
        Self { winner, text: format!("{opening}: {lead} (95 % interval)."), findings }
    }

    /// The answer to the question with this key, if it was asked.
    pub fn answer(&self, question: &str) -> Option<Conclusion> {
        self.findings.iter().find(|finding| finding.question == question).map(|it| it.answer)
    }
}

fn questions(has_features: bool) -> [Question; 3] {
    use Uses::*;
    [
        Question {
            key: "graph_helps",
            yes: &[Propagation, Graph, Both],
            no: if has_features { &[Features] } else { &[Nothing] },
            sentences: [
                "The graph helps",
                "The graph does not help",
                "The graph does not help beyond chance",
                "Too few labels to tell whether the graph helps",
            ],
        },
        Question {
            key: "features_help",
            yes: &[Features, Both],
            no: &[Propagation, Graph],
            sentences: [
                "The features help",
                "The features do not help",
                "The features do not help beyond chance",
                "Too few labels to tell whether the features help",
            ],
        },
        Question {
            key: "gnn_beats_propagation",
            yes: &[Graph, Both],
            no: &[Propagation],
            sentences: [
                "A GNN beats label propagation",
                "Label propagation beats the GNN",
                "No real difference between a GNN and label propagation",
                "Too few labels to tell whether a GNN beats label propagation",
            ],
        },
    ]
}

impl Question {
    fn ask(&self, ranked: &[&Record]) -> Option<Finding> {
        let side = |uses: &[Uses]| -> Vec<&Record> {
            ranked.iter().copied().filter(|record| uses.contains(&record.uses)).collect()
        };
        let (yes, no) = (side(self.yes), side(self.no));
        let (answer, lead, figures) = yes.first()?.against(no.first()?, yes.len().max(no.len()));
        let text = format!("{}: {figures}.", self.sentences[answer as usize]);
        Some(Finding { question: self.key, answer, lead, text })
    }
}
