//! From a dataset to a classifier: choose on held-out labels, then fit on all that may be used.

use std::ops::ControlFlow;

use gnn_layers::Params;
use graph_core::{Dataset, Labels, Split};
use ndarray::Array2;

use super::{Basis, Classifier, Conformal, Member, cold_start};
use crate::{
    Answers, Approach, Epoch, FitError, History, Method, Model, Prediction, Recipe, Record,
    Session, Standing, Uses,
    auto::{self, Choice},
    blend::{Blend, Judge},
    folds::{Folds, only_training},
    model::check_classes,
    side_by_side,
};

/// A new [`Classifier`], and all that was learned about it on the way.
#[derive(Debug)]
pub struct Fitted {
    /// The result.
    pub classifier: Classifier,
    /// Its answer for every node.
    pub prediction: Prediction,
    /// How a named model's epoch was chosen; empty after a search.
    pub history: History,
    /// The candidates of a search, the best first.
    pub standings: Vec<Standing>,
    /// The classifier and then each simpler kind of method, on the held-out nodes.
    pub records: Vec<Record>,
    /// The number of fits that the held-out nodes were divided among.
    pub folds: usize,
    held_out: (Vec<u32>, Array2<f32>),
    test: (Labels, Vec<u32>, Array2<f32>),
}

/// A member before its last fit.
pub(crate) struct Finalist {
    pub(super) member: Member,
    /// Its weights in each fold, if it is trained.
    pub(super) by_fold: Vec<Params>,
}

impl Finalist {
    pub(crate) fn new(
        name: String,
        recipe: Recipe,
        seed: u64,
        weight: f32,
        by_fold: Vec<Params>,
    ) -> Self {
        let member = Member { name, recipe, seed, weights: [weight; 3], params: None };
        Self { member, by_fold }
    }

    /// One that has not been trained, or needs no training.
    fn untried(recipe: Recipe, seed: u64, weight: f32) -> Self {
        Self::new(recipe.model.to_string(), recipe, seed, weight, Vec::new())
    }
}

impl Fitted {
    /// The answers for labels that were held out from training. After a search, each part of them
    /// is answered by what the other parts chose; a named model's epoch was chosen on them all.
    pub fn held_out(&self) -> Option<Answers<'_>> {
        let ((nodes, p), labels) = (&self.held_out, &self.classifier.dataset.labels);
        (!nodes.is_empty()).then(|| Answers::new(labels, nodes, p.view()))
    }

    /// The answers for the test nodes of the dataset's split.
    pub fn tested(&self) -> Option<Answers<'_>> {
        let (labels, nodes, p) = &self.test;
        (!nodes.is_empty()).then(|| Answers::new(labels, nodes, p.view()))
    }
}

impl Classifier {
    /// Obeys the dataset's split. Without one, it holds out labels to choose and calibrate by, and
    /// then fits on all of them. Test labels are set aside before anything else is done.
    pub fn fit(
        mut dataset: Dataset,
        approach: &Approach,
        seed: u64,
        session: &Session,
    ) -> Result<Fitted, FitError> {
        let (truth, test) = dataset.hide_test_labels();
        check_classes(&dataset.labels, &dataset.training_nodes())?;
        if dataset.scaler.is_none() {
            dataset.scaling = approach.scaling().unwrap_or(dataset.scaling);
            dataset.scale_features();
        }
        let folds = match approach {
            Approach::Fixed(_) => Folds::single(&dataset, seed),
            Approach::Auto(_) => Folds::for_search(&dataset, seed),
        };
        let mut history = History::default();
        let Choice { mut finalists, held_out, standings, records } = match approach {
            Approach::Fixed(recipe) => {
                named(&dataset, &folds, (recipe, seed), session, &mut history)?
            }
            Approach::Auto(search) if folds.nodes.is_empty() => {
                untried(auto::untried(&dataset, search)?, seed)
            }
            Approach::Auto(search) => auto::search(&dataset, &folds, (search, seed), session)?,
        };
        if session.is_thorough || approach.recipe().is_none() {
            cold_start::weigh(&mut finalists, &dataset, &folds)?;
        }
        finalists.retain(|finalist| finalist.member.weights.iter().any(|&weight| weight > 0.0));
        let mut members = last_fits(finalists, &dataset, &folds, session)?;
        members.sort_by(|a, b| b.weight(Basis::Both).total_cmp(&a.weight(Basis::Both)));

        let conformal = (!folds.nodes.is_empty())
            .then(|| Conformal::fit(Answers::new(&dataset.labels, &folds.nodes, held_out.view())));
        let classifier = Self { dataset, members, conformal };
        let prediction = classifier.predict()?;
        let labels = &classifier.dataset.labels;
        let tested =
            Prediction::new(prediction.rows_of(&test), labels).in_classes(labels.classes(), &truth);
        let (held_out, test) =
            ((folds.nodes, held_out), (truth, test, tested.into_probabilities()));
        let folds = folds.splits.len();
        Ok(Fitted { classifier, prediction, history, standings, records, folds, held_out, test })
    }
}

/// Fits one recipe on the one fold, and calibrates it.
fn named(
    dataset: &Dataset,
    folds: &Folds,
    (recipe, seed): (&Recipe, u64),
    session: &Session,
    history: &mut History,
) -> Result<Choice, FitError> {
    let (model, split, labels) = (Model::new(dataset, recipe)?, &folds.splits[0], &dataset.labels);
    let mut params = None;
    if recipe.model.is_trained() {
        let trained = train(&model, split, seed, session, "first")?;
        (params, *history) = (Some(trained.0), trained.1);
    }
    let fit = model.finish(params, history.clone(), split)?;
    let p = fit.prediction.rows_of(&folds.nodes);
    let weight = match folds.nodes.is_empty() {
        true => 1.0,
        false => Judge::new(labels, &folds.nodes).calibrate(p.view()).weight,
    };
    let mut blend = Blend::new(p.nrows(), labels);
    blend.add(weight, p.view(), false);
    let held_out = blend.finish();

    let settled =
        Recipe { epochs: history.kept.max(1), smoothing: fit.smoothing, ..recipe.clone() };
    let name = recipe.model.to_string();
    let mut finalists =
        vec![Finalist::new(name, settled, seed, weight, Vec::from_iter(fit.params))];
    let record = |recipe: &Recipe, p: &Array2<f32>| Record {
        name: recipe.model.to_string(),
        uses: Uses::of(&recipe.clone().into(), dataset),
        trials: vec![Record::trial(Answers::new(labels, &folds.nodes, p.view()))],
    };
    let mut records = vec![record(recipe, &held_out)];
    let baselines =
        [Method::Majority, Method::Propagation].into_iter().filter(|&it| it != recipe.model);
    for baseline in
        baselines.filter(|_| session.is_thorough && !folds.nodes.is_empty()).map(Recipe::of)
    {
        let prediction = Model::new(dataset, &baseline)?.answer(None, split).0;
        records.push(record(&baseline, &prediction.rows_of(&folds.nodes)));
        finalists.push(Finalist::untried(baseline, seed, 0.0));
    }
    Ok(Choice { finalists, held_out, standings: Vec::new(), records })
}

/// An even blend of `recipes`.
fn untried(recipes: Vec<Recipe>, seed: u64) -> Choice {
    let weight = (recipes.len() as f32).recip();
    let finalists =
        recipes.into_iter().map(|recipe| Finalist::untried(recipe, seed, weight)).collect();
    let (held_out, standings, records) = Default::default();
    Choice { finalists, held_out, standings, records }
}

/// Fits each finalist on all training labels, unless its fold did. If the job is interrupted, the
/// first fold's weights stand in.
fn last_fits(
    finalists: Vec<Finalist>,
    dataset: &Dataset,
    folds: &Folds,
    session: &Session,
) -> Result<Vec<Member>, FitError> {
    let split = only_training(&dataset.training_nodes());
    let is_due = |it: &Finalist| {
        it.member.recipe.model.is_trained() && (!folds.is_final || it.by_fold.is_empty())
    };
    let due = finalists.iter().enumerate().filter(|(_, finalist)| is_due(finalist));
    let due = due.map(|(at, it)| Ok((at, it, Model::new(dataset, &it.member.recipe)?)));
    let due: Vec<_> = due.collect::<Result<_, FitError>>()?;
    let bytes = due.iter().map(|(.., model)| model.memory_estimate()).max().unwrap_or(0);
    let fits = side_by_side(due.len(), bytes, |job| {
        let (at, finalist, model) = &due[job];
        let has_stand_in = !finalist.by_fold.is_empty();
        if has_stand_in && session.is_interrupted() {
            return Ok(None);
        }
        let (params, history) =
            train(model, &split, finalist.member.seed, session, &format!("last{at}"))?;
        let is_whole = history.epochs.len() == model.recipe().epochs;
        Ok((is_whole || !has_stand_in).then_some((*at, params)))
    });
    let fits: Vec<_> = fits.into_iter().collect::<Result<_, FitError>>()?;
    let member = |it: Finalist| Member { params: it.by_fold.into_iter().next(), ..it.member };
    let mut members: Vec<Member> = finalists.into_iter().map(member).collect();
    fits.into_iter().flatten().for_each(|(at, params)| members[at].params = Some(params));
    Ok(members)
}

/// Trains `model` as the run called `name`.
fn train(
    model: &Model,
    split: &Split,
    seed: u64,
    session: &Session,
    name: &str,
) -> Result<(Params, History), FitError> {
    let Recipe { model: method, epochs, .. } = *model.recipe();
    session.train(
        name,
        || model.run_from(model.starting_params(seed)),
        |run, observe| model.train(run, split, seed, observe),
        &mut |&Epoch { number, loss, .. }: &Epoch| {
            let stage = format_args!("{method}, epoch {number} of {epochs}, loss {loss:.3}");
            session.progress(number as f64 / epochs as f64, stage);
            ControlFlow::Continue(())
        },
    )
}
