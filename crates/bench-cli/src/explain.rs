//! The job behind `ahat explain`: what decided one node's label.

use graph_core::Dataset;
use graph_io::wording::quoted;
use semi_sup::{Cause, Effect};
use serde::Serialize;

use crate::{
    JobError, NodeModel, names,
    report::{Axis, Bar, Figure, Report, Table},
};

/// The causes of a prediction, by name.
#[derive(Clone, Debug, Serialize)]
pub struct Explained {
    /// The node.
    pub node: String,
    /// Its own labels, which are set aside.
    pub given: Vec<String>,
    /// What is predicted; `None` if nothing reaches the node.
    pub label: Option<String>,
    /// The probability of that.
    pub probability: Option<f32>,
    /// Labelled nodes, each taken away with its edges.
    pub labelled: Causes,
    /// Edges.
    pub edges: Causes,
    /// Features, each taken away from all nodes.
    pub features: Causes,
}

/// The strongest causes of one kind.
#[derive(Clone, Debug, Serialize)]
pub struct Causes {
    /// The strongest first.
    pub each: Vec<Named>,
    /// The probability without any of them.
    pub without_all: f32,
}

/// One cause.
#[derive(Clone, Debug, Serialize)]
pub struct Named {
    /// A node and its label, the two ends of an edge, or a feature.
    pub names: Vec<String>,
    /// The probability without it.
    pub without: f32,
}

/// Explains `node` with up to `count` causes of each kind.
pub fn run(model: &NodeModel, node: &str, count: usize) -> Result<Explained, JobError> {
    let Dataset { names, labels, .. } = model.classifier.dataset();
    let node = names::find(names, "node", node)?;
    let explanation = model.classifier.explain(node, count)?;
    let features: Vec<String> = model.transform.iter().flat_map(|it| it.feature_names()).collect();
    let classes_of = |node| {
        labels.of(node).iter().map(|&it| labels.classes().name(it).to_owned()).collect::<Vec<_>>()
    };
    let name = |node| names.name(node).to_owned();
    let named = |Effect { cause, without }| Named {
        names: match cause {
            Cause::Labelled(node) => vec![name(node), classes_of(node).join(";")],
            Cause::Edge(a, b) => if b == node { [b, a] } else { [a, b] }.map(name).into(),
            Cause::Feature(at) => {
                vec![features.get(at as usize).cloned().unwrap_or(format!("column {at}"))]
            }
        },
        without,
    };
    let [labelled, edges, features] = explanation.kinds.map(|(effects, without_all)| Causes {
        each: effects.into_iter().map(named).collect(),
        without_all,
    });
    let (class, probability) = explanation.prediction.unzip();
    let label = class.map(|class| labels.classes().name(class).to_owned());
    Ok(Explained {
        node: name(node),
        given: classes_of(node),
        label,
        probability,
        labelled,
        edges,
        features,
    })
}

impl Explained {
    /// A table for each kind of cause.
    pub fn report(&self) -> Report {
        let mut report = Report::new(format!("Why the label of {}?", self.node));
        let aside = match self.given.is_empty() {
            true => String::new(),
            false => format!("Its given label, {}, is set aside. ", quoted(&self.given.join(";"))),
        };
        let Some((label, probability)) = self.label.as_ref().zip(self.probability) else {
            report.verdict(format!("{aside}It is unknown, since no path leads to a label."));
            return report;
        };
        report.verdict(format!(
            "{aside}The model says {}, with probability {probability:.3}.",
            quoted(label)
        ));
        let kinds = [
            ("Labelled nodes", &["node", "label"][..], &self.labelled),
            ("Edges", &["from", "to"], &self.edges),
            ("Features", &["feature"], &self.features),
        ];
        let mut bars = vec![Bar::new("with everything", probability.into())];
        for (title, columns, causes) in kinds.into_iter().filter(|kind| !kind.2.each.is_empty()) {
            let mut table = Table::new(columns.iter().chain(&["probability without it"]));
            for cause in &causes.each {
                table.row(cause.names.iter().chain([&format!("{:.3}", cause.without)]));
            }
            report.heading(title).table(table);
            if causes.each.len() > 1 {
                report.paragraph(format!("Without all of them: {:.3}.", causes.without_all));
            }
            bars.push(Bar::new(
                format!("without the {}", title.to_lowercase()),
                causes.without_all.into(),
            ));
        }
        let caption = format!("The probability of {}.", quoted(label));
        report.figure(Figure::bars(caption, Axis::linear("probability"), bars)).note(
            "Each figure is what the saved model answers once that is taken away: a labelled node \
             with its edges, or a feature from all nodes. Nothing is trained again.",
        );
        report
    }
}
