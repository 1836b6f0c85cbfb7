//! A reader for each format, and the choice among them.

pub(crate) mod arrays;
pub(crate) mod communities;
mod graphml;
pub(crate) mod json;
pub(crate) mod matrix_market;
pub(crate) mod npy;
mod npz;
mod ogb;
pub(crate) mod openke;
pub(crate) mod parquet;
pub(crate) mod pickle;
pub(crate) mod rdf;
pub(crate) mod xlsx;

use self::{npy::Array, npz::Npz};
use crate::{
    Format, ReadOptions, Role,
    draft::Draft,
    error::Result,
    nodes::{self, Wanted},
    source::Source,
    table::Table,
};

/// Reads the edges or triples in `source`. If it also has a table of nodes, that is read with
/// `own_nodes`, or left out if there are none because other files describe the nodes.
pub(crate) fn read_graph(
    draft: &mut Draft,
    mut source: Source,
    own_nodes: Option<ReadOptions>,
) -> Result<()> {
    let (place, is_edges) = (source.place.clone(), source.role == Role::Edges);
    match source.format {
        Format::Npy => arrays::read_edges(
            draft,
            Array::read(&mut source.bytes, &place)?,
            source.role,
            &source.options,
        ),
        Format::Npz if is_edges => Npz::open(source)?.read_graph(draft),
        Format::MatrixMarket if is_edges => {
            arrays::read_adjacency(draft, matrix_market::read(source)?)
        }
        Format::Ogb if is_edges => ogb::read(draft, &place, own_nodes.is_some()),
        Format::GraphMl => graphml::read(draft, source, own_nodes),
        Format::OpenKe => openke::read(draft, source),
        _ => draft.read_links(Table::open(source, &draft.names)?),
    }
}

/// Reads the labels or features in `source`.
pub(crate) fn read_nodes(draft: &mut Draft, mut source: Source, wanted: Wanted) -> Result<()> {
    let place = source.place.clone();
    match (source.format, wanted) {
        (Format::Npy, Wanted::Features) => {
            arrays::read_features(draft, &Array::read(&mut source.bytes, &place)?)
        }
        (Format::Npy, Wanted::Labels) => arrays::read_labels(
            draft,
            &Array::read(&mut source.bytes, &place)?,
            &[],
            &source.options,
        ),
        (Format::Npz, _) => Npz::open(source)?.read_nodes(draft, wanted),
        (Format::MatrixMarket, Wanted::Features) => {
            arrays::read_sparse_features(draft, matrix_market::read(source)?)
        }
        (Format::Communities, Wanted::Labels) => communities::read(draft, source, None),
        _ => nodes::read(draft, Table::open(source, &draft.names)?, wanted),
    }
}
