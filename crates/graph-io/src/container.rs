//! A versioned, checksummed file of named arrays and a description.
//!
//! It is a safetensors file, so other tools can read the arrays. Its one entry of metadata, `ahat`,
//! is JSON: the `version` of the format, the `kind` of content, a CRC-32 `checksum` of all the
//! rest, and the `description`.

use std::{collections::BTreeMap, fmt::Display, fs, io, path::Path};

use bytemuck::Pod;
use bytes::Bytes;
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{LoadError, Place, error::Result};

const VERSION: u32 = 1;
const KEY: &str = "ahat";
const _: () = assert!(cfg!(target_endian = "little"), "arrays are stored as they lie in memory");

/// Named arrays and a description, on their way to or from a file.
///
/// ```
/// let mut container = graph_io::Container::new("example", &("two numbers", 2));
/// container.put("numbers", &[1.5f32, 2.5]);
/// let file = tempfile::NamedTempFile::new()?;
/// container.write(file.as_file())?;
///
/// let read = graph_io::Container::read(file.path())?;
/// assert_eq!(read.array::<f32>("numbers")?, [1.5, 2.5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Container {
    place: Place,
    kind: String,
    description: Box<RawValue>,
    arrays: BTreeMap<String, (Dtype, Bytes)>,
}

#[derive(Deserialize, Serialize)]
struct Header {
    version: u32,
    kind: String,
    checksum: u32,
    description: Box<RawValue>,
}

/// What an array may hold.
pub trait Element: Pod {
    #[doc(hidden)]
    const TYPE: Dtype;
}

impl Element for f32 {
    const TYPE: Dtype = Dtype::F32;
}

impl Element for u32 {
    const TYPE: Dtype = Dtype::U32;
}

impl Element for u8 {
    const TYPE: Dtype = Dtype::U8;
}

impl Container {
    /// One without arrays.
    ///
    /// # Panics
    /// If `description` has no form in JSON.
    pub fn new(kind: &str, description: &impl Serialize) -> Self {
        let description = serde_json::value::to_raw_value(description).expect("plain data");
        Self {
            place: Place::default(),
            kind: kind.to_owned(),
            description,
            arrays: BTreeMap::new(),
        }
    }

    /// Adds or replaces an array.
    pub fn put<T: Element>(&mut self, name: &str, values: &[T]) {
        let bytes = Bytes::copy_from_slice(bytemuck::cast_slice(values));
        self.arrays.insert(name.to_owned(), (T::TYPE, bytes));
    }

    /// Writes the file, whose bytes depend on the content alone.
    pub fn write(&self, mut out: impl io::Write) -> io::Result<()> {
        let (kind, description) = (self.kind.clone(), self.description.clone());
        let header = Header { version: VERSION, kind, checksum: self.checksum(), description };
        let metadata = [(KEY.to_owned(), serde_json::to_string(&header)?)].into();
        let views = self.arrays.iter().map(|(name, (dtype, bytes))| {
            let view = TensorView::new(*dtype, vec![8 * bytes.len() / dtype.bitsize()], bytes);
            (name, view.expect("whole elements"))
        });
        out.write_all(&safetensors::serialize(views, Some(metadata)).map_err(io::Error::other)?)
    }

    /// Reads a file, and refuses one that is damaged or from a later version of ahat.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let place = Place::file(&path);
        let bytes = fs::read(&path).map_err(|error| place.unreadable(error))?;
        Self::from_bytes(place, bytes.into())
    }

    pub(crate) fn from_bytes(place: Place, bytes: Bytes) -> Result<Self> {
        let is_ours = memchr::memmem::find(&bytes[..bytes.len().min(64)], KEY.as_bytes()).is_some();
        if !is_ours {
            return Err(place.invalid("is not a model file of ahat; make one with --save"));
        }
        let (start, table) =
            SafeTensors::read_metadata(&bytes).map_err(|it| damaged(&place, it))?;
        let header =
            table.metadata().as_ref().and_then(|all| all.get(KEY)).map_or("", String::as_str);
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        match serde_json::from_str(header).map_err(|error| damaged(&place, error))? {
            Versioned { version: VERSION } => {}
            Versioned { version } => {
                return Err(place.invalid(format!(
                    "has format {version}, and this ahat reads format {VERSION}; upgrade ahat"
                )));
            }
        }
        let Header { kind, checksum, description, .. } =
            serde_json::from_str(header).map_err(|error| damaged(&place, error))?;
        let data = bytes.slice(8 + start..);
        let arrays = table.tensors().into_iter().map(|(name, array)| {
            (name, (array.dtype, data.slice(array.data_offsets.0..array.data_offsets.1)))
        });
        let container = Self { place, kind, description, arrays: arrays.collect() };
        match container.checksum() == checksum {
            true => Ok(container),
            false => Err(container.damaged("its checksum does not match")),
        }
    }

    /// A number that nearly always differs between different contents.
    pub fn checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        [&self.kind, self.description.get()].iter().for_each(|text| hasher.update(text.as_bytes()));
        for (name, (dtype, bytes)) in &self.arrays {
            hasher.update(format!("{name} {dtype} {}", bytes.len()).as_bytes());
            hasher.update(bytes);
        }
        hasher.finalize()
    }

    /// What it holds.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The description.
    pub fn description<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.description.get()).map_err(|error| self.damaged(error))
    }

    /// Whether there is an array of this name.
    pub fn has(&self, name: &str) -> bool {
        self.arrays.contains_key(name)
    }

    /// A copy of an array.
    pub fn array<T: Element>(&self, name: &str) -> Result<Vec<T>> {
        match self.arrays.get(name) {
            Some((dtype, bytes)) if *dtype == T::TYPE => Ok(bytemuck::pod_collect_to_vec(bytes)),
            _ => Err(self.damaged(format!("it lacks the array {name}"))),
        }
    }

    /// The error for content that makes no sense.
    pub fn damaged(&self, cause: impl Display) -> LoadError {
        damaged(&self.place, cause)
    }

    /// The error for a sound file that is of no use here.
    pub fn unsuitable(&self, problem: impl Display) -> LoadError {
        self.place.invalid(problem)
    }
}

fn damaged(place: &Place, cause: impl Display) -> LoadError {
    place.invalid(format!("is damaged ({cause}); copy it again, or train the model again"))
}
