//! Ranking later facts, each time with the true facts before it as its past.

use std::collections::HashMap;

use gnn_kernels::Buffers;
use graph_core::Triplet;

use super::{Forecaster, Timeline};
use crate::{
    Evaluation, Knowledge, Known, LinkError, Query, Scores,
    baselines::one_by_one,
    ranking::{Ranked, rank},
};

/// How some later facts were ranked: first raw, and then with the other answers of the same time
/// left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Forecasts {
    /// By the model.
    pub model: [Evaluation; 2],
    /// By repeating the past.
    pub baseline: [Evaluation; 2],
}

impl Forecaster {
    /// Ranks the facts of `asked`. They and the `others` become the past of each later time.
    pub fn evaluate(&self, asked: &Timeline, others: &Timeline) -> Result<Forecasts, LinkError> {
        let (past, buffers) = (self.past_with(&asked.and(others, &self.sizes)), Buffers::default());
        let (mut repeats, mut seen) = (Repeats::new(&self.sizes), past.timeline.iter().peekable());
        let [mut model, mut baseline] = [(); 2].map(|()| [(); 2].map(|()| Ranked::default()));
        for (time, facts) in asked.snapshots() {
            while let Some((then, fact)) = seen.next_if(|it| it.0 < time) {
                repeats.add(then, fact);
            }
            let now: Vec<Triplet> =
                seen.clone().take_while(|it| it.0 == time).map(|it| it.1).collect();
            let (vectors, known) =
                (self.vectors_at(&past, time, &buffers), Known::new(&self.sizes, &now));
            repeats.now = time;
            for (at, known) in [None, Some(&known)].into_iter().enumerate() {
                model[at].extend(rank(&vectors, &self.sizes, known, &facts)?);
                baseline[at].extend(rank(&repeats, &self.sizes, known, &facts)?);
            }
        }
        Ok(Forecasts { model: model.map(Into::into), baseline: baseline.map(Into::into) })
    }

    pub(super) fn raw_mrr(&self, asked: &Timeline) -> Result<f64, LinkError> {
        let (past, buffers, mut all) =
            (self.past_with(asked), Buffers::default(), Ranked::default());
        for (time, facts) in asked.snapshots() {
            all.extend(rank(&self.vectors_at(&past, time, &buffers), &self.sizes, None, &facts)?);
        }
        Ok(Evaluation::from(all).ranks.mrr)
    }
}

impl Ranked {
    fn extend(&mut self, Self(ranks, unseen): Self) {
        self.0.extend(ranks);
        self.1 += unseen;
    }
}

/// Scores an entity by the times that it answered the same query, each counting `1 / its age`.
/// After those come the commonest answers under the relation.
struct Repeats<'a> {
    sizes: &'a Knowledge,
    now: i64,
    answers: HashMap<Query, Vec<(i64, u32)>>,
    /// For each relation and inverse.
    counts: Vec<HashMap<u32, f32>>,
}

impl<'a> Repeats<'a> {
    fn new(sizes: &'a Knowledge) -> Self {
        Self {
            sizes,
            now: 0,
            answers: HashMap::new(),
            counts: vec![HashMap::new(); sizes.directions()],
        }
    }

    fn add(&mut self, time: i64, fact: Triplet) {
        for (query, answer) in self.sizes.queries(fact) {
            self.answers.entry(query).or_default().push((time, answer));
            *self.counts[query.relation as usize].entry(answer).or_default() += 1.0;
        }
    }
}

impl Scores for Repeats<'_> {
    fn map<T: Send>(
        &self,
        queries: &[Query],
        read: impl Fn(usize, &mut [f32]) -> T + Sync,
    ) -> Vec<T> {
        one_by_one(queries, self.sizes.entities(), read, |query, scores| {
            scores.fill(-2.0);
            self.counts[query.relation as usize]
                .iter()
                .for_each(|(&answer, count)| scores[answer as usize] = -count.recip());
            for &(time, answer) in self.answers.get(query).into_iter().flatten() {
                let score = &mut scores[answer as usize];
                *score = score.max(0.0) + (self.now.abs_diff(time) as f32).recip();
            }
        })
    }
}
