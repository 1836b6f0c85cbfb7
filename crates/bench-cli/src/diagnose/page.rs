//! A diagnosis in words, tables and plots.

use semi_sup::diagnosis::{DepthScore, Wiring};

use super::{Diagnosis, Distance};
use crate::report::{Axis, Bar, Figure, Report, Series, Table};

fn name(wiring: Wiring) -> &'static str {
    match wiring {
        Wiring::Plain => "plain",
        Wiring::Residual => "residual",
        Wiring::Jumping => "jumping",
    }
}

fn percent(share: f64) -> String {
    format!("{:.1} %", 100.0 * share)
}

impl Diagnosis {
    /// The three findings, then the recommended depth.
    pub fn report(&self) -> Report {
        let mut report = Report::new(format!("What depth does to {} on this graph", self.model));
        report.section(self.smoothing()).section(self.squashing()).section(self.multi_hop());

        let DepthScore { layers, wiring, accuracy, .. } = self.recommended;
        let flag = match wiring {
            Wiring::Plain => "",
            Wiring::Residual => " --residual",
            Wiring::Jumping => " --jumping max",
        };
        report.heading("Recommendation").verdict(format!(
            "Recommended depth: {layers}, with --model {} --layers {layers}{flag}. Its accuracy is \
             {:.3}, and no other is more than one standard error better.",
            self.model, accuracy.mean
        ));
        report
    }

    fn smoothing(&self) -> Report {
        let titles = |figure| Wiring::ALL.map(|wiring| format!("{} {figure}", name(wiring)));
        let mut table = Table::new(
            [&["layers".to_owned()][..], &titles("accuracy"), &titles("energy")].concat(),
        );
        for scores in self.depths.chunk_by(|a, b| a.layers == b.layers) {
            let cells = |show: fn(&DepthScore) -> String| {
                Wiring::ALL.map(|wiring| {
                    scores.iter().find(|s| s.wiring == wiring).map_or("diverged".to_owned(), show)
                })
            };
            let (accuracy, energy) = (
                cells(|s| format!("{:.3}", s.accuracy.mean)),
                cells(|s| format!("{:.2e}", s.energy)),
            );
            table.row([&[scores[0].layers.to_string()][..], &accuracy, &energy].concat());
        }
        let lines = |caption, y, figure: fn(&DepthScore) -> f64| {
            let series = Wiring::ALL.map(|wiring| {
                let scores = self.depths.iter().filter(|score| score.wiring == wiring);
                Series::new(name(wiring), scores.map(|score| (score.layers as f64, figure(score))))
            });
            Figure::lines(caption, Axis::log("layers"), y, series)
        };

        let mut report = Report::new("Over-smoothing");
        report.paragraph(format!(
            "Accuracy on {} held-out nodes, and the Dirichlet energy of the output: the mean squared \
             difference across an edge. Where both fall with depth, nodes have become too alike to tell apart.",
            self.held_out
        ));
        report.table(table);
        report.figure(lines("Accuracy by depth.", Axis::linear("held-out accuracy"), |s| {
            s.accuracy.mean
        }));
        // A logarithmic axis has no place for an energy that has vanished altogether.
        report.figure(lines("Dirichlet energy by depth.", Axis::log("energy"), |s| {
            s.energy.max(1e-12)
        }));
        report
    }

    fn squashing(&self) -> Report {
        let each = |distance: &Distance| distance.share / distance.nodes;
        let mut table =
            Table::new(["hops", "receptive field", "influence together", "influence of one node"]);
        for at in &self.distances {
            table.row([
                at.hops.to_string(),
                format!("{:.1}", at.field),
                percent(at.share),
                format!("{:.2e}", each(at)),
            ]);
        }
        let line = |caption, y, figure: &dyn Fn(&Distance) -> f64| {
            let points = self.distances.iter().map(|at| (at.hops as f64, figure(at).max(1e-12)));
            Figure::lines(caption, Axis::linear("hops"), Axis::log(y), [Series::new(y, points)])
        };

        let mut report = Report::new("Over-squashing");
        report.paragraph(
            "How many nodes a node can see, and how much its output depends on them in a deep residual \
             model, as a mean over a sample of nodes. The faster the field grows, the less of each far node gets through.",
        );
        report.table(table);
        let near = self.distances.get(1).map_or(0.0, each);
        if let Some(faint) = self.distances.iter().skip(2).find(|at| each(at) < near / 100.0) {
            report.paragraph(format!(
                "From {} hops on, a node has under 1 % of a neighbour's influence.",
                faint.hops
            ));
        }
        report.figure(line("The growth of the receptive field.", "nodes within reach", &|at| {
            at.field
        }));
        report.figure(line(
            "Sensitivity to one node, by its distance.",
            "share of influence",
            &each,
        ));
        report
    }

    fn multi_hop(&self) -> Report {
        let (mut table, mut bars) =
            (Table::new(["hop", "nodes", "influence", "strongest"]), Vec::new());
        for (distance, hop) in self.trace.hops.iter().enumerate().filter(|(_, hop)| hop.nodes > 0) {
            let named: Vec<String> = hop
                .strongest
                .iter()
                .map(|(node, share)| format!("{node} ({})", percent(*share)))
                .collect();
            table.row([
                distance.to_string(),
                hop.nodes.to_string(),
                percent(hop.share),
                named.join(", "),
            ]);
            let shown = hop.strongest.iter().filter(|(_, share)| *share >= 0.005);
            bars.extend(
                shown.map(|(node, share)| {
                    Bar::new(format!("hop {distance}: {node}"), 100.0 * share)
                }),
            );
        }
        let mut report = Report::new(format!("Multi-hop: what shaped node {}", self.trace.node));
        report.paragraph(
            "Each node's share of the gradient of this one's output. --node chooses another.",
        );
        report.table(table).figure(Figure::bars(
            "The strongest nodes at each hop.",
            Axis::linear("influence, %"),
            bars,
        ));
        report
    }
}
