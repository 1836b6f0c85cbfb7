//! The jobs behind `ahat link`: train a model of a knowledge graph or a plain one, score it, ask it
//! for what is missing, and have it check and explain facts.

pub mod ask;
pub mod check;
pub mod eval;
pub mod explain;
mod input;
mod map;
mod model;
mod other_graph;
mod reader;
pub mod scores;
pub mod train;

pub use self::{
    input::{LinkFiles, NamedFacts},
    model::SavedLinks,
};
