//! The jobs behind `ahat link`: train a model of a knowledge graph or a plain one, score it, and
//! ask it for what is missing.

pub mod ask;
mod input;
mod model;
pub mod scores;
pub mod train;

pub use self::{
    input::{LinkFiles, NamedFacts},
    model::SavedLinks,
};
