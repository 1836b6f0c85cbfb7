//! Matrices whose memory is reused from step to step.

use std::{
    ops::{Deref, DerefMut},
    sync::{Arc, Mutex, PoisonError},
};

use crate::{View, ViewMut};

const LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Floats that start on a cache line, so that no vector load straddles two.
#[derive(Debug, Default)]
pub struct Aligned {
    memory: Vec<f32>,
    start: usize,
    len: usize,
}

impl Aligned {
    /// `len` zeros.
    pub fn zeroed(len: usize) -> Self {
        let memory = vec![0.0; len + LINE / size_of::<f32>()];
        use_huge_pages(&memory);
        Self { start: memory.as_ptr().align_offset(LINE), memory, len }
    }
}

impl Clone for Aligned {
    fn clone(&self) -> Self {
        let mut copy = Self::zeroed(self.len);
        copy.copy_from_slice(self);
        copy
    }
}

impl Deref for Aligned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.memory[self.start..][..self.len]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.memory[self.start..][..self.len]
    }
}

/// Gathering random rows from small pages misses the address cache on nearly every row.
fn use_huge_pages(memory: &[f32]) {
    let start = memory.as_ptr().addr().next_multiple_of(HUGE_PAGE);
    let end = memory.as_ptr_range().end.addr() / HUGE_PAGE * HUGE_PAGE;
    #[cfg(target_os = "linux")]
    if start < end {
        let first = memory.as_ptr().with_addr(start).cast_mut().cast();
        // SAFETY: the range lies within `memory`, and this advice does not alter its contents.
        unsafe { libc::madvise(first, end - start, libc::MADV_HUGEPAGE) };
    }
    let _ = (start, end);
}

/// A pool that lends [`Matrix`]es and takes their memory back when they are dropped.
///
/// It grows to the most that was ever out at once, so after the first step nothing is allocated.
/// Clones share the pool.
#[derive(Clone, Debug, Default)]
pub struct Buffers {
    free: Arc<Mutex<Vec<Aligned>>>,
}

impl Buffers {
    /// A matrix that holds whatever its memory last held.
    pub fn matrix(&self, height: usize, width: usize) -> Matrix {
        let len = height * width;
        let mut free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        // A far larger buffer is left for a far larger request. Among equals, the one returned
        // last is still in cache.
        let fitting =
            free.iter().enumerate().rev().filter(|(_, b)| (len..=2 * len).contains(&b.len));
        let memory = match fitting.min_by_key(|(_, buffer)| buffer.len) {
            Some((at, _)) => free.remove(at),
            None => {
                if let Some(outgrown) = free.iter().position(|b| (len / 2..len).contains(&b.len)) {
                    free.remove(outgrown);
                }
                Aligned::zeroed(len)
            }
        };
        Matrix { memory, height, width, pool: self.clone() }
    }

    /// A matrix of zeros.
    pub fn zeros(&self, height: usize, width: usize) -> Matrix {
        let mut matrix = self.matrix(height, width);
        matrix.values_mut().fill(0.0);
        matrix
    }

    /// The given `rows` of `x`.
    pub fn gathered(&self, x: View, rows: &[u32]) -> Matrix {
        let mut matrix = self.matrix(rows.len(), x.ncols());
        crate::gather(matrix.view_mut(), x, rows);
        matrix
    }

    /// Gives the memory that is not lent out back to the system.
    pub fn release(&self) {
        self.free.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

/// A row-major matrix on loan from [`Buffers`].
#[derive(Debug)]
pub struct Matrix {
    memory: Aligned,
    height: usize,
    width: usize,
    pool: Buffers,
}

impl Matrix {
    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.height
    }

    /// The number of columns.
    pub fn ncols(&self) -> usize {
        self.width
    }

    /// The values, row after row.
    pub fn values(&self) -> &[f32] {
        &self.memory[..self.height * self.width]
    }

    /// The values, row after row, for writing.
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.memory[..self.height * self.width]
    }

    /// The matrix for reading.
    pub fn view(&self) -> View<'_> {
        View::from_shape((self.height, self.width), self.values()).expect("sized by the pool")
    }

    /// The matrix for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        self.top_mut(self.height)
    }

    /// The same values in rows of another width.
    ///
    /// # Panics
    /// Unless that is as many values.
    pub fn reshaped(mut self, (height, width): (usize, usize)) -> Self {
        assert_eq!(height * width, self.height * self.width, "as many values");
        (self.height, self.width) = (height, width);
        self
    }

    /// The first `rows` rows, for writing.
    pub fn top_mut(&mut self, rows: usize) -> ViewMut<'_> {
        ViewMut::from_shape((rows, self.width), self.values_mut()).expect("at most all the rows")
    }
}

impl Drop for Matrix {
    fn drop(&mut self) {
        let memory = std::mem::take(&mut self.memory);
        self.pool.free.lock().unwrap_or_else(PoisonError::into_inner).push(memory);
    }
}
