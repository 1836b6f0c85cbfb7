//! The `ahat` program, and the whole jobs that it runs.
//!
//! Each job ([`classify`], [`compare`], [`diagnose`], [`inspect`]) takes a dataset and returns a value that can be serialised
//! or shown as a [`report`]. [`cli`] only turns flags into those calls.
//!
//! ```
//! use semi_sup::{Method, Recipe, unobserved};
//!
//! let karate = graph_io::datasets::load("karate")?;
//! let recipe = Recipe::of(Method::Propagation);
//! let result = bench_cli::classify::run(&karate, &recipe, 0, &mut unobserved)?;
//! assert_eq!(result.rows().count(), 34);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod classify;
pub mod cli;
pub mod compare;
pub mod diagnose;
pub mod inspect;
pub mod report;
