//! Arrays that stay in a file: mapped, or read as they are needed.

use std::{
    fs::File,
    io::{self, Write},
    ops::Range,
    sync::{Arc, OnceLock},
};

use bytemuck::Pod;
use graph_core::Array;
use memmap2::Mmap;
use positioned_io::ReadAt;

/// The first read that failed. Sampling cannot stop for one, so it goes on with zeros, and whoever
/// uses the result asks here first.
#[derive(Clone, Debug, Default)]
pub struct Faults(Arc<OnceLock<String>>);

impl Faults {
    /// Fails if a read has.
    pub fn check(&self) -> io::Result<()> {
        self.0.get().map_or(Ok(()), |cause| Err(io::Error::other(cause.clone())))
    }
}

/// Aligned bytes of a mapped file. The pages that it touches count as the process's memory.
pub(super) struct Mapped(pub(super) Arc<Mmap>, pub(super) Range<usize>);

#[allow(unsafe_code, reason = "mapping a file")]
pub(super) fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: ahat replaces a store by renaming and never changes one. Were another program to, the
    // bytes are still only read as numbers, and every use of one as an index is checked.
    unsafe { Mmap::map(file) }
}

impl<T: Pod + Send + Sync> Array<T> for Mapped {
    fn read(&self, at: usize, into: &mut [T]) {
        into.copy_from_slice(&bytemuck::cast_slice(&self.0[self.1.clone()])[at..at + into.len()]);
    }

    fn borrow_all(&self) -> Option<&[T]> {
        Some(bytemuck::cast_slice(&self.0[self.1.clone()]))
    }
}

/// A stretch of a file, of which each read is a call to the system. It takes no memory.
pub(super) struct Unmapped {
    pub(super) file: Arc<File>,
    pub(super) start: u64,
    pub(super) faults: Faults,
}

impl<T: Pod + Send + Sync> Array<T> for Unmapped {
    fn read(&self, at: usize, into: &mut [T]) {
        let position = self.start + (at * size_of::<T>()) as u64;
        if let Err(error) = self.file.read_exact_at(position, bytemuck::cast_slice_mut(into)) {
            into.fill(T::zeroed());
            self.faults.0.get_or_init(|| error.to_string());
        }
    }

    fn borrow_all(&self) -> Option<&[T]> {
        None
    }
}

/// Numbers in a temporary file, which vanishes with them.
#[derive(Debug)]
pub struct ScratchFile(File, Faults);

impl ScratchFile {
    /// In the system's folder for such files. Failed reads go to `faults`.
    pub fn new(faults: &Faults) -> io::Result<Self> {
        Ok(Self(tempfile::tempfile()?, faults.clone()))
    }

    /// Adds some.
    pub fn push(&mut self, values: &[f32]) -> io::Result<()> {
        self.0.write_all(bytemuck::cast_slice(values))
    }

    /// All that were added.
    pub fn finish(self) -> Box<dyn Array<f32>> {
        Box::new(Unmapped { file: self.0.into(), start: 0, faults: self.1 })
    }
}
