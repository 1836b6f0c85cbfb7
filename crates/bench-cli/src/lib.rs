//! The `ahat` program, and the whole jobs that it runs.
//!
//! Each job ([`classify`], [`compare`], [`predict`], [`explain`], [`diagnose`], [`inspect`], and those of
//! [`link`]) returns
//! a value that can be serialised or shown as a [`report`]. A [`NodeModel`] is what is saved between
//! them. [`cli`] only turns flags into those calls.
//!
//! ```
//! use bench_cli::classify::Job;
//!
//! let karate = graph_io::datasets::load("karate")?;
//! let result = Job::default().run(karate, None, &())?;
//! assert_eq!(result.labelling().rows().count(), 34);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod checkpoint;
pub mod classify;
pub mod cli;
pub mod compare;
pub mod diagnose;
mod error;
pub mod explain;
mod growth;
pub mod inspect;
pub mod labelling;
pub mod large;
mod layout;
pub mod link;
pub mod memory;
mod names;
mod node_model;
mod portrait;
pub mod predict;
pub mod report;
pub mod scores;
pub mod vectors;

pub use crate::{error::JobError, node_model::NodeModel};
