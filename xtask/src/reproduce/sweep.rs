//! `auto` beside each model at its defaults, on graphs of several kinds.

use std::time::Instant;

use anyhow::Result;
use bench_cli::report::{Report, Table};
use graph_core::Features;
use semi_sup::{Approach, Classifier, FitError, Method, Metric, Session, Spread, splits};

use super::Experiment;
use crate::kept::Kept;

/// Each with whether its features are used.
const GRAPHS: [(&str, bool); 6] = [
    ("musae_facebook", true),
    ("musae_facebook", false),
    ("amazon_photo", true),
    ("coauthor_cs", true),
    ("actor", true),
    ("tolokers", true),
];
const PERCENTS: [u32; 2] = [5, 50];

pub struct Sweep;

#[derive(Clone, Copy)]
struct Setting {
    dataset: &'static str,
    has_features: bool,
    percent: u32,
}

fn settings() -> impl Iterator<Item = Setting> {
    GRAPHS.into_iter().flat_map(|(dataset, has_features)| {
        PERCENTS.map(|percent| Setting { dataset, has_features, percent })
    })
}

fn models() -> impl Iterator<Item = String> {
    ["auto".to_owned()].into_iter().chain(Method::ALL.map(|method| method.to_string()))
}

fn cells() -> Vec<(String, Setting)> {
    let cells = models().flat_map(|model| settings().map(move |setting| (model.clone(), setting)));
    cells.filter(|(model, setting)| setting.has_features || model != "mlp").collect()
}

impl Setting {
    fn name(self) -> String {
        format!("{}{}-{}", self.dataset, if self.has_features { "" } else { "-bare" }, self.percent)
    }

    fn part(self, model: &str) -> String {
        format!("sweep/{model}/{}", self.name())
    }

    /// The test accuracy in percent, and the seconds.
    fn kept(self, model: &str, kept: &Kept) -> Option<(f64, f64)> {
        kept.get(&self.part(model), &Approach::named(model).ok()?)
    }

    /// As `ahat classify --model` does it, given only the training labels.
    fn measure(self, approach: &Approach) -> Result<(f64, f64)> {
        let mut dataset = graph_io::datasets::load(self.dataset)?;
        if !self.has_features {
            dataset.features = Features::Absent { nodes: dataset.names.len() };
        }
        let split = splits::stratified(&dataset.labels, f64::from(self.percent) / 100.0, 0.0, 0);
        let given = dataset.labels.only(&split.train);
        let truth = std::mem::replace(&mut dataset.labels, given);
        dataset.split = None;
        let (start, mut session) = (Instant::now(), Session::default());
        session.is_thorough = false;
        let accuracy = match Classifier::fit(dataset, approach, 0, &session) {
            Err(FitError::Diverged(_)) => 0.0,
            fitted => fitted?.prediction.score(Metric::Accuracy, &truth, &split.test),
        };
        Ok((100.0 * accuracy, start.elapsed().as_secs_f64()))
    }
}

impl Experiment for Sweep {
    fn name(&self) -> &str {
        "sweep"
    }

    fn parts(&self) -> Vec<String> {
        cells().iter().map(|(model, setting)| setting.part(model)).collect()
    }

    fn is_kept(&self, part: usize, kept: &Kept) -> Result<bool> {
        let (model, setting) = &cells()[part];
        Ok(setting.kept(model, kept).is_some())
    }

    fn run(&self, part: usize, kept: &Kept) -> Result<()> {
        let (model, setting) = &cells()[part];
        let approach = Approach::named(model)?;
        let (accuracy, seconds) = setting.measure(&approach)?;
        eprintln!("{}: {accuracy:.1} % in {seconds:.1} s", setting.part(model));
        kept.put(&setting.part(model), &approach, &(accuracy, seconds))
    }

    fn report(&self, kept: &Kept) -> Result<Report> {
        let mut table = Table::new([
            "graph and % labelled",
            "auto",
            "seconds",
            "gcn",
            "propagation",
            "best single",
            "which",
            "not run",
        ]);
        let (mut over_best, mut over_usual) = (Vec::new(), Vec::new());
        for setting in settings() {
            let accuracy = |model: &str| setting.kept(model, kept).map(|(accuracy, _)| accuracy);
            let singles = cells()
                .into_iter()
                .filter(|(model, it)| model != "auto" && it.name() == setting.name());
            let (run, missing): (Vec<_>, Vec<_>) =
                singles.map(|(model, _)| (accuracy(&model), model)).partition(|it| it.0.is_some());
            let (best, which) = run
                .into_iter()
                .max_by(|a, b| a.partial_cmp(b).expect("no NaN"))
                .unwrap_or_default();
            let [auto, gcn, propagation] = ["auto", "gcn", "propagation"].map(accuracy);
            over_best.extend(auto.zip(best).map(|(auto, best)| auto - best));
            over_usual.extend(auto.zip(gcn.zip(propagation)).map(|(auto, (a, b))| auto - a.max(b)));
            let seconds = setting.kept("auto", kept).map(|(_, seconds)| seconds);
            let figures = [auto, seconds, gcn, propagation, best]
                .map(|it| it.map(|it| format!("{it:.1}")).unwrap_or_default());
            let missing = match missing.len() {
                ..=5 => missing.into_iter().map(|it| it.1).collect::<Vec<_>>().join(" "),
                count => format!("{count} models"),
            };
            table.row([setting.name()].into_iter().chain(figures).chain([which, missing]));
        }
        let mut report = Report::new("auto beside each model at its defaults");
        if !over_usual.is_empty() {
            report.verdict(format!(
                "At worst auto is {:+.1} points from the best single model, and on average it is {:+.1} \
                 from the better of the GCN and label propagation.",
                over_best.into_iter().fold(f64::MAX, f64::min),
                Spread::of(over_usual.into_iter()).mean
            ));
        }
        report.table(table).note(
            "Test accuracy in %, on one split. A bare graph has its features removed. To download \
             and run what is missing: cargo xtask reproduce sweep --full, or sweep/gcn for one model.",
        );
        Ok(report)
    }
}
