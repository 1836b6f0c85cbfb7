//! The ahat program, and the whole jobs that it runs.

pub mod report;
