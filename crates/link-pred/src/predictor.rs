//! Answering questions with a trained model, leaving out what is known.

use gnn_kernels::{exponentiate, map_values};
use graph_core::Triplet;

use crate::{
    Examples, Frequency, Knowledge, Known, Learned, LinkError, Query, Scores,
    ranking::check_numbers,
};

/// The score of an entity that is no candidate.
pub(crate) const RULED_OUT: f32 = -1e30;
/// The arithmetic for one end of all the facts that fit the sharpness.
const CALIBRATION_WORK: f64 = 2e11;

/// A [`Learned`] model with the facts that it knows.
#[derive(Clone, Debug)]
pub struct Predictor {
    learned: Learned,
    knowledge: Knowledge,
    sharpness: Option<f32>,
    thresholds: Vec<f32>,
}

/// One candidate answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Answer {
    /// The entity, or from [`Predictor::relations`] the relation.
    pub entity: u32,
    /// Higher is likelier.
    pub score: f32,
    /// The chance that this is the answer, given that the query has one more than is known.
    pub probability: Option<f32>,
}

impl Predictor {
    /// `sharpness` multiplies scores before their softmax; without it there are no probabilities.
    /// `thresholds` has, for each relation or for none, the log-odds from which a fact counts as true.
    /// `None` unless the model fits the entities and relations.
    pub fn new(
        learned: Learned,
        knowledge: Knowledge,
        sharpness: Option<f32>,
        thresholds: Vec<f32>,
    ) -> Option<Self> {
        let fits = learned.entities().is_none_or(|it| it.nrows() == knowledge.entities())
            && learned
                .embeddings()
                .is_none_or(|it| it.relations().nrows() == knowledge.directions())
            && !knowledge.facts().is_empty();
        fits.then(|| Self {
            learned: learned.reading(&knowledge),
            knowledge,
            sharpness,
            thresholds,
        })
    }

    /// With the sharpness and thresholds that suit `valid`.
    pub(crate) fn calibrated(
        learned: Learned,
        knowledge: Knowledge,
        valid: &Examples,
    ) -> Result<Self, LinkError> {
        let mut predictor = Self { learned, knowledge, sharpness: None, thresholds: Vec::new() };
        if !valid.facts.is_empty() {
            predictor.sharpness = Some(predictor.fit_sharpness(valid)?);
        }
        if !valid.facts.is_empty() && !valid.negatives.is_empty() {
            predictor.thresholds = predictor.fit_thresholds(valid)?;
        }
        Ok(predictor)
    }

    /// Another model, or other facts, under the same calibration.
    ///
    /// # Panics
    /// Unless the two fit.
    pub fn replaced(&self, learned: Learned, knowledge: Knowledge) -> Self {
        Self::new(learned, knowledge, self.sharpness, self.thresholds.clone())
            .expect("a model that fits")
    }

    /// The model.
    pub fn learned(&self) -> &Learned {
        &self.learned
    }

    /// Empty unless false facts were given to fit them on.
    pub fn thresholds(&self) -> &[f32] {
        &self.thresholds
    }

    /// The facts that need no predicting, at least those of the entities that are asked. In a
    /// forecast there are none, since a fact may happen again.
    pub(crate) fn settled(&self, is_asked: impl Fn(u32) -> bool) -> Known {
        let facts = if self.learned.forecaster().is_some() { &[] } else { self.knowledge.facts() };
        let near = facts.iter().filter(|it| is_asked(it.head) || is_asked(it.tail));
        Known::new(&self.knowledge.with(near.copied().collect()), &[])
    }

    /// The known facts.
    pub fn knowledge(&self) -> &Knowledge {
        &self.knowledge
    }

    /// `None` if no facts were held out to fit it on.
    pub fn sharpness(&self) -> Option<f32> {
        self.sharpness
    }

    /// The factor under which a softmax over the unknown answers gives `valid` the most likelihood.
    fn fit_sharpness(&self, valid: &Examples) -> Result<f32, LinkError> {
        let (knowledge, factors) =
            (&self.knowledge, Vec::from_iter((-12..=12).map(|step| 1.2f32.powi(step))));
        // A forecast is of the first time after those that it knows.
        let (valid, known) = match valid.timeline.snapshots().next() {
            Some((_, first)) => (first, self.settled(|_| false)),
            None => (valid.facts.clone(), Known::new(knowledge, &valid.facts)),
        };
        let count =
            ((CALIBRATION_WORK / self.learned.query_work(knowledge)) as usize).clamp(5, 500);
        let asked = valid.iter().filter(|&&fact| knowledge.covers(fact)).take(count);
        let (queries, answers): (Vec<Query>, Vec<u32>) =
            asked.flat_map(|&fact| knowledge.queries(fact)).unzip();
        if queries.is_empty() {
            return Ok(1.0);
        }
        let zeros = vec![0.0; knowledge.entities()];
        let losses = self.learned.map(&queries, |at, scores| {
            check_numbers(scores)?;
            let target = scores[answers[at] as usize];
            known.answers(queries[at]).iter().for_each(|&other| scores[other as usize] = RULED_OUT);
            scores[answers[at] as usize] = target;
            let mut scaled = Vec::new();
            let loss = |&factor: &f32| {
                scores.clone_into(&mut scaled);
                map_values(&mut scaled, |score| factor * score);
                let (largest, sum) = exponentiate(&mut scaled, &zeros, f32::MIN);
                f64::from(largest + sum.ln() - factor * target)
            };
            Ok(factors.iter().map(loss).collect())
        });
        let losses: Vec<Vec<f64>> = losses.into_iter().collect::<Result<_, LinkError>>()?;
        let total = |at: usize| losses.iter().map(|losses| losses[at]).sum::<f64>();
        Ok(factors[(0..factors.len())
            .min_by(|&a, &b| total(a).total_cmp(&total(b)))
            .expect("some factors")])
    }

    /// The `count` best answers to each query that are not known yet.
    ///
    /// A model that could not be validated has seen too little to be trusted with what kind of
    /// entity fits, so there the entities that have been answers under the relation come first.
    pub fn answers(&self, queries: &[Query], count: usize) -> Result<Vec<Vec<Answer>>, LinkError> {
        let mut is_asked = vec![false; self.knowledge.entities()];
        queries.iter().for_each(|query| is_asked[query.entity as usize] = true);
        let known = self.settled(|entity| is_asked[entity as usize]);
        let (has_loops, familiar) =
            (self.has_loops(), self.sharpness.is_none().then(|| Frequency::new(&self.knowledge)));
        let zeros = vec![0.0; self.knowledge.entities()];
        let answers = self.learned.map(queries, |at, scores| {
            check_numbers(scores)?;
            let query = queries[at];
            if let Some(familiar) = &familiar {
                let lead =
                    1.0 + 2.0 * scores.iter().fold(0.0f32, |most, score| most.max(score.abs()));
                familiar
                    .answers(query.relation)
                    .iter()
                    .for_each(|&answer| scores[answer as usize] += lead);
            }
            rule_out(scores, query, &known, &has_loops);
            let mut answers: Vec<Answer> = best(scores, count)
                .map(|(entity, score)| Answer { entity, score, probability: None })
                .collect();
            if let Some(sharpness) = self.sharpness {
                map_values(scores, |score| sharpness * score);
                let (_, sum) = exponentiate(scores, &zeros, f32::MIN);
                answers
                    .iter_mut()
                    .for_each(|it| it.probability = Some(scores[it.entity as usize] / sum));
            }
            Ok(answers)
        });
        answers.into_iter().collect()
    }

    /// The `count` likeliest relations from `head` to `tail` that are not known yet, by the decoder of
    /// relations or else the mean of the two log-probabilities that each end gives the other.
    pub fn relations(&self, head: u32, tail: u32, count: usize) -> Result<Vec<Answer>, LinkError> {
        let facts =
            (0..self.knowledge.relations() as u32).map(|relation| Triplet { head, relation, tail });
        let is_forecast = self.learned.forecaster().is_some();
        let is_new = |&fact: &Triplet| {
            is_forecast
                || !(self.knowledge.is_plain() && head == tail)
                    && self.knowledge.position(fact).is_none()
        };
        let facts: Vec<Triplet> = facts.filter(is_new).collect();
        let scores = match self.learned.embeddings().and_then(|it| it.relation_scores(head, tail)) {
            Some(all) => facts.iter().map(|fact| all[fact.relation as usize]).collect(),
            None => self.plausibility(&facts, |_| 1.0)?,
        };
        let answer = |(at, score): (u32, f32)| Answer {
            entity: facts[at as usize].relation,
            score,
            probability: None,
        };
        Ok(best(&scores, count).map(answer).collect())
    }

    /// For each fact, the mean over its two queries of `ln(weight(query) · P(answer))`, the softmax
    /// being over all entities. KGTransformer gives its own log-probability of the fact.
    pub(crate) fn plausibility(
        &self,
        facts: &[Triplet],
        weight: impl Fn(Query) -> f32 + Sync,
    ) -> Result<Vec<f32>, LinkError> {
        if let Learned::Context(_) = self.learned {
            return Ok(self.check(facts)?.iter().map(|it| it.probability.ln()).collect());
        }
        let (queries, answers): (Vec<Query>, Vec<u32>) =
            facts.iter().flat_map(|&fact| self.knowledge.queries(fact)).unzip();
        let zeros = vec![0.0; self.knowledge.entities()];
        let each = self.learned.map(&queries, |at, scores| {
            check_numbers(scores)?;
            let target = scores[answers[at] as usize];
            let (largest, sum) = exponentiate(scores, &zeros, f32::MIN);
            Ok(target - largest + (weight(queries[at]) / sum).ln())
        });
        let each: Vec<f32> = each.into_iter().collect::<Result<_, LinkError>>()?;
        Ok(each.chunks_exact(2).map(|both| both[0].midpoint(both[1])).collect())
    }

    /// Whether each relation and inverse ever joins an entity to itself.
    pub(crate) fn has_loops(&self) -> Vec<bool> {
        let mut has_loops = vec![false; self.knowledge.directions()];
        let loops = self.knowledge.facts().iter().filter(|fact| fact.head == fact.tail);
        loops
            .flat_map(|&fact| self.knowledge.queries(fact))
            .for_each(|(query, _)| has_loops[query.relation as usize] = true);
        has_loops
    }
}

/// Rules out the known answers, and the asker unless the relation has loops.
pub(crate) fn rule_out(scores: &mut [f32], query: Query, known: &Known, has_loops: &[bool]) {
    let own = (!has_loops[query.relation as usize]).then_some(&query.entity);
    known.answers(query).iter().chain(own).for_each(|&answer| scores[answer as usize] = RULED_OUT);
}

/// The positions and values of the `count` highest scores that are not ruled out, the first among equals.
pub(crate) fn best(scores: &[f32], count: usize) -> impl Iterator<Item = (u32, f32)> + use<> {
    let (mut kept, mut least) = (Vec::new(), RULED_OUT);
    let trim = |kept: &mut Vec<(u32, f32)>| {
        kept.sort_by(|a, b| b.1.total_cmp(&a.1));
        kept.truncate(count);
    };
    for (at, &score) in (0..).zip(scores) {
        if score > least {
            kept.push((at, score));
            if kept.len() > 2 * count {
                trim(&mut kept);
                least = kept.last().map_or(least, |last| last.1);
            }
        }
    }
    trim(&mut kept);
    kept.into_iter()
}
