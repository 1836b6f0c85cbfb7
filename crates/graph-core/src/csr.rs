//! Compressed sparse rows, the one sparse format of ahat.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

/// The rows that one thread builds at a time; in a sparse graph their entries fit in its cache.
pub(crate) const BAND: usize = 1 << 13;

/// A sparse matrix in compressed rows. `Csr<()>` is a pattern and spends no memory on values.
///
/// Every column is below [`Csr::width`] and the offsets ascend, which kernels rely on to skip
/// bounds checks. A row's columns need be neither sorted nor distinct.
#[derive(Clone, Debug, PartialEq)]
pub struct Csr<T = f32> {
    width: usize,
    offsets: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<T>,
}

impl<T: Copy + Default> Csr<T> {
    /// A matrix with no rows yet; fill it with [`Csr::push_row`].
    pub fn new(width: usize) -> Self {
        Self::with_capacity(width, 0)
    }

    /// As [`Csr::new`], with room for `entries`.
    pub fn with_capacity(width: usize, entries: usize) -> Self {
        let (columns, values) = (Vec::with_capacity(entries), Vec::with_capacity(entries));
        Self { width, offsets: vec![0], columns, values }
    }

    /// From the length of each row and all the entries. `None` unless they fit each other and `width`.
    pub fn from_lengths(
        width: usize,
        lengths: &[u32],
        columns: Vec<u32>,
        values: Vec<T>,
    ) -> Option<Self> {
        let mut offsets = Vec::with_capacity(lengths.len() + 1);
        offsets.push(0u32);
        for length in lengths {
            offsets.push(offsets[offsets.len() - 1].checked_add(*length)?);
        }
        let fits = [offsets[lengths.len()] as usize, values.len()] == [columns.len(); 2]
            && columns.iter().copied().max().is_none_or(|last| (last as usize) < width);
        fits.then_some(Self { width, offsets, columns, values })
    }

    /// Appends a row of `(column, value)` entries.
    ///
    /// # Panics
    /// If a column is not below the width, or the matrix outgrows `u32::MAX` entries.
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (u32, T)>) {
        entries.into_iter().for_each(|(column, value)| {
            assert!((column as usize) < self.width, "column {column} of {}", self.width);
            self.columns.push(column);
            self.values.push(value);
        });
        self.offsets.push(u32::try_from(self.columns.len()).expect("at most u32::MAX entries"));
    }

    /// Sorts `(row, column, value)` entries into rows, keeping their order within a row.
    ///
    /// # Panics
    /// If an entry lies outside the matrix, or there are over `u32::MAX` of them.
    pub fn from_entries(
        height: usize,
        width: usize,
        entries: impl Iterator<Item = (u32, u32, T)> + Clone,
    ) -> Self {
        let mut offsets = vec![0u32; height + 1];
        let mut count = 0usize;
        entries.clone().for_each(|(row, _, _)| {
            offsets[row as usize + 1] += 1;
            count += 1;
        });
        assert!(u32::try_from(count).is_ok(), "at most u32::MAX entries");
        for row in 0..height {
            offsets[row + 1] += offsets[row];
        }
        let mut next = offsets.clone();
        let (mut columns, mut values) = (vec![0; count], vec![T::default(); count]);
        entries.for_each(|(row, column, value)| {
            assert!((column as usize) < width, "column {column} of {width}");
            let slot = &mut next[row as usize];
            (columns[*slot as usize], values[*slot as usize]) = (column, value);
            *slot += 1;
        });
        assert_eq!(next[..height], offsets[1..], "a clone of the entries yields the same entries");
        Self { width, offsets, columns, values }
    }

    /// Sorts each row by column and folds the values of a repeated column with `merge`.
    /// Repeats are folded in ascending order, so the order of the input leaves no trace.
    pub fn merged(self, merge: impl Fn(T, T) -> T) -> Self
    where
        T: PartialOrd,
    {
        self.folded(|a, b| a.0 == b.0, merge)
    }

    /// Sorts each row by column and then by value, and drops entries that repeat both.
    pub fn sorted(self) -> Self
    where
        T: PartialOrd,
    {
        self.folded(|a, b| a == b, |first, _| first)
    }

    fn folded(
        mut self,
        is_repeat: impl Fn(&(u32, T), &(u32, T)) -> bool,
        merge: impl Fn(T, T) -> T,
    ) -> Self
    where
        T: PartialOrd,
    {
        let (mut start, mut kept) = (0, 0);
        let mut row: Vec<(u32, T)> = Vec::new();
        for next in 1..self.offsets.len() {
            let end = self.offsets[next] as usize;
            row.clear();
            row.extend((start..end).map(|at| (self.columns[at], self.values[at])));
            row.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
            for repeats in row.chunk_by(&is_repeat) {
                self.columns[kept] = repeats[0].0;
                self.values[kept] = repeats[1..].iter().fold(repeats[0].1, |a, b| merge(a, b.1));
                kept += 1;
            }
            self.offsets[next] = kept as u32;
            start = end;
        }
        self.columns.truncate(kept);
        self.values.truncate(kept);
        self.columns.shrink_to_fit();
        self.values.shrink_to_fit();
        self
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of stored entries.
    pub fn entry_count(&self) -> usize {
        self.columns.len()
    }

    /// The `(column, value)` entries of a row.
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (u32, T)> + Clone {
        self.view().row(row)
    }

    /// The columns of a row.
    pub fn columns_of(&self, row: usize) -> &[u32] {
        &self.columns[self.view().span(row)]
    }

    /// The values of a row, to change in place.
    pub fn values_of_mut(&mut self, row: usize) -> &mut [T] {
        let span = self.view().span(row);
        &mut self.values[span]
    }

    /// A matrix whose rows have `lengths`, and get their columns and values from `fill`, in parallel.
    pub(crate) fn filled(
        width: usize,
        lengths: impl Iterator<Item = usize>,
        fill: impl Fn(usize, &mut [u32], &mut [T]) + Sync,
    ) -> Self
    where
        T: Send,
    {
        let mut count = 0;
        let ends = lengths.map(|length| {
            count += length;
            u32::try_from(count).expect("at most u32::MAX entries")
        });
        let offsets: Vec<u32> = [0].into_iter().chain(ends).collect();
        let (mut columns, mut values) = (vec![0; count], vec![T::default(); count]);

        let (height, mut rest) = (offsets.len() - 1, (&mut columns[..], &mut values[..]));
        let bands = (0..height).step_by(BAND).map(|first| {
            let rows = first..height.min(first + BAND);
            let entries = ..(offsets[rows.end] - offsets[first]) as usize;
            let parts = rest.0.split_off_mut(entries).zip(rest.1.split_off_mut(entries));
            (rows, parts.expect("the offsets end at the count"))
        });
        bands.collect::<Vec<_>>().into_par_iter().for_each(|(rows, (columns, values))| {
            let at = |row: usize| (offsets[row] - offsets[rows.start]) as usize;
            for row in rows.clone() {
                fill(row, &mut columns[at(row)..at(row + 1)], &mut values[at(row)..at(row + 1)]);
            }
            let last = columns.iter().copied().max();
            assert!(last.is_none_or(|last| (last as usize) < width), "column {last:?} of {width}");
        });
        Self { width, offsets, columns, values }
    }

    /// A borrowed form, which kernels take.
    pub fn view(&self) -> CsrView<'_, T> {
        let Self { width, offsets, columns, values } = self;
        CsrView { width: *width, offsets, columns, values }
    }
}

/// A borrowed [`Csr`], with the same guarantees.
#[derive(Clone, Copy, Debug)]
pub struct CsrView<'a, T = f32> {
    width: usize,
    offsets: &'a [u32],
    columns: &'a [u32],
    values: &'a [T],
}

impl<'a, T: Copy + Default> CsrView<'a, T> {
    /// The number of rows.
    pub fn height(self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    pub fn width(self) -> usize {
        self.width
    }

    /// Where each row starts among the entries, and where the last one ends.
    pub fn offsets(self) -> &'a [u32] {
        self.offsets
    }

    /// The column of each entry.
    pub fn columns(self) -> &'a [u32] {
        self.columns
    }

    /// The value of each entry.
    pub fn values(self) -> &'a [T] {
        self.values
    }

    /// The positions of a row's entries.
    #[inline(always)]
    pub fn span(self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// The `(column, value)` entries of a row.
    pub fn row(self, row: usize) -> impl ExactSizeIterator<Item = (u32, T)> + Clone {
        let span = self.span(row);
        self.columns[span.clone()].iter().copied().zip(self.values[span].iter().copied())
    }

    /// Every `(row, column, value)`, in storage order.
    pub fn entries(self) -> impl Iterator<Item = (u32, u32, T)> + Clone {
        (0..self.height())
            .flat_map(move |row| self.row(row).map(move |(col, value)| (row as u32, col, value)))
    }

    /// The same pattern holding other values, one for each entry.
    ///
    /// # Panics
    /// If the number of values differs from the number of entries.
    pub fn with_values<U>(self, values: &'a [U]) -> CsrView<'a, U> {
        assert_eq!(values.len(), self.columns.len(), "one value for each entry");
        CsrView { width: self.width, offsets: self.offsets, columns: self.columns, values }
    }

    /// The transpose. Its rows come out sorted by column.
    pub fn transposed(self) -> Csr<T> {
        Csr::from_entries(self.width, self.height(), self.entries().map(|(i, j, v)| (j, i, v)))
    }

    /// The top left corner. The caller has checked that these rows stay within `width`.
    pub(crate) fn corner(self, height: usize, width: usize) -> Self {
        let end = self.offsets[height] as usize;
        let (columns, values) = (&self.columns[..end], &self.values[..end]);
        Self { width, offsets: &self.offsets[..=height], columns, values }
    }
}

impl CsrView<'_> {
    /// The dense form, with repeated entries added up.
    pub fn to_dense(self) -> Array2<f32> {
        let mut dense = Array2::zeros((self.height(), self.width));
        self.entries().for_each(|(i, j, value)| dense[[i as usize, j as usize]] += value);
        dense
    }
}
