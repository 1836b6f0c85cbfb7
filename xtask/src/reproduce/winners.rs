//! How often a verdict names a winner between two methods that are equally good.

use anyhow::Result;
use bench_cli::{
    compare::Plan,
    report::{Report, Table},
};
use graph_core::{Dataset, Graph, Labels, Names, mix};
use rayon::prelude::*;
use semi_sup::{Method, Recipe, Verdict, compare};

use super::Study;
use crate::generate::Planted;

pub const STUDY: Study = Study { name: "false-winners", is_quick: true, recipes: &[], run };

const DATA_SETS: u64 = 200;
const GRAPH: Planted = Planted {
    nodes: 300,
    edges: 700,
    classes: 3,
    inside: 0.5,
    skew: 0.3,
    features: 8,
    signal: 1.2,
    relations: None,
};

fn run() -> Result<Report> {
    let (mut table, mut most) = (Table::new(["method", "training labels", "winners", "%"]), 0);
    for method in [Method::Propagation, Method::Gcn] {
        for (per_class, labels) in [(None, "60 %"), (Some((10, 10)), "10 per class")] {
            let winners = winners(method, per_class)?;
            let percent = format!("{:.1}", 100.0 * winners as f64 / DATA_SETS as f64);
            table.row([&method.to_string(), labels, &winners.to_string(), &percent]);
            most = most.max(winners);
        }
    }
    let mut report = Report::new("False winners");
    report
        .verdict(format!(
            "Between equals, a winner is named in at most {most} of {DATA_SETS} data sets."
        ))
        .paragraph(
            "Each data set has 300 nodes and two sets of edges, drawn alike and independently. One \
             method is given the first set and its twin the second, so neither is the better. They \
             are compared in 10 trials, as ahat compare does it.",
        )
        .table(table);
    Ok(report)
}

fn winners(method: Method, per_class: Option<(usize, usize)>) -> Result<usize> {
    let recipe = [Recipe { epochs: 30, ..Recipe::of(method) }];
    let has_winner = |seed: u64| {
        let (first, other) = (GRAPH.generate(seed)?, GRAPH.generate(mix(seed))?);
        let second = Dataset { graph: matched(&other, &first.labels)?, ..first.clone() };
        let trials = Plan { trials: 10, per_class, seed }.trials(&first);
        let record =
            |dataset| anyhow::Ok(compare(dataset, &recipe, &trials, || ())?.remove(0).record);
        Ok(usize::from(Verdict::of(&[record(&first)?, record(&second)?], true).winner.is_some()))
    };
    (0..DATA_SETS).into_par_iter().map(has_winner).sum()
}

/// The edges of `other`, moved to nodes that `labels` puts in the same classes.
fn matched(other: &Dataset, labels: &Labels) -> Result<Graph> {
    let by_class = |labels: &Labels, names: &Names| {
        let mut nodes: Vec<u32> = (0..names.len() as u32).collect();
        nodes.sort_by_key(|&node| labels.class_of(node));
        nodes
    };
    let mut place = vec![0; other.names.len()];
    let pairs =
        by_class(&other.labels, &other.names).into_iter().zip(by_class(labels, &other.names));
    pairs.for_each(|(from, to)| place[from as usize] = to);
    let edges = other.graph.edges().map(|(a, b, _)| (place[a as usize], place[b as usize]));
    Ok(Graph::undirected(place.len(), edges)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn between_equals_a_winner_is_named_at_most_seven_times_in_a_hundred() {
        assert!(
            100 * winners(Method::Propagation, Some((10, 10))).unwrap() <= 7 * DATA_SETS as usize
        );
    }
}
