//! Tables of measured beside published scores, each from a TOML file in `xtask/experiments`.

use std::{fs, path::Path, time::Instant};

use anyhow::{Context, Result, ensure};
use bench_cli::{
    link::scores::LinkScores,
    report::{Axis, Bar, Figure, Report, Table},
};
use semi_sup::{Outcome, Spread, Trial, compare};
use serde::{Deserialize, Serialize};

use super::{Experiment, links, plus_minus};
use crate::{kept::Kept, task::Task, workspace};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AccuracyTable {
    /// That of its file.
    #[serde(skip)]
    name: String,
    title: String,
    /// The paragraph above the table.
    about: String,
    #[serde(rename = "row")]
    rows: Vec<Row>,
}

/// One recipe on one dataset. Scores are in percent.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Row {
    /// Once read, prefixed with the table's name and a slash.
    pub name: String,
    #[serde(flatten)]
    task: Task,
    /// Trials use the seeds from 0 up to this.
    seeds: u64,
    #[serde(default)]
    metric: Metric,
    #[serde(default)]
    links: links::Setup,
    published: Option<Published>,
    /// The least mean that ahat should reach.
    target: Option<f64>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Metric {
    #[default]
    Accuracy,
    RocAuc,
    /// Of links, as `ahat link train --dataset` gives it.
    Mrr,
    /// Likewise.
    LinkAuc,
    /// Likewise, of a forecast.
    RawMrr,
    /// The accuracy on true and false facts.
    Verdicts,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Published {
    score: f64,
    source: String,
}

impl AccuracyTable {
    /// Every table, by name.
    pub fn read_all() -> Result<Vec<Self>> {
        let entries = fs::read_dir(workspace::path("xtask/experiments"))?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
        paths.sort();
        paths.iter().map(|path| Self::read(path)).collect()
    }

    fn read(path: &Path) -> Result<Self> {
        let mut table: Self = workspace::read_toml(path)?;
        table.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        for at in 0..table.rows.len() {
            let name = format!("{}/{}", table.name, table.rows[at].name);
            ensure!(table.rows[..at].iter().all(|row| row.name != name), "two rows are {name}");
            ensure!(table.rows[at].seeds > 0, "{name} needs at least one seed");
            table.rows[at].name = name;
        }
        Ok(table)
    }
}

impl Experiment for AccuracyTable {
    fn name(&self) -> &str {
        &self.name
    }

    fn parts(&self) -> Vec<String> {
        self.rows.iter().map(|row| row.name.clone()).collect()
    }

    fn is_kept(&self, part: usize, kept: &Kept) -> Result<bool> {
        Ok(self.rows[part].scores(kept)?.is_some())
    }

    fn run(&self, part: usize, kept: &Kept) -> Result<()> {
        self.rows[part].run(kept)
    }

    fn report(&self, kept: &Kept) -> Result<Report> {
        let mut table = Table::new([
            "row",
            "split",
            "seeds",
            "seconds",
            "measured %",
            "published",
            "target",
            "",
        ]);
        let (mut bars, mut sources, mut missing) = (Vec::new(), Vec::new(), false);
        for row in &self.rows {
            let (scores, seconds) = row.scores(kept)?.unzip();
            let spread = scores.as_ref().map(|scores| Spread::of(scores.iter().copied()));
            let name = row.label(&self.name);
            let published = row.published.as_ref().map(|published| {
                format!("{:.1} [{}]", published.score, number_in(&mut sources, &published.source))
            });
            let met = spread.zip(row.target).map(|(spread, target)| spread.mean >= target);
            table.row([
                name.as_str(),
                &if row.metric == Metric::LinkAuc {
                    "85 + 5 %".into()
                } else {
                    row.task.split.to_string()
                },
                &row.seeds.to_string(),
                &seconds.map(|seconds| format!("{seconds:.1}")).unwrap_or_default(),
                &scores.map_or("not run".to_owned(), |scores| plus_minus(&scores, 1)),
                &published.unwrap_or_default(),
                &row.target.map(|target| format!("{target:.1}")).unwrap_or_default(),
                met.map_or("", |met| if met { "met" } else { "missed" }),
            ]);
            missing |= spread.is_none();
            bars.extend(spread.map(|spread| Bar::new(name, spread.mean).with_spread(spread.std)));
        }

        let mut report = Report::new(&self.title);
        report.paragraph(self.about.trim()).table(table);
        if !sources.is_empty() {
            let numbered =
                (1..).zip(sources).map(|(number, source)| format!("[{number}] {source}."));
            report.note(numbered.collect::<Vec<_>>().join(" "));
        }
        if missing {
            let name = &self.name;
            report
                .note(format!("To download and run the rest: cargo xtask reproduce {name} --full"));
        }
        if !bars.is_empty() {
            let caption = "Mean test scores, with one deviation over the seeds each way.";
            report.figure(Figure::bars(caption, Axis::linear("test score, %"), bars));
        }
        Ok(report)
    }
}

impl Row {
    /// The kept test score of each seed and their seconds in all, unless a setting has changed since.
    fn scores(&self, kept: &Kept) -> Result<Option<(Vec<f64>, f64)>> {
        Ok(kept.get(&self.name, &self.key()?))
    }

    /// Measures the row and keeps the result.
    fn run(&self, kept: &Kept) -> Result<()> {
        let start = Instant::now();
        let scores = if self.is_of_links() { self.fit_links() } else { self.fit() };
        let (test, validation): (Vec<f64>, Vec<_>) =
            scores.with_context(|| format!("in row {}", self.name))?.into_iter().unzip();
        // The validation score is the one to change a recipe by.
        let validation: Option<Vec<f64>> = validation.into_iter().collect();
        let validation =
            validation.map(|scores| format!(", validation {}", plus_minus(&scores, 4)));
        let seconds = start.elapsed().as_secs_f64();
        eprintln!("{}: {seconds:.1} s{}", self.name, validation.unwrap_or_default());
        kept.put(&self.name, &self.key()?, &(test, seconds))
    }

    fn is_of_links(&self) -> bool {
        !matches!(self.metric, Metric::Accuracy | Metric::RocAuc)
    }

    /// For each seed, the test score in percent and the validation score.
    fn fit(&self) -> Result<Vec<(f64, Option<f64>)>> {
        let dataset = self.task.load()?;
        let trial = |seed| Ok(Trial { split: self.task.split(&dataset, seed)?, seed });
        let trials = (0..self.seeds).map(trial).collect::<Result<Vec<_>>>()?;
        let outcomes =
            compare(&dataset, &[self.task.approach()?], &trials, || ())?.remove(0).outcomes;
        let score =
            |it: &Outcome| if self.metric == Metric::RocAuc { it.roc_auc } else { it.accuracy };
        Ok(outcomes.iter().map(|outcome| (100.0 * score(outcome), outcome.validation)).collect())
    }

    fn fit_links(&self) -> Result<Vec<(f64, Option<f64>)>> {
        let score = |it: LinkScores| match self.metric {
            Metric::LinkAuc => it.pairs.map(|it| it.roc_auc),
            Metric::RawMrr => it.raw.map(|it| it.ranks.mrr),
            Metric::Verdicts => it.classification.map(|it| it.accuracy),
            _ => Some(it.ranks.mrr),
        };
        let fit = |seed| {
            let [test, valid] = self
                .links
                .run(&self.task.dataset, self.task.request()?, seed)?
                .map(|it| it.and_then(score));
            Ok((100.0 * test.context("no such test score")?, valid))
        };
        (0..self.seeds).map(fit).collect()
    }

    fn key(&self) -> Result<impl Serialize> {
        let task = match self.is_of_links() {
            true => self
                .task
                .request()
                .and_then(|it| Ok(serde_json::to_value((&self.task.dataset, &self.links, it))?)),
            false => self.task.key().and_then(|it| Ok(serde_json::to_value(it)?)),
        };
        Ok((task.with_context(|| format!("in row {}", self.name))?, self.seeds, self.metric))
    }

    fn label(&self, table: &str) -> String {
        let name = &self.name[table.len() + 1..];
        match self.metric {
            Metric::Accuracy | Metric::Verdicts => name.to_owned(),
            Metric::RocAuc | Metric::LinkAuc => format!("{name} (ROC-AUC)"),
            Metric::Mrr => format!("{name} (MRR)"),
            Metric::RawMrr => format!("{name} (raw MRR)"),
        }
    }
}

/// The number of `source` from 1, which is added to the list if it is new.
fn number_in<'a>(sources: &mut Vec<&'a str>, source: &'a str) -> usize {
    if !sources.contains(&source) {
        sources.push(source);
    }
    1 + sources.iter().take_while(|&&earlier| earlier != source).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_has_a_recipe() {
        let tables = AccuracyTable::read_all().unwrap();
        assert!(!tables.is_empty());
        for row in tables.iter().flat_map(|table| &table.rows) {
            row.key().unwrap();
        }
    }

    #[test]
    fn a_row_shows_as_not_run_until_it_has_run_and_again_once_its_recipe_changes() {
        let folder = tempfile::tempdir().unwrap();
        let (path, kept) = (folder.path().join("club.toml"), Kept(folder.path().to_owned()));
        let text = "title = 'Club'\nabout = 'A guess.'\n[[row]]\nname = 'guess'\nseeds = 3\n\
                    dataset = 'karate'\nset.model = 'majority'\ntarget = 60\n\
                    split.per_class = { train = 2, valid = 0 }\n";
        fs::write(&path, text).unwrap();
        let mut table = AccuracyTable::read(&path).unwrap();
        let shown = |table: &AccuracyTable| table.report(&kept).unwrap().to_string();
        assert!(shown(&table).contains("not run"));

        table.rows[0].run(&kept).unwrap();
        assert!(shown(&table).contains("50.0 ± 0.0") && shown(&table).contains("missed"));

        table.rows[0].task.set.insert("model".into(), "propagation".into());
        assert!(shown(&table).contains("not run"));
    }

    #[test]
    #[ignore = "needs AHAT_DATA"]
    fn the_gcn_reaches_its_targets_on_the_citation_graphs() {
        let table = AccuracyTable::read(Path::new("xtask/experiments/citation.toml")).unwrap();
        let rows: Vec<&Row> = table.rows.iter().filter(|row| row.name.contains("/gcn-")).collect();
        assert_eq!(rows.len(), 3);
        for row in rows {
            let mean = Spread::of(row.fit().unwrap().iter().map(|fit| fit.0)).mean;
            assert!(mean >= row.target.unwrap(), "{} reaches only {mean}", row.name);
        }
    }
}
