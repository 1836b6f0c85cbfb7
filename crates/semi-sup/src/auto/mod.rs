//! `auto`: race the candidates, tune the leader, and blend the best.

mod budget;
mod candidates;
mod choice;
mod race;

use graph_core::Dataset;
use serde::Serialize;

pub(crate) use self::choice::Choice;
use self::{budget::Budget, race::Race};
use crate::{FitError, Recipe, Search, Session, folds::Folds};

/// The share of the budget for the first heat. What it leaves goes to tuning.
const FIRST_HEAT: f64 = 0.7;
/// With fewer held-out labels, tuning would only fit their noise.
const FEWEST_TO_TUNE: usize = 100;

/// How one candidate did. Its scores chose the model, so the best of them flatter.
#[derive(Clone, Debug, Serialize)]
pub struct Standing {
    /// Its name.
    pub name: String,
    /// Its settings, with the number of epochs at which it was best.
    pub recipe: Recipe,
    /// On the held-out nodes, at its best.
    pub accuracy: f64,
    /// Its share of the blend, from 0 to 1.
    pub share: f32,
    /// The epochs and the accuracy at each stage that it reached.
    pub curve: Vec<(usize, f64)>,
}

/// Chooses a blend on the held-out nodes of `folds`.
pub(crate) fn search(
    dataset: &Dataset,
    folds: &Folds,
    (search, seed): (&Search, u64),
    session: &Session,
) -> Result<Choice, FitError> {
    let budget = Budget::new(dataset, folds, search.time_budget);
    let mut race = Race::new(dataset, folds, seed, session, budget);
    race.heat(candidates::first(dataset, &search.settings)?, FIRST_HEAT)?;
    let mut leader = race.leader().filter(|_| folds.nodes.len() >= FEWEST_TO_TUNE);
    while let Some((candidate, before)) = leader {
        race.heat(candidates::near(&candidate, &search.settings), 1.0)?;
        // Time that was asked for is spent on any gain, and otherwise only a clear one is pursued.
        let doubt = if search.time_budget.is_some() { 0.0 } else { 2.0 };
        leader = race
            .leader()
            .filter(|(_, now)| before.loss() - now.loss() > doubt * now.error_beside(&before));
    }
    race.smooth()?;
    Choice::of(&race)
}

/// The recipes that are blended where there are too few labels to choose by.
pub(crate) fn untried(dataset: &Dataset, search: &Search) -> Result<Vec<Recipe>, FitError> {
    let all = candidates::first(dataset, &search.settings)?.into_iter();
    Ok(all.filter(|candidate| candidate.is_default).map(|candidate| candidate.recipe).collect())
}
