//! The tests of graph-io, in one binary.

mod named;
