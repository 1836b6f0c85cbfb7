//! A trained model of any family.

use std::sync::Arc;

use gnn_kernels::View;

use crate::{
    Blend, Embeddings, Forecaster, Judge, Knowledge, Query, Reasoner, Recipe, Scores,
    reasoning::Extent,
};

/// What scores the answers to a query. Clones share their weights.
#[derive(Clone, Debug)]
pub enum Learned {
    /// A table or an encoder, under a scoring function.
    Vectors(Arc<Embeddings>),
    /// RED-GNN.
    Paths(Reasoner),
    /// Both.
    Blend(Blend),
    /// RE-GCN.
    Forecast(Forecaster),
    /// KGTransformer.
    Context(Judge),
}

impl Learned {
    /// The settings that it was trained with; of a blend, those of its vectors.
    pub fn recipe(&self) -> &Recipe {
        match self {
            Self::Vectors(vectors) | Self::Blend(Blend { vectors, .. }) => vectors.recipe(),
            Self::Paths(reasoner) => reasoner.recipe(),
            Self::Forecast(forecaster) => forecaster.vectors().recipe(),
            Self::Context(judge) => judge.recipe(),
        }
    }

    /// The vectors that it scores, if it does.
    pub fn embeddings(&self) -> Option<&Embeddings> {
        match self {
            Self::Vectors(vectors) | Self::Blend(Blend { vectors, .. }) => Some(vectors),
            Self::Forecast(forecaster) => Some(forecaster.vectors()),
            Self::Paths(_) | Self::Context(_) => None,
        }
    }

    /// A row for each entity. RED-GNN has none.
    pub fn entities(&self) -> Option<View<'_>> {
        match self {
            Self::Context(judge) => Some(judge.entities()),
            _ => self.embeddings().map(|it| it.entities().view()),
        }
    }

    /// Its RED-GNN, if it has one.
    pub fn reasoner(&self) -> Option<&Reasoner> {
        match self {
            Self::Paths(paths) | Self::Blend(Blend { paths, .. }) => Some(paths),
            _ => None,
        }
    }

    /// Its RE-GCN, if it is one.
    pub fn forecaster(&self) -> Option<&Forecaster> {
        if let Self::Forecast(forecaster) = self { Some(forecaster) } else { None }
    }

    /// The same with other facts to read, if it reads any as it answers.
    pub(crate) fn reading(&self, knowledge: &Knowledge) -> Self {
        match self {
            Self::Vectors(_) | Self::Forecast(_) => self.clone(),
            Self::Paths(paths) => Self::Paths(paths.reading(knowledge)),
            Self::Blend(blend) => {
                Self::Blend(Blend { paths: blend.paths.reading(knowledge), ..blend.clone() })
            }
            Self::Context(judge) => Self::Context(judge.reading(knowledge)),
        }
    }

    /// Roughly the arithmetic of scoring all entities for one query.
    pub fn query_work(&self, knowledge: &Knowledge) -> f64 {
        let of_vectors = self.embeddings().map(|it| 2.0 * it.entities().len() as f64);
        let of_paths = self
            .reasoner()
            .map(|it| Extent::of(knowledge).work(it.recipe().layers, it.recipe().hidden) / 3.0);
        match self {
            Self::Context(judge) => knowledge.entities() as f64 * judge.recipe().sequence_work(),
            _ => of_vectors.into_iter().chain(of_paths).sum(),
        }
    }
}

macro_rules! with_scores {
    ($learned:expr, |$it:ident| $body:expr) => {
        match $learned {
            Learned::Vectors($it) => $body,
            Learned::Paths($it) => $body,
            Learned::Blend($it) => $body,
            Learned::Context($it) => $body,
            Learned::Forecast(forecaster) => {
                let $it = forecaster.vectors();
                $body
            }
        }
    };
}

impl Scores for Learned {
    fn map<T: Send>(
        &self,
        queries: &[Query],
        read: impl Fn(usize, &mut [f32]) -> T + Sync,
    ) -> Vec<T> {
        with_scores!(self, |it| it.map(queries, read))
    }

    fn score(&self, pairs: &[(Query, u32)]) -> Vec<f32> {
        with_scores!(self, |it| it.score(pairs))
    }
}
