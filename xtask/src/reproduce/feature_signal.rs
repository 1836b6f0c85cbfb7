//! One kind of graph with ever more telling features: when does a GCN overtake label propagation?

use anyhow::Result;
use bench_cli::report::{Axis, Figure, Report, Series, Table};
use rayon::prelude::*;
use semi_sup::{Method, Recipe, Spread, Trial, compare, splits};

use super::{Study, plus_minus};
use crate::{generate::Planted, task};

pub const STUDY: Study = Study { name: "feature-signal", is_quick: true, recipes: &RECIPES, run };
const RECIPES: [&str; 2] = ["gcn.toml", "propagation.toml"];

const GRAPH: Planted = Planted {
    nodes: 1500,
    edges: 4500,
    classes: 5,
    inside: 0.7,
    skew: 0.3,
    features: 32,
    signal: 0.0,
    relations: None,
};
const SIGNALS: [f32; 8] = [0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0];
const METHODS: [&str; 3] = ["GCN", "label propagation", "MLP (features alone)"];
const TRIALS: u64 = 10;
const TRAIN_PER_CLASS: usize = 20;
const VALID_PER_CLASS: usize = 30;

/// The accuracies at one signal: methods × trials.
struct Point {
    signal: f32,
    accuracies: [Vec<f64>; 3],
}

fn run() -> Result<Report> {
    let recipes = &task::recipes(RECIPES)?;
    let points = SIGNALS.iter().map(|&signal| Point::measure(signal, recipes));
    let points = points.collect::<Result<Vec<_>>>()?;

    let mut table = Table::new(["signal"].iter().chain(&METHODS));
    for Point { signal, accuracies } in &points {
        let cells = accuracies.iter().map(|accuracies| plus_minus(accuracies, 3));
        table.row([format!("{signal:.2}")].into_iter().chain(cells));
    }
    let series = METHODS.iter().enumerate().map(|(method, name)| {
        let point = |at: &Point| (at.signal.into(), at.spread(method).mean, at.spread(method).std);
        Series::with_band(name, points.iter().map(point))
    });
    let caption = "Accuracy as the features grow more telling. Bands are one deviation each way.";
    let Planted { nodes, edges, classes, features, .. } = GRAPH;

    let mut report = Report::new("When features matter");
    report
        .verdict(verdict(&points))
        .paragraph(format!(
            "Each generated graph has {nodes} nodes in {classes} classes and {edges} edges, {:.0} % \
             of them drawn inside a class. A node's {features} features are its class's centre \
             plus noise of deviation 1, and the signal is the length of that centre. Only the \
             signal changes from row to row, so label propagation stays where it is.",
            100.0 * GRAPH.inside
        ))
        .figure(Figure::lines(caption, Axis::linear("signal"), Axis::linear("accuracy"), series))
        .table(table)
        .note(format!(
            "Mean ± deviation over {TRIALS} graphs, each with {TRAIN_PER_CLASS} training and \
             {VALID_PER_CLASS} validation labels per class. Recipes: {}; the MLP is the GCN's \
             recipe without the graph.",
            RECIPES.join(", ")
        ));
    Ok(report)
}

fn verdict(points: &[Point]) -> String {
    let behind = points.iter().rposition(|at| at.spread(0).mean <= at.spread(1).mean);
    match behind.map(|last| (&points[last], points.get(last + 1))) {
        None => "The GCN beats label propagation at every signal.".to_owned(),
        Some((_, None)) => "The GCN never overtakes label propagation.".to_owned(),
        Some((behind, Some(ahead))) => format!(
            "With weak features label propagation is the better method. The GCN overtakes it \
             between a signal of {} and {}.",
            behind.signal, ahead.signal
        ),
    }
}

impl Point {
    fn measure(signal: f32, [gcn, propagation]: &[Recipe; 2]) -> Result<Self> {
        let recipes =
            [gcn.clone(), propagation.clone(), Recipe { model: Method::Mlp, ..gcn.clone() }];
        let trial = |seed| {
            let dataset = Planted { signal, ..GRAPH }.generate(seed)?;
            let split = splits::per_class(&dataset.labels, TRAIN_PER_CLASS, VALID_PER_CLASS, seed);
            Ok(compare(&dataset, &recipes, &[Trial { split, seed }], || ())?)
        };
        let trials = (0..TRIALS).into_par_iter().map(trial).collect::<Result<Vec<_>>>()?;
        let accuracies = std::array::from_fn(|method| {
            trials.iter().map(|t| t[method].outcomes[0].accuracy).collect()
        });
        Ok(Self { signal, accuracies })
    }

    fn spread(&self, method: usize) -> Spread {
        Spread::of(self.accuracies[method].iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn propagation_wins_without_a_signal_and_the_gcn_with_a_strong_one() {
        let recipes = task::recipes(RECIPES).unwrap();
        let points = [0.0, 3.0].map(|signal| Point::measure(signal, &recipes).unwrap());
        assert!(verdict(&points).ends_with("overtakes it between a signal of 0 and 3."));
    }
}
