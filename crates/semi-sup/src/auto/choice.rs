//! The blend that a race ends in, and an estimate of it that the choosing has not inflated.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::{
    Standing,
    race::{Entry, Race},
};
use crate::{
    Answers, FitError, Method, Metric, Model, Record, Uses, blend::Blend, classifier::Finalist,
    folds, splits,
};

/// The best runners that may be blended, beside the best of each kind.
const POOL: usize = 6;
const KINDS: [(Uses, &str); 5] = [
    (Uses::Nothing, "majority"),
    (Uses::Features, "features alone"),
    (Uses::Propagation, "propagation"),
    (Uses::Graph, "bare GNN"),
    (Uses::Both, "best GNN"),
];

/// The models of a classifier, with what is known of them from held-out labels.
pub(crate) struct Choice {
    pub(crate) finalists: Vec<Finalist>,
    /// What the blend answers for each held-out node.
    pub(crate) held_out: Array2<f32>,
    pub(crate) standings: Vec<Standing>,
    pub(crate) records: Vec<Record>,
}

/// A runner, its best entry, and that entry's weight.
type Pick<'a> = (usize, &'a Entry, f32);

impl Choice {
    pub(super) fn of(race: &Race) -> Result<Self, FitError> {
        let everyone: Vec<usize> = (0..race.folds.nodes.len()).collect();
        let picks = race.blend(&everyone);
        let held_out = race.cross_fitted(|rows| race.blend(rows));
        let mut records = vec![race.record("auto", Uses::Any, &held_out)];
        for (uses, name) in KINDS {
            if race.ranking(&everyone).iter().any(|&(at, ..)| race.uses(at) == uses) {
                let best = |rows: &[usize]| {
                    race.ranking(rows)
                        .into_iter()
                        .filter(|it| race.uses(it.0) == uses)
                        .take(1)
                        .collect()
                };
                records.push(race.record(name, uses, &race.cross_fitted(best)));
            }
        }
        // The simple models may yet serve a new node that lacks features or edges.
        let is_simple =
            |at| matches!(race.uses(at), Uses::Nothing | Uses::Features | Uses::Propagation);
        let finalists = picks.iter().filter(|&&(at, _, weight)| weight > 0.0 || is_simple(at));
        let finalists = finalists.map(|&pick| race.finalist(pick)).collect::<Result<_, _>>()?;
        Ok(Self { finalists, held_out, standings: race.standings(&picks, &everyone), records })
    }
}

impl Race<'_> {
    fn uses(&self, runner: usize) -> Uses {
        let Some(entry) = self.runners[runner].entries.first() else { return Uses::Any };
        Uses::of(&entry.recipe.clone().into(), self.dataset)
    }

    /// Each runner at its best on `rows`, the best first.
    fn ranking(&self, rows: &[usize]) -> Vec<Pick<'_>> {
        let loss = |entry: &Entry| -> f64 {
            rows.iter().map(|&row| f64::from(entry.calibration.losses[row])).sum()
        };
        let best = self.runners.iter().enumerate().filter_map(|(at, runner)| {
            let entries = runner.entries.iter().map(|entry| (loss(entry), entry));
            let (loss, entry) = entries.min_by(|a, b| a.0.total_cmp(&b.0))?;
            Some((loss, (at, entry, entry.calibration.weight)))
        });
        let mut ranked: Vec<_> = best.collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.into_iter().map(|(_, pick)| pick).collect()
    }

    /// The runners that may be blended, with the weights that `rows` give them.
    fn blend(&self, rows: &[usize]) -> Vec<Pick<'_>> {
        let (mut pool, mut kinds) = (self.ranking(rows), Vec::new());
        pool.retain(|&(at, ..)| {
            let is_new = !kinds.contains(&self.uses(at));
            kinds.push(self.uses(at));
            kinds.len() <= POOL || is_new
        });
        let answers: Vec<_> =
            pool.iter().map(|it| it.1.probabilities.select(Axis(0), rows)).collect();
        let weights =
            self.judge.of_rows(rows).blend(&answers.iter().map(|it| it.view()).collect::<Vec<_>>());
        pool.into_iter().zip(weights).map(|((at, entry, _), weight)| (at, entry, weight)).collect()
    }

    /// For each part of the held-out nodes, the answer of what `choose` picks on the other parts
    /// (after Tsamardinos et al. 2018).
    fn cross_fitted<'r>(
        &'r self,
        choose: impl Fn(&[usize]) -> Vec<Pick<'r>> + Sync,
    ) -> Array2<f32> {
        let (labels, count) = (&self.dataset.labels, self.folds.nodes.len());
        let parts = splits::parts(count, folds::COUNT, self.seed);
        let answer = |part: usize| {
            let others = [&parts[..part], &parts[part + 1..]].concat().concat();
            let mut blend = Blend::new(parts[part].len(), labels);
            for (_, entry, weight) in choose(&others).into_iter().filter(|pick| pick.2 > 0.0) {
                let p = entry.probabilities.select(Axis(0), &parts[part]);
                blend.add(weight, p.view(), entry.recipe.model == Method::Majority);
            }
            blend.finish()
        };
        let answers: Vec<_> = (0..parts.len()).into_par_iter().map(answer).collect();
        let mut all = Array2::zeros((count, labels.classes().len()));
        for (&row, p) in parts.iter().flatten().zip(answers.iter().flat_map(|part| part.rows())) {
            all.row_mut(row).assign(&p);
        }
        all
    }

    fn answers<'r>(&'r self, probabilities: &'r Array2<f32>) -> Answers<'r> {
        Answers::new(&self.dataset.labels, &self.folds.nodes, probabilities.view())
    }

    fn record(&self, name: &str, uses: Uses, probabilities: &Array2<f32>) -> Record {
        Record {
            name: name.to_owned(),
            uses,
            trials: vec![Record::trial(self.answers(probabilities))],
        }
    }

    fn finalist(&self, (at, entry, weight): Pick) -> Result<Finalist, FitError> {
        let (runner, recipe) = (&self.runners[at], entry.recipe.clone());
        let mut by_fold = Vec::new();
        if recipe.model.is_trained() {
            let model = Model::new(self.dataset, &recipe)?;
            let weights =
                (0..self.folds.splits.len()).map(|fold| self.weights(runner.source, &model, fold));
            by_fold = weights.collect::<Result<_, _>>()?;
        }
        let name = runner.candidate.name.clone();
        Ok(Finalist::new(name, recipe, self.seed_of(at), weight, by_fold))
    }

    fn standings(&self, picks: &[Pick], everyone: &[usize]) -> Vec<Standing> {
        let accuracy = |entry: &Entry| self.answers(&entry.probabilities).score(Metric::Accuracy);
        let votes = |&(_, entry, weight): &Pick| weight / entry.calibration.weight;
        let standing = |(at, best, _): Pick| {
            let runner = &self.runners[at];
            let stages = runner
                .entries
                .iter()
                .filter(|_| runner.source == at && best.recipe.model.is_trained());
            Standing {
                name: runner.candidate.name.clone(),
                recipe: best.recipe.clone(),
                accuracy: accuracy(best),
                share: picks.iter().find(|pick| pick.0 == at).map_or(0.0, votes)
                    / picks.iter().map(votes).sum::<f32>(),
                curve: stages.map(|entry| (entry.recipe.epochs, accuracy(entry))).collect(),
            }
        };
        self.ranking(everyone).into_iter().map(standing).collect()
    }
}
