//! What depth does to a model on a graph: over-smoothing, over-squashing, and who shapes whom.

mod depth;
mod influence;

pub use self::{
    depth::{DepthScore, Wiring, dirichlet_energy, recommended, sweep_depths},
    influence::{Influence, Probe},
};
