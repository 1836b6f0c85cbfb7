//! The finished product: calibrated models together with the data that they were fitted on.

mod cold_start;
mod conformal;
mod explanation;
mod fitting;
mod review;

use gnn_layers::Params;
use graph_core::Dataset;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

pub(crate) use self::fitting::Finalist;
pub use self::{
    cold_start::{Basis, Grown},
    conformal::Conformal,
    explanation::{Cause, Effect, Explanation},
    fitting::Fitted,
    review::{Doubt, worth_labelling},
};
use crate::{FitError, Method, Model, Prediction, Recipe, blend::Blend, folds::only_training};

/// A blend of models that can label its graph, a grown one or a new one, and explain itself.
///
/// ```
/// use graph_core::{Dataset, Features, Graph, Labels, Names};
/// use semi_sup::{Approach, Classifier, Session};
///
/// let path = Graph::undirected(4, [(0, 1), (1, 2), (2, 3)])?;
/// let labels = Labels::single(Names::from_iter(["red", "blue"]), [Some(0), None, None, Some(1)]);
/// let dataset = Dataset::new(Names::numbered(4), path, Features::Absent { nodes: 4 }, labels);
///
/// let fitted = Classifier::fit(dataset, &Approach::default(), 0, &Session::default())?;
/// assert_eq!(fitted.prediction.classes_of(2).next(), Some(1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Classifier {
    dataset: Dataset,
    members: Vec<Member>,
    conformal: Option<Conformal>,
}

/// One model of a [`Classifier`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    /// What it is called in a report.
    pub name: String,
    /// With the number of epochs that it was trained for.
    pub recipe: Recipe,
    /// The seed of its training.
    pub seed: u64,
    /// Its weight in the blend for a node that has both features and edges or is not new, for a
    /// new one that has only features, and for a new one that has only edges.
    pub weights: [f32; 3],
    /// `None` if it is not trained.
    #[serde(skip)]
    params: Option<Params>,
}

impl Member {
    /// [`Params::flat`], or nothing if it is not trained.
    pub fn values(&self) -> &[f32] {
        self.params.as_ref().map_or(&[], Params::flat)
    }

    fn weight(&self, basis: Basis) -> f32 {
        self.weights[basis as usize]
    }

    fn answer(&self, model: &Model, train: &[u32]) -> Prediction {
        model.answer(self.params.as_ref(), &only_training(train)).0
    }
}

impl Classifier {
    /// From its stored parts: each member with its [`Member::values`]. `None` if they do not fit.
    pub fn from_parts(
        dataset: Dataset,
        members: Vec<(Member, Vec<f32>)>,
        conformal: Option<Conformal>,
    ) -> Option<Self> {
        crate::model::check_classes(&dataset.labels, &dataset.training_nodes()).ok()?;
        let restore = |(mut member, values): (Member, Vec<f32>)| {
            let model = Model::new(&dataset, &member.recipe).ok()?;
            if member.recipe.model.is_trained() {
                member.params = Some(Params::from_flat(model.network().1, &values)?);
            }
            Some(member)
        };
        let members: Vec<Member> = members.into_iter().map(restore).collect::<Option<_>>()?;
        let has_answer = members.iter().any(|member| member.weight(Basis::Both) > 0.0);
        has_answer.then_some(Self { dataset, members, conformal })
    }

    /// The graph, its scaled features, and the labels that were not for testing.
    pub fn dataset(&self) -> &Dataset {
        &self.dataset
    }

    /// The models, the weightiest first.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// `None` if no labels were held out, in which case the probabilities are not calibrated either.
    pub fn conformal(&self) -> Option<&Conformal> {
        self.conformal.as_ref()
    }

    /// The answer for every node of its own graph.
    pub fn predict(&self) -> Result<Prediction, FitError> {
        let train = self.dataset.training_nodes();
        self.answer_with(&self.dataset, &train, |member| {
            Ok(member.answer(&Model::new(&self.dataset, &member.recipe)?, &train))
        })
    }

    /// A vector for each node: the last hidden layer of the weightiest trained model, or if there
    /// is none, the probabilities of the classes.
    pub fn embeddings(&self) -> Result<Array2<f32>, FitError> {
        let trained =
            self.voters(Basis::Both).find_map(|it| Some((&it.recipe, it.params.as_ref()?)));
        Ok(match trained {
            Some((recipe, params)) => {
                Model::new(&self.dataset, recipe)?.hidden(params).view().to_owned()
            }
            None => self.predict()?.into_probabilities(),
        })
    }

    fn voters(&self, basis: Basis) -> impl Iterator<Item = &Member> + Clone {
        self.members.iter().filter(move |member| member.weight(basis) > 0.0)
    }

    /// The usual blend of what each member gives for the nodes of `dataset`. Where that knows
    /// nothing, features decide if any member reads them; a node with neither features nor a path
    /// to a label stays unknown.
    fn answer_with(
        &self,
        dataset: &Dataset,
        train: &[u32],
        mut answer: impl FnMut(&Member) -> Result<Prediction, FitError>,
    ) -> Result<Prediction, FitError> {
        let mut p = self.blend(Basis::Both, dataset, &mut answer)?;
        let is_unknown = |row: &ndarray::ArrayRef1<f32>| row.iter().all(|&p| p == 0.0);
        let has_fallback = self.voters(Basis::Features).any(|it| it.recipe.reads_features(dataset));
        if has_fallback && p.rows().into_iter().any(|row| is_unknown(&row)) {
            let fallback = self.blend(Basis::Features, dataset, &mut answer)?;
            let rows = p.rows_mut().into_iter().zip(fallback.rows());
            rows.filter(|(row, _)| is_unknown(row)).for_each(|(mut row, other)| row.assign(&other));
        }
        let is_prior = self.voters(Basis::Both).all(|it| it.recipe.model == Method::Majority);
        if is_prior && self.members.len() > 1 && dataset.features.is_absent() {
            let components = dataset.graph.components();
            let mut has_label = vec![false; components.len()];
            train.iter().for_each(|&node| has_label[components[node as usize] as usize] = true);
            let rows = p.rows_mut().into_iter().zip(components);
            rows.filter(|(_, it)| !has_label[*it as usize]).for_each(|(mut row, _)| row.fill(0.0));
        }
        Ok(Prediction::new(p, &dataset.labels))
    }

    fn blend(
        &self,
        basis: Basis,
        dataset: &Dataset,
        mut answer: impl FnMut(&Member) -> Result<Prediction, FitError>,
    ) -> Result<Array2<f32>, FitError> {
        if let ([only], None) = (&self.members[..], &self.conformal) {
            return Ok(answer(only)?.into_probabilities());
        }
        let mut blend = Blend::new(dataset.names.len(), &dataset.labels);
        for member in self.voters(basis) {
            let is_prior = member.recipe.model == Method::Majority;
            blend.add(member.weight(basis), answer(member)?.probabilities(), is_prior);
        }
        Ok(blend.finish())
    }
}
