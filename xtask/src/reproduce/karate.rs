//! Zachary's karate club: without features, does a GCN beat label propagation?

use anyhow::{Context, Result, ensure};
use bench_cli::report::{Axis, Figure, Report, Table};
use graph_core::{Dataset, Split};
use graph_io::datasets;
use semi_sup::{Contender, Fit, Metric, Model, Recipe, Trial, compare, splits, unobserved};
use serde::Deserialize;

use super::{Study, plus_minus};
use crate::{task, workspace};

pub const STUDY: Study = Study { name: "karate", is_quick: true, recipes: &RECIPES, run };
const RECIPES: [&str; 2] = ["karate-gcn.toml", "karate-propagation.toml"];

const METHODS: [&str; 2] = ["GCN", "label propagation"];
const LABELS_PER_CLUB: usize = 2;
const OWN_TRIALS: u64 = 2000;
/// What a NumPy implementation in float64 gives: on the recorded trials, and on 2,000 of its own.
const NUMPY: [[&str; 2]; 2] = [["0.87 ± 0.10", "0.91 ± 0.04"], ["0.895", "0.893"]];

/// The inputs of one trial in `karate_trials.json`.
#[derive(Deserialize)]
struct Recorded {
    labelled: Vec<u32>,
    w1: Vec<Vec<f32>>,
    w2: Vec<Vec<f32>>,
}

fn run() -> Result<Report> {
    let recipes = &task::recipes(RECIPES)?;
    let club = datasets::load("karate")?;
    let recorded = recorded_accuracies(&club, recipes)?;
    let trial =
        |seed| Trial { split: splits::per_class(&club.labels, LABELS_PER_CLUB, 0, seed), seed };
    let own = compare(&club, recipes, &(0..OWN_TRIALS).map(trial).collect::<Vec<_>>(), || ())?;

    let mut table = Table::new(["method", "10 recorded trials", "NumPy", "2,000 trials", "NumPy"]);
    for (at, method) in METHODS.into_iter().enumerate() {
        let own: Vec<f64> = own[at].outcomes.iter().map(|outcome| outcome.accuracy).collect();
        let (recorded, own) = (plus_minus(&recorded[at], 2), plus_minus(&own, 3));
        table.row([method, &recorded, NUMPY[0][at], &own, NUMPY[1][at]]);
    }
    let caption = "The ten recorded trials. A thin line joins the two methods on one set of labels, \
                   and the thick line joins their means.";
    let mut report = Report::new("The karate club");
    report
        .verdict(verdict(&own[0], &own[1]))
        .paragraph(
            "Zachary's karate club has 34 members, who split into two clubs. Each trial labels two \
             members of each club and scores the other 30. The members have no features, so the \
             GCN knows what label propagation knows: who is linked to whom.",
        )
        .table(table)
        .figure(Figure::paired(caption, Axis::linear("accuracy"), METHODS.iter().zip(recorded)))
        .note(format!(
            "Accuracy as mean ± population deviation. The recorded trials take their labels and \
             starting weights from karate_trials.json, and the 2,000 from ahat's own seeds. \
             Recipes: {}.",
            RECIPES.join(", ")
        ));
    Ok(report)
}

fn verdict(gcn: &Contender, propagation: &Contender) -> String {
    let finding = match gcn.lead_over(propagation).is_real_lead() {
        true => "Even without features the GCN beats",
        false => "Without features the GCN gains nothing over",
    };
    let [gcn, propagation] = [gcn, propagation].map(|it| it.spread(|fit| fit.accuracy).mean);
    format!("{finding} label propagation: {gcn:.3} against {propagation:.3} over 2,000 trials.")
}

/// Methods × trials.
fn recorded_accuracies(club: &Dataset, [gcn, propagation]: &[Recipe; 2]) -> Result<[Vec<f64>; 2]> {
    let (gcn, propagation) = (Model::new(club, gcn)?, Model::new(club, propagation)?);
    let mut accuracies = [Vec::new(), Vec::new()];
    for trial in read_trials::<Recorded>()? {
        let split = trial.split(club);
        let fits = [trial.fit(&gcn)?, propagation.fit(&split, 0)?];
        for (accuracies, fit) in accuracies.iter_mut().zip(fits) {
            accuracies.push(fit.prediction.score(Metric::Accuracy, &club.labels, &split.test));
        }
    }
    Ok(accuracies)
}

fn read_trials<T: serde::de::DeserializeOwned>() -> Result<Vec<T>> {
    #[derive(Deserialize)]
    struct File<T> {
        trials: Vec<T>,
    }
    let parse = |text: &str| serde_json::from_str::<File<T>>(text);
    Ok(workspace::read("xtask/experiments/karate_trials.json", parse)?.trials)
}

impl Recorded {
    fn split(&self, club: &Dataset) -> Split {
        let (train, test) = club.labels.labelled().iter().partition(|n| self.labelled.contains(n));
        Split { train, valid: Vec::new(), test }
    }

    /// Trains `gcn` from the recorded weights.
    fn fit(&self, gcn: &Model) -> Result<Fit> {
        let mut params = gcn.starting_params(0);
        for (name, rows) in [("layer1.weight", &self.w1), ("layer2.weight", &self.w2)] {
            let misfit = "the recorded weights are those of two layers with 8 hidden units";
            let (param, values) = (params.layout().find(name).context(misfit)?, rows.concat());
            ensure!(param.range().len() == values.len(), misfit);
            params.slice_mut(param).copy_from_slice(&values);
        }
        Ok(gcn.fit_from(params, &self.split(gcn.dataset()), 0, &mut unobserved)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The file is in float64; 200 steps in float32 drift by about 1e-6.
    const TOLERANCE: f32 = 1e-5;

    #[derive(Deserialize)]
    struct Checked {
        #[serde(flatten)]
        inputs: Recorded,
        expected: Expected,
    }

    #[derive(Deserialize)]
    struct Expected {
        loss_first: f32,
        loss_last: f32,
        gcn_probabilities: Vec<Vec<f32>>,
        gcn_accuracy: f64,
        propagation_scores: Vec<Vec<f32>>,
        propagation_accuracy: f64,
    }

    fn setting() -> (Dataset, [Recipe; 2], Vec<Checked>) {
        (datasets::load("karate").unwrap(), task::recipes(RECIPES).unwrap(), read_trials().unwrap())
    }

    #[track_caller]
    fn assert_close(ours: &[f32], expected: &[f32]) {
        assert_eq!(ours.len(), expected.len());
        for (ours, expected) in ours.iter().zip(expected) {
            assert!((ours - expected).abs() < TOLERANCE, "{ours} should be {expected}");
        }
    }

    #[test]
    fn the_200th_forward_pass_gives_the_recorded_probabilities() {
        let (club, [gcn, _], trials) = setting();
        let one_update_short = Model::new(&club, &Recipe { epochs: 199, ..gcn }).unwrap();
        for Checked { inputs, expected } in trials {
            let prediction = inputs.fit(&one_update_short).unwrap().prediction;
            let ours = prediction.probabilities();
            assert_close(ours.as_slice().unwrap(), &expected.gcn_probabilities.concat());
        }
    }

    #[test]
    fn training_starts_and_ends_at_the_recorded_losses() {
        let (club, [gcn, _], trials) = setting();
        for Checked { inputs, expected } in trials {
            let epochs = inputs.fit(&Model::new(&club, &gcn).unwrap()).unwrap().history.epochs;
            let losses = [epochs[0].loss, epochs[199].loss];
            assert_close(&losses, &[expected.loss_first, expected.loss_last]);
        }
    }

    #[test]
    fn spreading_gives_the_recorded_scores() {
        let (club, [_, recipe], trials) = setting();
        let model = Model::new(&club, &recipe).unwrap();
        for Checked { inputs, expected } in trials {
            let split = graph_core::Split { train: inputs.labelled, ..Default::default() };
            let prediction = model.fit(&split, 0).unwrap().prediction;
            let shares = expected
                .propagation_scores
                .iter()
                .flat_map(|row| row.iter().map(|score| score / (row[0] + row[1])));
            assert_close(
                prediction.probabilities().to_slice().unwrap(),
                &shares.collect::<Vec<_>>(),
            );
        }
    }

    #[test]
    fn every_recorded_trial_has_its_recorded_accuracy() {
        let (club, recipes, trials) = setting();
        let [gcn, propagation] = recorded_accuracies(&club, &recipes).unwrap();
        assert_eq!([plus_minus(&gcn, 2), plus_minus(&propagation, 2)], NUMPY[0]);
        for (at, Checked { expected, .. }) in trials.iter().enumerate() {
            let expected = [expected.gcn_accuracy, expected.propagation_accuracy];
            assert_close(
                &[gcn[at], propagation[at]].map(|a| a as f32),
                &expected.map(|a| a as f32),
            );
        }
    }
}
