//! Tests of graph-core, one module for each subject.

mod features;
mod field;
mod graph;
mod normalization;
mod sketch;
mod triplets;
