//! What `auto` reaches on the citation graphs, and whether what it says of itself holds.

use std::time::Instant;

use anyhow::{Context, Result};
use bench_cli::{
    report::{Report, Table},
    scores::Coverage,
};
use graph_core::{Dataset, Split, mix};
use graph_io::datasets;
use semi_sup::{Approach, Cause, Classifier, Fitted, Grown, Metric, Session};

use super::{Study, plus_minus};

pub const CALIBRATION: Study =
    Study { name: "auto", is_quick: false, recipes: &[], run: calibration };
pub const NEW_NODES: Study =
    Study { name: "new-nodes", is_quick: false, recipes: &[], run: new_nodes };

const SEEDS: u64 = 5;
const EXPLAINED: usize = 20;

fn fit(dataset: &Dataset, seed: u64) -> Result<Fitted> {
    Ok(Classifier::fit(dataset.clone(), &Approach::default(), seed, &Session::default())?)
}

/// The figures of every seed, by column, as `mean ± deviation` with so many decimals.
fn summarised<const N: usize>(by_seed: &[[f64; N]], decimals: [usize; N]) -> [String; N] {
    std::array::from_fn(|at| {
        plus_minus(&by_seed.iter().map(|it| it[at]).collect::<Vec<_>>(), decimals[at])
    })
}

fn calibration() -> Result<Report> {
    let mut table = Table::new([
        "graph",
        "accuracy %",
        "its own estimate",
        "calibration error",
        "90 % sets cover",
        "their size",
        "seconds",
    ]);
    for name in ["cora", "citeseer", "pubmed"] {
        let dataset = datasets::load(name)?;
        let measure = |seed| {
            let (start, fitted) = (Instant::now(), fit(&dataset, seed)?);
            let (tested, held_out) =
                fitted.tested().zip(fitted.held_out()).context("a public split")?;
            let sets = Coverage::of(
                tested,
                fitted.classifier.conformal().context("held-out labels")?,
                0.9,
            );
            let [accuracy, estimate] =
                [tested, held_out].map(|it| 100.0 * it.score(Metric::Accuracy));
            Ok([
                accuracy,
                estimate,
                tested.calibration_error(),
                100.0 * sets.covered,
                sets.size,
                start.elapsed().as_secs_f64(),
            ])
        };
        let by_seed = (0..SEEDS).map(measure).collect::<Result<Vec<_>>>()?;
        table.row([name.to_owned()].into_iter().chain(summarised(&by_seed, [1, 1, 3, 1, 2, 1])));
    }
    let mut report = Report::new("auto on the citation graphs");
    report.table(table).note(format!(
        "Public splits, {SEEDS} seeds, no settings. The estimate is from the 500 validation nodes, and all else from the test nodes."
    ));
    Ok(report)
}

fn new_nodes() -> Result<Report> {
    let cora = datasets::load("cora")?;
    let by_seed = (0..SEEDS).map(|seed| hide_and_add(&cora, seed)).collect::<Result<Vec<_>>>()?;
    let mut table = Table::new(["the hidden nodes", "accuracy %"]);
    let cases = [
        "trained with them",
        "added afterwards",
        "added without their edges",
        "added without their features",
    ];
    for (case, accuracy) in cases.into_iter().zip(summarised(&by_seed, [1; 4])) {
        table.row([case, &accuracy]);
    }
    let [top, near] = deletions(&fit(&cora, 0)?, &cora.split.context("a public split")?.test)?;
    let mut report = Report::new("New nodes and explanations on Cora");
    report
        .paragraph(format!(
            "A fifth of the nodes, none of them for training or validation, are hidden from auto and \
             then added back. Mean ± deviation over {SEEDS} draws."
        ))
        .table(table)
        .paragraph(format!(
            "For {EXPLAINED} test nodes, removing the (up to) five edges of the explanation lowers the \
             probability of the answer by {top:.3} on average. Removing as many random edges within \
             two hops moves it by {near:.3}."
        ));
    Ok(report)
}

fn hide_and_add(cora: &Dataset, seed: u64) -> Result<[f64; 4]> {
    let Split { train, valid, .. } = cora.split.as_ref().context("a public split")?;
    let mut order: Vec<u32> = (0..cora.names.len() as u32).collect();
    order.sort_by_key(|node| {
        (!train.contains(node), !valid.contains(node), mix(seed << 32 | u64::from(*node)))
    });
    let (fitted, held, kept) =
        (train.len() as u32, (train.len() + valid.len()) as u32, order.len() * 4 / 5);
    let split = Some(Split {
        train: (0..fitted).collect(),
        valid: (fitted..held).collect(),
        test: Vec::new(),
    });
    let mut whole = Dataset { split: split.clone(), ..cora.among(&order) };
    let without = fit(&Dataset { split, ..cora.among(&order[..kept]) }, seed)?.classifier;

    let (truth, hidden) = (whole.labels.clone(), Vec::from_iter(kept as u32..order.len() as u32));
    let with = fit(&whole, seed)?.prediction;
    whole.hide_test_labels();
    whole.scale_features();
    let is_old = |node: u32| (node as usize) < kept;
    let cases = [
        whole.keeping_edges(|a, b| is_old(a) && is_old(b)),
        whole.keeping_features(|node, _| is_old(node)),
    ];
    let [unlinked, blank] = cases;
    let add =
        |dataset| anyhow::Ok(without.predict_grown(&Grown { dataset, is_extension: true })?.0);
    Ok([with, add(whole)?, add(unlinked)?, add(blank)?]
        .map(|it| 100.0 * it.score(Metric::Accuracy, &truth, &hidden)))
}

/// How far the answer falls without an explanation's edges, and moves without as many others.
fn deletions(Fitted { classifier, .. }: &Fitted, test: &[u32]) -> Result<[f64; 2]> {
    let (graph, mut means) = (&classifier.dataset().graph, [0.0; 2]);
    for &node in &test[..EXPLAINED] {
        let explanation = classifier.explain(node, 5)?;
        let ((class, probability), (edges, without)) =
            (explanation.prediction.context("features")?, &explanation.kinds[1]);
        let ends = graph
            .neighbors(node)
            .iter()
            .flat_map(|&a| graph.neighbors(a).iter().map(move |&b| (a.min(b), a.max(b))));
        let mut near: Vec<(u32, u32)> = ends.collect();
        near.sort_by_key(|&(a, b)| mix(u64::from(a) << 32 | u64::from(b)));
        near.dedup();
        let random: Vec<Cause> =
            near.into_iter().take(edges.len()).map(|(a, b)| Cause::Edge(a, b)).collect();
        let moved = probability - classifier.without(node, &random)?[class as usize];
        means[0] += f64::from(probability - without) / EXPLAINED as f64;
        means[1] += f64::from(moved.abs()) / EXPLAINED as f64;
    }
    Ok(means)
}
