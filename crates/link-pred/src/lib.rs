//! Link prediction: scoring functions, encoders, negative sampling and ranking.
//!
//! [`Knowledge`] is a set of facts. A [`Request`] names a model, or `auto`, and [`fit`] trains it. What is
//! [`Learned`] scores any query: by vectors, along paths, over time or from context. [`evaluate`] ranks
//! held-out facts by those scores, and a [`Predictor`] answers, checks and explains.
//!
//! ```
//! use graph_core::Triplet;
//! use link_pred::{Knowledge, Query, Request, fit};
//!
//! let fact = |head, relation, tail| Triplet { head, relation, tail };
//! let knowledge = Knowledge::new(5, 2, vec![fact(0, 0, 1), fact(2, 0, 1), fact(3, 1, 4)]);
//! let request = Request::named("complex")?;
//! let predictor = fit(knowledge.into(), &request, 0, &semi_sup::Session::default())?.predictor;
//! assert_eq!(predictor.answers(&[Query { entity: 4, relation: 0 }], 1)?[0][0].entity, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod baselines;
mod batches;
mod blend;
mod checking;
mod data;
mod decoder;
mod defaults;
mod embeddings;
mod encoder;
mod error;
mod evidence;
mod explanation;
mod family;
mod fitting;
mod forecasting;
mod holdout;
mod judging;
mod knowledge;
mod lanes;
mod learned;
mod losses;
mod monitor;
mod negatives;
mod newcomers;
mod objective;
mod pairs;
mod predictor;
mod ranking;
mod reasoning;
mod recipe;
mod request;
mod scoring;
mod similarity;
mod step;
mod suggestions;
mod trainer;

pub use gnn_layers::Composition;

pub use crate::{
    baselines::Frequency,
    blend::Blend,
    checking::{Checked, Classification},
    data::{Data, Examples},
    embeddings::Embeddings,
    error::LinkError,
    explanation::{Explanation, Path, Step},
    family::{Family, Scorer},
    fitting::{Fitted, Tried, fit},
    forecasting::{Forecaster, Forecasts, Past, TimeObjective, Timeline},
    holdout::{Leaks, hold_out},
    judging::{ContextObjective, Judge, Lesson, Stage, Tokens},
    knowledge::{Knowledge, Known, Query},
    learned::Learned,
    negatives::Corrupter,
    objective::{LinkModel, LinkObjective},
    pairs::{PairScores, evaluate_pairs},
    predictor::{Answer, Predictor},
    ranking::{Evaluation, Ranks, Scores, evaluate},
    reasoning::{PathObjective, Reasoner},
    recipe::{Loss, Recipe},
    request::Request,
    suggestions::Suggestion,
};
