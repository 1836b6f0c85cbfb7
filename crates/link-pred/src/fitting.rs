//! From facts to a predictor: choose on held-out facts, then learn from all that may be used.

use std::time::{Duration, Instant};

use graph_core::Triplet;
use rand::seq::IndexedRandom;
use semi_sup::{FitError, History, Session};
use serde::Serialize;

use crate::{
    Blend, Corrupter, Data, Examples, Family, Learned, LinkError, Predictor, Recipe, Request,
    batches::stream, trainer::Trainer,
};

/// The most facts that are ranked after each epoch, and the most that weigh a blend.
const MONITORED: usize = 2_500;
const WEIGHED: usize = 1_000;
/// The MRR that paths must add, to be worth their slower answers.
const WORTHWHILE: f64 = 0.005;

/// A new [`Predictor`], and how it came about.
#[derive(Debug)]
pub struct Fitted {
    /// It knows all the facts that were given, held out or not.
    pub predictor: Predictor,
    /// The winner as it was chosen, knowing nothing that was held out.
    pub first: Predictor,
    /// Whether `predictor` has learned the held-out facts too.
    pub is_retrained: bool,
    /// The candidates, in the order that they ran.
    pub tried: Vec<Tried>,
    /// Which of them won. If the winner is a blend, its paths are the last.
    pub chosen: usize,
    /// The facts that chose among them, and those that were held out for a test.
    pub held_out: [Examples; 2],
}

/// One candidate.
#[derive(Clone, Debug, Serialize)]
pub struct Tried {
    /// Its name.
    pub name: String,
    /// Its settings.
    pub recipe: Recipe,
    /// Its best MRR on a sample of the validation facts; in a plain graph and for KGTransformer, its
    /// best ROC-AUC.
    pub validation: Option<f64>,
    /// Its epochs.
    #[serde(skip)]
    pub history: History,
}

/// Trains what `request` asks for.
pub fn fit(
    data: Data,
    request: &Request,
    seed: u64,
    session: &Session,
) -> Result<Fitted, LinkError> {
    let (start, (train, [valid, test])) = (Instant::now(), data.split(seed)?);
    // RED-GNN needs no retraining: it reads the held-out facts as they are.
    let is_final = data.valid.is_some()
        || request.model == Some(Family::Redgnn)
        || valid.facts.is_empty() && test.facts.is_empty();
    let deadline = |share: f64| {
        request
            .time_budget
            .and_then(|it| start.checked_add(Duration::try_from_secs_f64(share * it).ok()?))
    };
    let covered = |facts: &[Triplet]| {
        Vec::from_iter(facts.iter().copied().filter(|&fact| train.facts.covers(fact)))
    };
    let knowledge = data.facts.with([data.facts.facts(), &covered(&valid.facts)].concat());
    let sample =
        |facts| Vec::from_iter(covered(facts).sample(&mut stream(seed, 6, 0), MONITORED).copied());
    let mut monitored = Examples {
        facts: sample(&valid.facts),
        negatives: sample(&valid.negatives),
        ..valid.clone()
    };
    if request.model == Some(Family::Kgtransformer) && monitored.negatives.is_empty() {
        monitored.negatives =
            Corrupter::new(&knowledge, Corrupter::LIKENESS).one_each(&monitored.facts);
    }

    let deadline_to_choose = deadline(if is_final { 0.95 } else { 0.5 });
    let trainer =
        Trainer { data: &train, valid: &monitored, seed, session, deadline: deadline_to_choose };
    let (tried, chosen, learned) = choose(trainer, request)?;
    let first = Predictor::calibrated(learned, train.facts.clone(), &monitored)?;

    let trainer =
        Trainer { data: &data, valid: &Examples::default(), deadline: deadline(1.0), ..trainer };
    let retrained = match is_final || session.is_interrupted() {
        true => None,
        false => retrain(trainer, first.learned(), &tried[chosen])?,
    };
    let (is_retrained, last) =
        (retrained.is_some(), retrained.unwrap_or_else(|| first.learned().clone()));
    let last = match last {
        Learned::Forecast(it) => {
            Learned::Forecast(it.after(&valid.timeline.and(&test.timeline, &knowledge)))
        }
        other => other,
    };
    let predictor = first.replaced(last, knowledge);
    Ok(Fitted { predictor, first, is_retrained, tried, chosen, held_out: [valid, test] })
}

impl Tried {
    fn new(name: String, recipe: Recipe, history: History) -> Self {
        let scores = history.epochs.iter().filter_map(|epoch| Some(epoch.validation?.score));
        Self { name, recipe, validation: scores.max_by(f64::total_cmp), history }
    }
}

/// The candidates that ran, and the winner with its position.
fn choose(trainer: Trainer, request: &Request) -> Result<(Vec<Tried>, usize, Learned), LinkError> {
    let (mut tried, mut best): (Vec<Tried>, Option<(usize, Learned)>) = (Vec::new(), None);
    let (can_choose, mut longest) = (!trainer.valid.facts.is_empty(), Duration::ZERO);
    let paths =
        request.reasoner(trainer.data).filter(|_| can_choose).map(|it| (it.model.to_string(), it));
    for (name, recipe) in request.candidates(trainer.data, can_choose)?.into_iter().chain(paths) {
        let begun = Instant::now();
        if best.is_some()
            && (trainer.session.is_interrupted()
                || trainer.deadline.is_some_and(|end| begun + longest > end))
        {
            break;
        }
        let (learned, history) = match trainer.train(&name, &recipe) {
            Err(LinkError::Fit(FitError::Diverged(_) | FitError::TooLarge { .. }))
                if best.is_some() =>
            {
                continue;
            }
            trained => trained?,
        };
        let candidate = Tried::new(name, recipe, history);
        best = match (best, learned) {
            (Some((at, Learned::Vectors(vectors))), Learned::Paths(paths)) => {
                Some((at, weighed(Blend { vectors, paths, weight: 0.0 }, trainer)))
            }
            (Some((at, best)), _) if candidate.validation <= tried[at].validation => {
                Some((at, best))
            }
            (_, learned) => Some((tried.len(), learned)),
        };
        tried.push(candidate);
        longest = longest.max(begun.elapsed());
    }
    let (chosen, learned) = best.expect("the first candidate runs or fails");
    Ok((tried, chosen, learned))
}

/// The blend at its best weight, or its vectors alone.
fn weighed(blend: Blend, Trainer { data, valid, .. }: Trainer) -> Learned {
    let scores = blend.weigh(&data.facts, &valid.facts[..valid.facts.len().min(WEIGHED)]);
    let best = (0..scores.len()).max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0);
    match scores[best] > scores[0] + WORTHWHILE {
        true => Learned::Blend(Blend { weight: Blend::WEIGHTS[best], ..blend }),
        false => Learned::Vectors(blend.vectors),
    }
}

/// The `winner` once more, for the epochs that were kept. `None` if it was cut so far short that it
/// would be worse than before.
fn retrain(
    trainer: Trainer,
    winner: &Learned,
    chosen: &Tried,
) -> Result<Option<Learned>, LinkError> {
    let recipe = Recipe { epochs: chosen.history.kept.max(1), ..chosen.recipe.clone() };
    let (learned, history) = trainer.train("all the facts", &recipe)?;
    Ok((4 * history.epochs.len() >= 3 * recipe.epochs).then(|| match (winner, learned) {
        (Learned::Blend(blend), Learned::Vectors(vectors)) => {
            Learned::Blend(Blend { vectors, ..blend.clone() })
        }
        (_, learned) => learned,
    }))
}
