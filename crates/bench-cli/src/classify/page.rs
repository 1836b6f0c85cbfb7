//! The page of `ahat classify`.

use graph_core::mix;
use semi_sup::{FitError, Record};

use super::Classification;
use crate::{
    portrait,
    report::{Axis, Figure, Report, Table},
};

/// The most rows of a list.
const LISTED: usize = 15;
/// The held-out nodes are drawn as so many lines.
const PARTS: usize = 5;

impl Classification {
    /// The verdict, the evidence for it, and what to do next.
    pub fn report(&self) -> Result<Report, FitError> {
        let mut report = Report::new("Node labels");
        report.verdicts(self.summary());
        if self.fitted.records.len() > 1 {
            let caption = "Each thin line is a fifth of the held-out labels, and the thick line their mean. A bare GNN has no features.";
            let mut ranked: Vec<&Record> = self.fitted.records.iter().collect();
            ranked.sort_by(|a, b| a.accuracy().total_cmp(&b.accuracy()));
            let methods = ranked.into_iter().map(|it| (&it.name, by_part(it)));
            report.figure(Figure::paired(caption, Axis::linear("accuracy"), methods));
        }
        portrait::add(&mut report, &self.fitted)?;
        report.heading("Labels").table(self.labelling().counts());
        self.add_candidates(&mut report);
        self.add_advice(&mut report);
        Ok(report)
    }

    fn add_candidates(&self, report: &mut Report) {
        let mut table = Table::new(["model", "epochs", "accuracy", "share of the blend"]);
        for standing in &self.fitted.standings {
            let trained =
                standing.recipe.model.is_trained().then(|| standing.recipe.epochs.to_string());
            let share = (standing.share > 0.0).then(|| format!("{:.0} %", 100.0 * standing.share));
            let accuracy = format!("{:.3}", standing.accuracy);
            table.row([
                &standing.name,
                &trained.unwrap_or_default(),
                &accuracy,
                &share.unwrap_or_default(),
            ]);
        }
        if table.has_rows() {
            report.heading("What was tried").table(table).note(
                "In order of Brier score. These accuracies are on the labels that did the choosing, \
                 so the best of them flatter; the one in the verdict does not.",
            );
        }
    }

    fn add_advice(&self, report: &mut Report) {
        let mut doubtful = Table::new(["node", "given", "probability", "suggested", "probability"]);
        for it in self.doubtful().take(LISTED) {
            let [given, suggested] =
                [it.probability, it.suggested_probability].map(|p| format!("{p:.3}"));
            doubtful.row([it.node, it.label, &given, it.suggested, &suggested]);
        }
        if doubtful.has_rows() {
            let (count, checked) = (self.doubtful().len(), self.checked());
            let about = format!(
                "A model that had not seen them disbelieves {count} of the {checked}. They are kept as given."
            );
            report.heading("Doubtful labels").paragraph(about).table(doubtful);
        }
        let mut next = Table::new(["node", "worth"]);
        for it in self.label_next(LISTED) {
            next.row([it.node, &format!("{:.2}", it.worth)]);
        }
        if next.has_rows() {
            let about = "The model is unsure of these nodes and of their neighbours.";
            report.heading("Worth labelling next").paragraph(about).table(next);
        }
    }
}

/// The accuracy on each part of the held-out nodes, which are the same parts for every method.
fn by_part(record: &Record) -> Vec<f64> {
    let mut answers = record.trials.concat();
    answers.sort_by_key(|&(node, _)| mix(node.into()));
    let accuracy = |part: &[(u32, f32)]| {
        part.iter().map(|it| f64::from(it.1)).sum::<f64>() / part.len() as f64
    };
    let start = |part: usize| part * answers.len() / PARTS;
    (0..PARTS).map(|part| accuracy(&answers[start(part)..start(part + 1)])).collect()
}
