//! Users' files and named datasets in, result tables out.
//!
//! Name the files in an [`Input`] and [`load`](Input::load) them. Formats, separators, encodings,
//! headers and columns are guessed, [`Loaded::notes`] says how, and [`ReadOptions`] overrides each
//! guess. A [`Vocabulary`] reads the parts of a knowledge graph, and [`datasets`] has public sets
//! by name. Results go through a [`TableWriter`] into an [`OutputFile`], and a [`Container`] holds
//! what is stored for later. A [`Store`] is a graph that is read in place.
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! let (edges, labels) = (folder.path().join("edges.csv"), folder.path().join("labels.csv"));
//! std::fs::write(&edges, "From;To;Weight\nann;bo;0,5\nbo;cy;2\n")?;
//! std::fs::write(&labels, "ann,red\ncy,blue\n")?;
//!
//! let input = graph_io::Input { edges: Some(edges), labels: Some(labels), ..Default::default() };
//! let dataset = input.load()?.dataset;
//! assert_eq!(dataset.graph.edges().next(), Some((0, 1, 0.5)));
//! assert_eq!(dataset.labels.labelled(), [0, 2]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod container;
pub mod datasets;
mod draft;
mod error;
mod facts;
mod formats;
mod input;
pub mod limits;
mod links;
mod nodes;
mod options;
mod output;
mod source;
mod store;
mod stored;
mod table;
mod text;
mod times;
pub mod wording;

pub use crate::{
    container::{Container, Element},
    error::{LoadError, Place},
    facts::{Facts, KnowledgeGraph, Query, Vocabulary, read_queries},
    input::{Input, Loaded},
    nodes::{EncodedColumn, Encoding, FeatureTransform},
    options::{Columns, DateOrder, Decimal, Format, ReadOptions, Role, Separator},
    output::{OutputFile, TableWriter, WriteError},
    store::{Contents, Faults, ScratchFile, Store},
    times::{TimeStep, Times},
};

#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub use crate::formats::pickle::walk as walk_pickle;
