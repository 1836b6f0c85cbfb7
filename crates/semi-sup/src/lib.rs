//! Node classification from few labels: models, training and comparison.
//!
//! A [`Recipe`] and a dataset make a [`Model`], which is fitted on a split from [`splits`] and gives
//! a [`Prediction`]. [`compare`] does so for several recipes on the same splits, and a [`Verdict`]
//! says what follows. A [`Classifier`] is the finished product: chosen by a [`Search`] or named,
//! calibrated, and able to answer for new nodes and to explain itself. [`Run`] is the loop beneath,
//! for any [`Objective`].
//!
//! ```
//! use graph_core::{Dataset, Features, Graph, Labels, Names, Split};
//! use semi_sup::{Method, Model, Recipe};
//!
//! let path = Graph::undirected(4, [(0, 1), (1, 2), (2, 3)])?;
//! let labels = Labels::single(Names::from_iter(["red", "blue"]), [Some(0), None, None, Some(1)]);
//! let dataset = Dataset::new(Names::numbered(4), path, Features::Absent { nodes: 4 }, labels);
//!
//! let split = Split { train: vec![0, 3], ..Split::default() };
//! let fit = Model::new(&dataset, &Recipe::of(Method::Propagation))?.fit(&split, 0)?;
//! assert_eq!(fit.prediction.classes_of(2).next(), Some(1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod approach;
mod architecture;
mod auto;
mod blend;
mod classifier;
mod comparison;
mod correction;
pub mod diagnosis;
mod error;
mod folds;
mod large;
pub mod memory;
mod method;
mod metrics;
mod model;
mod objective;
mod parallel;
mod prediction;
mod prepared;
mod propagation;
mod random;
mod recipe;
mod sampled;
mod session;
pub mod settings;
pub mod splits;
mod spreading;
mod training;
mod unused;
mod verdict;

pub use gnn_layers::{Activation, Aggregator, Join, Params, Rule};

pub use crate::{
    approach::{Approach, Search},
    auto::Standing,
    classifier::{
        Basis, Cause, Classifier, Conformal, Doubt, Effect, Explanation, Fitted, Grown, Member,
        worth_labelling,
    },
    comparison::{Contender, Outcome, Trial, compare},
    correction::correct_and_smooth,
    error::FitError,
    large::{Labeller, Large, LargeFit},
    memory::Sizes,
    method::Method,
    metrics::{Answers, Metric, Reliability, Spread, picked, roc_auc},
    model::{Fit, Model, OwnLayers},
    objective::NodeObjective,
    parallel::side_by_side,
    prediction::Prediction,
    recipe::{Norm, Recipe, RecipeError, Skip, Start},
    sampled::{Outputs, Sampled, SampledObjective, Spill, Table},
    session::{Checkpoint, Session, Watcher},
    spreading::Spreader,
    training::{
        Diverged, Epoch, History, Keep, Objective, Observer, Run, Schedule, Snapshot, Validation,
        unobserved,
    },
    verdict::{Conclusion, Difference, Finding, Record, Uses, Verdict},
};
