//! Tests of gnn-layers, one module for each subject.

mod awkward;
mod gradients;
mod losses;
mod pyg;
mod values;
