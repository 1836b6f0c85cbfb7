//! The pictures of one fitted model, which the pages of `classify` and `compare` share.

use graph_core::{Dataset, fixed_sample};
use ndarray::Axis as Dimension;
use semi_sup::{Answers, FitError, Fitted, History, Reliability, picked};

use crate::{
    layout,
    report::{Axis, Dot, Figure, Report, Series},
};

/// The most classes in a confusion matrix; the rest are gathered as one.
const CONFUSED: usize = 11;
/// The most classes with a colour of their own.
const COLOURED: usize = 7;
/// The most nodes on a map, in a drawing of the graph, and in one with names.
const MAPPED: usize = 1_200;
const DRAWN: usize = 300;
const NAMED: usize = 60;

/// Adds the learning curves, the confusion matrix, the reliability plot, the map and the graph.
pub fn add(report: &mut Report, fitted: &Fitted) -> Result<(), FitError> {
    if let Some(curves) = race(fitted).or_else(|| losses(&fitted.history)) {
        report.heading("Learning curves").figure(curves);
    }
    if let Some(answers) = fitted.tested().or(fitted.held_out()) {
        let on = if fitted.tested().is_some() { "test" } else { "held-out" };
        if !answers.labels().is_multi_label() {
            report.heading("What is mistaken for what").figure(confusion(answers, on));
        }
        report.heading("Whether the probabilities hold").figure(reliability(answers, on));
    }
    let (dataset, painter) = (fitted.classifier.dataset(), Painter::new(fitted));
    report.heading("Map of the nodes").figure(painter.map()?);
    if dataset.names.len() <= DRAWN {
        report.heading("The graph").figure(painter.graph());
    }
    Ok(())
}

fn race(fitted: &Fitted) -> Option<Figure> {
    let trained = fitted.standings.iter().filter(|it| it.curve.len() > 1).take(COLOURED);
    let series =
        trained.map(|it| Series::new(&it.name, it.curve.iter().map(|&(at, y)| (at as f64, y))));
    let series: Vec<Series> = series.collect();
    let caption = "The best trained candidates. A line ends where its model left the race.";
    (!series.is_empty()).then(|| {
        Figure::lines(caption, Axis::log("epoch"), Axis::linear("held-out accuracy"), series)
    })
}

fn losses(History { epochs, .. }: &History) -> Option<Figure> {
    let training =
        Series::new("training", epochs.iter().map(|it| (it.number as f64, it.loss.into())));
    let held_out =
        epochs.iter().filter_map(|it| Some((it.number as f64, it.validation?.loss.into())));
    let held_out = epochs.get(1)?.validation.map(|_| Series::new("validation", held_out));
    let (x, y) = (Axis::linear("epoch"), Axis::linear("cross-entropy").including(0.0));
    Some(Figure::lines("The loss in each epoch.", x, y, [training].into_iter().chain(held_out)))
}

/// The `most` largest classes, in their own order.
fn largest(counts: &[usize], most: usize) -> Vec<u32> {
    let mut classes: Vec<u32> = (0..counts.len() as u32).collect();
    classes.sort_by_key(|&class| std::cmp::Reverse(counts[class as usize]));
    classes.truncate(most);
    classes.sort_unstable();
    classes
}

fn confusion(answers: Answers, on: &str) -> Figure {
    let classes = answers.labels().classes();
    let shown = largest(&answers.labels().class_counts(answers.nodes()), CONFUSED);
    let mut names: Vec<String> =
        shown.iter().map(|&class| classes.name(class).to_owned()).collect();
    names.extend((classes.len() > shown.len()).then(|| "(others)".to_owned()));
    let place = |class: u32| shown.binary_search(&class).unwrap_or(shown.len());
    let mut counts = vec![vec![0; names.len() + 1]; names.len()];
    for (truth, p) in answers.rows() {
        counts[place(truth[0])][picked(p, false).next().map_or(names.len(), place)] += 1;
    }
    match counts.iter().any(|row| row[names.len()] > 0) {
        true => names.push("(unknown)".to_owned()),
        false => counts.iter_mut().for_each(|row| row.truncate(names.len())),
    }
    let caption =
        format!("The {} {on} nodes, shaded by their share of each row.", answers.nodes().len());
    Figure::confusion(caption, names, counts)
}

fn reliability(answers: Answers, on: &str) -> Figure {
    let (bins, fewest) = (answers.reliability(), (answers.nodes().len() / 20).clamp(1, 5));
    let shown = || bins.iter().filter(|bin| bin.answers >= fewest);
    let perfect = shown().map(|&Reliability { answers, stated, .. }| {
        let scatter = (stated * (1.0 - stated) / answers as f64).sqrt();
        (stated, stated, scatter.min(stated).min(1.0 - stated))
    });
    let measured = Series::new("this model", shown().map(|bin| (bin.stated, bin.right)));
    let series = [measured, Series::with_band("perfect", perfect)];
    let caption = format!(
        "The {on} nodes, grouped by the probability of their answer. The band is what chance alone \
         would scatter a group by. The expected calibration error is {:.3}.",
        answers.calibration_error()
    );
    Figure::lines(
        caption,
        Axis::linear("stated probability"),
        Axis::linear("share that is right"),
        series,
    )
}

/// Colours nodes by their given or predicted class.
struct Painter<'a> {
    fitted: &'a Fitted,
    dataset: &'a Dataset,
    classes: Vec<u32>,
}

impl<'a> Painter<'a> {
    fn new(fitted: &'a Fitted) -> Self {
        let dataset = fitted.classifier.dataset();
        let classes = largest(&dataset.labels.class_counts(&dataset.labels.labelled()), COLOURED);
        Self { fitted, dataset, classes }
    }

    fn figure(
        &self,
        caption: &str,
        nodes: &[u32],
        places: Vec<[f32; 2]>,
        links: Vec<(usize, usize)>,
    ) -> Figure {
        let Dataset { names, labels, .. } = self.dataset;
        let dots = nodes.iter().zip(places).map(|(&node, place)| {
            let class =
                labels.class_of(node).or_else(|| self.fitted.prediction.classes_of(node).next());
            Dot {
                place,
                group: class.and_then(|class| self.classes.binary_search(&class).ok()),
                is_marked: nodes.len() <= DRAWN && labels.class_of(node).is_some(),
                name: (nodes.len() <= NAMED && !links.is_empty())
                    .then(|| names.name(node).to_owned()),
            }
        });
        let dots: Vec<Dot> = dots.collect();
        let mut caption = format!("{caption} Colour is the given or predicted label.");
        if dots.iter().any(|dot| dot.group.is_none()) {
            caption += " Grey is unknown, or one of the smaller classes.";
        }
        if dots.iter().any(|dot| dot.is_marked) {
            caption += " A ring marks a given label.";
        }
        let groups = self.classes.iter().map(|&class| labels.classes().name(class).to_owned());
        Figure::map(caption, groups.collect(), dots, links)
    }

    fn map(&self) -> Result<Figure, FitError> {
        let nodes = fixed_sample(0..self.dataset.names.len() as u32, MAPPED);
        let rows: Vec<usize> = nodes.iter().map(|&node| node as usize).collect();
        let vectors = self.fitted.classifier.embeddings()?.select(Dimension(0), &rows);
        let caption = format!(
            "The embeddings of {} nodes, by t-SNE: near means alike, and far means little.",
            nodes.len()
        );
        Ok(self.figure(&caption, &nodes, layout::of_vectors(&vectors), Vec::new()))
    }

    fn graph(&self) -> Figure {
        let graph = self.dataset.graph.to_undirected();
        let links = graph.edges().map(|(a, b, _)| (a as usize, b as usize)).collect();
        let nodes: Vec<u32> = (0..graph.node_count() as u32).collect();
        self.figure("Every node and edge.", &nodes, layout::of_graph(&graph), links)
    }
}
