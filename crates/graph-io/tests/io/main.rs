//! The tests of graph-io, in one binary.

mod arrays;
mod cache;
mod edges;
mod features;
mod formats;
mod labels;
mod limits;
mod named;
mod output;
mod store;
mod support;
