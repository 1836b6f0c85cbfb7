//! A sparse matrix as training uses it: forwards, transposed, and with an identity for each entry.

use std::sync::{Arc, OnceLock};

use crate::{Csr, CsrView, mix};

/// The rows of a sparse matrix that belong to some nodes: a block's edges, or sparse features.
///
/// What only the backward pass or dropout needs is built on first use, so inference pays for
/// neither.
#[derive(Debug)]
pub struct SparseRows {
    /// Shared by all the matrices of a field, each of which is a top left corner of it.
    storage: Arc<Csr>,
    height: usize,
    width: usize,
    row_ids: Arc<[u32]>,
    /// `None` where a column's number is its global id.
    column_ids: Option<Arc<[u32]>>,
    transposed: OnceLock<Csr>,
    origins: OnceLock<Vec<u32>>,
    keys: [OnceLock<Vec<u32>>; 2],
}

/// A matrix or its transpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// As stored.
    Forward,
    /// Rows and columns swapped.
    Transposed,
}

impl SparseRows {
    /// The first `height` rows of `storage`, where row `i` belongs to node `row_ids[i]`.
    ///
    /// # Panics
    /// If `storage` or `row_ids` has fewer rows.
    pub fn new(storage: Arc<Csr>, height: usize, row_ids: Arc<[u32]>) -> Self {
        let width = storage.width();
        Self::corner(storage, (height, width), row_ids, None)
    }

    /// As [`SparseRows::new`], narrowed to columns that the caller knows these rows to stay within.
    pub(crate) fn corner(
        storage: Arc<Csr>,
        (height, width): (usize, usize),
        row_ids: Arc<[u32]>,
        column_ids: Option<Arc<[u32]>>,
    ) -> Self {
        assert!(height <= storage.height() && height <= row_ids.len(), "too few rows");
        let (transposed, origins, keys) = Default::default();
        Self { storage, height, width, row_ids, column_ids, transposed, origins, keys }
    }

    /// The matrix or its transpose.
    pub fn view(&self, side: Side) -> CsrView<'_> {
        let forward = self.storage.view().corner(self.height, self.width);
        match side {
            Side::Forward => forward,
            Side::Transposed => self.transposed.get_or_init(|| forward.transposed()).view(),
        }
    }

    /// For each entry of the transpose, its position among the forward entries.
    pub fn origins(&self) -> &[u32] {
        self.origins.get_or_init(|| {
            let forward = self.view(Side::Forward);
            let positions: Vec<u32> = (0..forward.columns().len() as u32).collect();
            forward.with_values(&positions).transposed().view().values().to_vec()
        })
    }

    /// For each entry, a hash of its global row and column. It is the same on either side and in
    /// every field, so a random draw keyed by it does not depend on what else is computed.
    pub fn keys(&self, side: Side) -> &[u32] {
        self.keys[side as usize].get_or_init(|| {
            let view = self.view(side);
            let mut keys = Vec::with_capacity(view.columns().len());
            view.entries().for_each(|(i, j, _)| {
                let (row, column) = if side == Side::Forward { (i, j) } else { (j, i) };
                let column = self.column_ids.as_ref().map_or(column, |ids| ids[column as usize]);
                keys.push(entry_key(self.row_ids[row as usize], column));
            });
            keys
        })
    }
}

/// The key of the entry at a global row and column.
pub(crate) fn entry_key(row: u32, column: u32) -> u32 {
    (mix(u64::from(row) << 32 | u64::from(column)) >> 32) as u32
}
