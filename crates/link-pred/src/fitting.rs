//! From facts to a predictor: choose on held-out facts, then learn from all that may be used.

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

use gnn_layers::Optimizer;
use graph_core::{Features, Triplet};
use rand::seq::IndexedRandom;
use semi_sup::{Epoch, FitError, History, Run, Session};
use serde::Serialize;

use crate::{
    Embeddings, Knowledge, Known, LinkError, LinkModel, LinkObjective, Predictor, Recipe, Request,
    batches::stream, hold_out,
};

/// The share of the facts that is held out for one purpose, and the most of them.
const HELD_OUT: (f64, usize) = (0.05, 5_000);
/// The most facts that are ranked after each epoch.
const MONITORED: usize = 2_500;

/// What there is to learn from.
#[derive(Clone, Debug)]
pub struct Data {
    /// The facts.
    pub facts: Knowledge,
    /// A scaled row for each entity, or absent.
    pub features: Features,
    /// Other facts to choose by. Without them, some are held out and later learned too.
    pub valid: Option<Vec<Triplet>>,
    /// Whether facts are held out for a test as well.
    pub needs_test: bool,
}

impl From<Knowledge> for Data {
    fn from(facts: Knowledge) -> Self {
        Self {
            features: Features::Absent { nodes: facts.entities() },
            facts,
            valid: None,
            needs_test: true,
        }
    }
}

/// A new [`Predictor`], and how it came about.
#[derive(Debug)]
pub struct Fitted {
    /// It knows all the facts that were given, held out or not.
    pub predictor: Predictor,
    /// The candidates, in the order that they ran.
    pub tried: Vec<Tried>,
    /// Which of them won.
    pub chosen: usize,
    /// The facts that the candidates learned from.
    pub train: Knowledge,
    /// Those that chose among them, and those that were held out for a test.
    pub held_out: [Vec<Triplet>; 2],
    /// The winner as it was before it learned the held-out facts too, if it did.
    pub before: Option<Embeddings>,
}

/// One candidate.
#[derive(Clone, Debug, Serialize)]
pub struct Tried {
    /// Its name.
    pub name: String,
    /// Its settings.
    pub recipe: Recipe,
    /// Its best MRR on a sample of the validation facts, or in a plain graph its best ROC-AUC.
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
    let start = Instant::now();
    let (train, [valid, test]) = split(&data, seed);
    let is_final = train.facts().len() == data.facts.facts().len();
    let deadline = |share: f64| {
        request
            .time_budget
            .and_then(|it| start.checked_add(Duration::try_from_secs_f64(share * it).ok()?))
    };
    let covered: Vec<Triplet> = valid.iter().copied().filter(|&fact| train.covers(fact)).collect();
    let monitored: Vec<Triplet> =
        covered.sample(&mut stream(seed, 6, 0), MONITORED).copied().collect();
    let trainer = Trainer { features: &data.features, seed, session };

    let (mut tried, mut best): (Vec<Tried>, Option<(usize, Embeddings)>) = (Vec::new(), None);
    let (search_ends, mut longest) = (deadline(if is_final { 0.95 } else { 0.5 }), Duration::ZERO);
    for (name, recipe) in request.candidates(&data, !monitored.is_empty())? {
        let begun = Instant::now();
        if best.is_some()
            && (session.is_interrupted() || search_ends.is_some_and(|end| begun + longest > end))
        {
            break;
        }
        let (embeddings, history) =
            match trainer.train(&name, &recipe, (&train, &monitored), search_ends) {
                Err(LinkError::Fit(FitError::Diverged(_) | FitError::TooLarge { .. }))
                    if best.is_some() =>
                {
                    continue;
                }
                trained => trained?,
            };
        let validation = history
            .epochs
            .iter()
            .filter_map(|epoch| Some(epoch.validation?.score))
            .max_by(f64::total_cmp);
        if best.as_ref().is_none_or(|(at, _)| validation > tried[*at].validation) {
            best = Some((tried.len(), embeddings));
        }
        tried.push(Tried { name, recipe, validation, history });
        longest = longest.max(begun.elapsed());
    }
    let (chosen, mut embeddings) = best.expect("the first candidate runs or fails");
    let sharpness = (!monitored.is_empty()).then(|| {
        Predictor::calibrate(&embeddings, &train, &Known::new(&train, &covered), &monitored)
    });

    let mut before = None;
    if !is_final && !session.is_interrupted() {
        let Tried { recipe, history, .. } = &tried[chosen];
        let recipe = Recipe { epochs: history.kept.max(1), ..recipe.clone() };
        let (last, history) =
            trainer.train("all the facts", &recipe, (&data.facts, &[]), deadline(1.0))?;
        // A run that was cut far short would be worse than the one before it.
        if 4 * history.epochs.len() >= 3 * recipe.epochs {
            before = Some(std::mem::replace(&mut embeddings, last));
        }
    }
    let knowledge = data.facts.with([data.facts.facts(), &covered].concat());
    let predictor =
        Predictor::new(embeddings, knowledge, sharpness.transpose()?).expect("its own shapes");
    Ok(Fitted { predictor, tried, chosen, train, held_out: [valid, test], before })
}

fn split(
    Data { facts, features, valid, needs_test }: &Data,
    seed: u64,
) -> (Knowledge, [Vec<Triplet>; 2]) {
    let count = facts.facts().len();
    let wanted = ((HELD_OUT.0 * count as f64) as usize).max(20.min(count / 8)).min(HELD_OUT.1);
    // A plain graph is tested on twice as many, as is usual.
    let for_test =
        usize::from(*needs_test && valid.is_none()) * wanted * (1 + usize::from(facts.is_plain()));
    match valid {
        Some(given) => (facts.clone(), [facts.distinct(given.clone()), Vec::new()]),
        None => hold_out(facts, [wanted, for_test], !features.is_absent(), seed),
    }
}

struct Trainer<'a> {
    features: &'a Features,
    seed: u64,
    session: &'a Session<'a>,
}

impl Trainer<'_> {
    fn train(
        &self,
        name: &str,
        recipe: &Recipe,
        (facts, valid): (&Knowledge, &[Triplet]),
        deadline: Option<Instant>,
    ) -> Result<(Embeddings, History), LinkError> {
        let model = LinkModel::new(recipe, facts, self.features)?;
        let start = || {
            let params = model.starting_params(self.seed);
            let optimizer = Optimizer::new(recipe.optimizer, recipe.lr, &params);
            Run::new(params, optimizer)
        };
        let mut objective =
            LinkObjective::new(&model, valid, self.seed).watched(self.session, name, deadline);
        let (params, history) = self.session.train(
            name,
            start,
            |run, observe| {
                gnn_kernels::in_pool(|| run.train(&mut objective, recipe.schedule(), observe))
            },
            &mut |_: &Epoch| match deadline.is_some_and(|deadline| Instant::now() > deadline) {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            },
        )?;
        Ok((model.embeddings(&params), history))
    }
}
