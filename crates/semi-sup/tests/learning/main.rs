//! Tests of semi-sup, one module for each subject.

mod classifier;
mod comparison;
mod diagnosis;
mod graphs;
mod metrics;
mod models;
mod propagation;
mod recipes;
mod sampling;
mod splits;
mod training;
