//! A graph and its features in a file that is read in place.
//!
//! ```text
//! "ahatgrph"  version (u32)  arrays, each from a multiple of 64  index (JSON)  its length (u64)  its CRC-32
//! ```
//! The index has each array's place and CRC-32. The nodes are cut into *parts*, each with arrays of
//! its own, so that a process reads only those of its parts.

mod arrays;
mod reading;
mod writing;

use std::{collections::BTreeMap, fs::File, path::Path, sync::Arc};

use positioned_io::ReadAt;
use serde::{Deserialize, Serialize};

pub use self::arrays::{Faults, ScratchFile};
use crate::{LoadError, Place, error::Result};

const MAGIC: &[u8; 8] = b"ahatgrph";
const VERSION: u32 = 1;
const ALIGNMENT: u64 = 64;
/// The magic and the version; and the index's length and checksum.
const ENDS: usize = 12;
const LONGEST_INDEX: u64 = 1 << 28;

/// An open store. Opening reads only its index.
#[derive(Debug)]
pub struct Store {
    place: Place,
    file: Arc<File>,
    index: Index,
    checksum: u32,
    faults: Faults,
}

/// What a store holds, in numbers.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Contents {
    /// The first node of each part, and the number of nodes.
    pub bounds: Vec<u32>,
    /// The edges, an undirected one counting twice.
    pub arcs: usize,
    /// The columns of the features; 0 if there are none.
    pub width: usize,
    /// The values of sparse features.
    pub stored_values: Option<usize>,
    /// The number of classes.
    pub classes: usize,
    /// The relations, if edges are typed.
    pub relations: Option<Vec<String>>,
    directed: bool,
    loop_weight: f32,
}

#[derive(Debug, Deserialize, Serialize)]
struct Index {
    contents: Contents,
    arrays: BTreeMap<String, Extent>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
struct Extent {
    start: u64,
    bytes: u64,
    checksum: u32,
}

impl Contents {
    /// The number of nodes.
    pub fn nodes(&self) -> usize {
        self.bounds.last().map_or(0, |&count| count as usize)
    }

    /// The number of parts.
    pub fn parts(&self) -> usize {
        self.bounds.len() - 1
    }
}

impl Store {
    /// Refuses a file that is no store, is cut short, or is from a later version of ahat.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let place = Place::file(&path);
        let file = File::open(&path).map_err(|error| place.unreadable(error))?;
        let length = file.metadata().map_err(|error| place.unreadable(error))?.len();
        let read = |at: u64, count: usize| {
            let mut bytes = vec![0; count];
            file.read_exact_at(at, &mut bytes).map(|()| bytes).ok()
        };
        let start = read(0, ENDS).filter(|start| start.starts_with(MAGIC));
        let start = start.ok_or_else(|| {
            place.invalid("is not a graph from `ahat convert`; make one, or pass it as --edges")
        })?;
        if let version @ (0 | 2..) = bytemuck::pod_read_unaligned::<u32>(&start[8..]) {
            return Err(place.invalid(format!(
                "has format {version}, and this ahat reads format {VERSION}; upgrade ahat"
            )));
        }
        let index = || {
            let end = read(length - ENDS as u64, ENDS)?;
            let (bytes, checksum): (u64, u32) =
                (bytemuck::pod_read_unaligned(&end[..8]), bytemuck::pod_read_unaligned(&end[8..]));
            let first =
                (length - ENDS as u64).checked_sub(bytes).filter(|_| bytes <= LONGEST_INDEX)?;
            let text =
                read(first, bytes as usize).filter(|text| crc32fast::hash(text) == checksum)?;
            let index: Index = serde_json::from_slice(&text).ok()?;
            index.is_sound(first).then_some((index, checksum))
        };
        let (index, checksum) =
            index().ok_or_else(|| damaged(&place, "its index is missing or altered"))?;
        Ok(Self { place, file: file.into(), index, checksum, faults: Faults::default() })
    }

    /// Its sizes.
    pub fn contents(&self) -> &Contents {
        &self.index.contents
    }

    /// A number that nearly always differs between different stores.
    pub fn checksum(&self) -> u32 {
        self.checksum
    }

    /// Fails if a read has failed since it was opened.
    pub fn check(&self) -> Result<()> {
        self.faults.check().map_err(|error| self.place.unreadable(error))
    }

    fn damaged(&self, cause: &str) -> LoadError {
        damaged(&self.place, cause)
    }
}

impl Index {
    fn is_sound(&self, end: u64) -> bool {
        let Contents { bounds, width, loop_weight, arcs, stored_values, classes, .. } =
            &self.contents;
        let is_inside = |it: &Extent| {
            it.start.is_multiple_of(ALIGNMENT)
                && it.start.checked_add(it.bytes).is_some_and(|it| it <= end)
        };
        let counts = [
            *arcs,
            *classes,
            stored_values.unwrap_or(self.contents.nodes().saturating_mul(*width)),
            self.contents.nodes(),
        ];
        self.arrays.values().all(is_inside)
            && bounds.len() > 1
            && bounds[0] == 0
            && bounds.is_sorted_by(|a, b| a < b)
            && counts.iter().all(|&count| count as u64 <= end)
            && u32::try_from(*width).is_ok()
            && *loop_weight > 0.0
    }
}

fn damaged(place: &Place, cause: &str) -> LoadError {
    place.invalid(format!(
        "is damaged ({cause}); copy it again, or make it anew with `ahat convert`"
    ))
}
