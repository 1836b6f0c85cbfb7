//! Link prediction: scoring functions, encoders, negative sampling and ranking.
//!
//! [`Knowledge`] is a set of facts. A [`Request`] names a model, or `auto`, and [`fit`] trains it to
//! [`Embeddings`], which score any query. [`evaluate`] ranks held-out facts by those scores, beside
//! the [`Frequency`] baseline, and a [`Predictor`] answers questions.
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
mod decoder;
mod embeddings;
mod encoder;
mod error;
mod fitting;
mod holdout;
mod knowledge;
mod losses;
mod objective;
mod pairs;
mod predictor;
mod ranking;
mod recipe;
mod request;
mod similarity;
mod suggestions;

pub use gnn_layers::Composition;

pub use crate::{
    baselines::Frequency,
    embeddings::Embeddings,
    error::LinkError,
    fitting::{Data, Fitted, Tried, fit},
    holdout::{Leaks, hold_out},
    knowledge::{Knowledge, Known, Query},
    objective::{LinkModel, LinkObjective},
    pairs::{PairScores, evaluate_pairs},
    predictor::{Answer, Predictor},
    ranking::{Evaluation, Ranks, Scores, evaluate},
    recipe::{Family, Loss, Recipe, Scorer},
    request::Request,
    suggestions::Suggestion,
};
