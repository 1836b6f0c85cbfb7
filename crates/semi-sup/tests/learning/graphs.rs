//! Datasets to learn on.

use graph_core::{Dataset, Features, Graph, Labels, Names, Split, mix};
use ndarray::Array2;
use semi_sup::{Fit, Model, Recipe};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Dense,
    Sparse,
    Absent,
}

/// Three classes, node `i` being in class `i % 3`. Nine edges in ten stay within a class, and the
/// features give a noisy hint of it. Each node brings `degree` edges; the last has none.
pub fn planted(nodes: u32, degree: u32, kind: Kind) -> Dataset {
    let draw =
        |a: u32, b: u32, bound: u32| (mix(mix(a.into()) ^ u64::from(b)) % u64::from(bound)) as u32;
    let edge = |at: u32| {
        let class = if draw(at, 0, 10) == 0 { draw(at, 1, 3) } else { at / degree % 3 };
        (at / degree, 3 * draw(at, 2, (nodes - 1) / 3) + class)
    };
    let graph = Graph::undirected(nodes as usize, (0..degree * (nodes - 1)).map(edge)).unwrap();
    let x = Array2::from_shape_fn((nodes as usize, 12), |(i, j)| {
        draw(i as u32, 9 + j as u32, 100) as f32 / 100.0 + if i % 3 == j % 3 { 0.25 } else { 0.0 }
    });
    let features = match kind {
        Kind::Dense => Features::Dense(x),
        Kind::Sparse => Features::from_dense(x.mapv(|value| f32::from(value > 0.85))),
        Kind::Absent => Features::Absent { nodes: nodes as usize },
    };
    let labels = Labels::single(Names::numbered(3), (0..nodes).map(|node| Some(node % 3)));
    Dataset::new(Names::numbered(nodes as usize), graph, features, labels)
}

/// A graph with no features, whose two classes are given for a few `(node, class)` pairs.
pub fn bare(nodes: u32, edges: &[(u32, u32)], given: &[(u32, u32)]) -> Dataset {
    let class_of = |node| given.iter().find(|pair| pair.0 == node).map(|pair| pair.1);
    let labels = Labels::single(Names::from_iter(["red", "blue"]), (0..nodes).map(class_of));
    let (nodes, edges) = (nodes as usize, edges.iter().copied());
    Dataset::new(
        Names::numbered(nodes),
        Graph::undirected(nodes, edges).unwrap(),
        Features::Absent { nodes },
        labels,
    )
}

/// From settings separated by semicolons.
pub fn recipe(settings: &str) -> Recipe {
    settings.replace("; ", "\n").parse().unwrap()
}

pub fn fit_all_labels(dataset: &Dataset, settings: &str) -> Fit {
    let split = Split { train: dataset.labels.labelled(), ..Split::default() };
    Model::new(dataset, &recipe(settings)).unwrap().fit(&split, 0).unwrap()
}
