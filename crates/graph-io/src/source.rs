//! From a path to bytes of a known format.

use std::{
    fs::File,
    io::{self, BufReader, Cursor, Read},
    path::Path,
};

use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;

use crate::{
    Format, Place, ReadOptions, Role,
    error::Result,
    formats::{matrix_market, npy, openke},
    limits,
};

/// An open file, unpacked as it is read.
pub(crate) struct Source {
    pub place: Place,
    pub role: Role,
    pub options: ReadOptions,
    pub format: Format,
    pub bytes: Bytes,
}

pub(crate) type Bytes = Box<dyn Read + Send>;

impl Source {
    /// Opens `path`, or standard input if it is `-`.
    pub fn open(path: &Path, role: Role, options: &ReadOptions) -> Result<Self> {
        let place = Place::file(path);
        if path.is_dir() {
            let (options, bytes) = (options.clone(), Box::new(io::empty()));
            return Ok(Self { place, role, options, format: Format::Ogb, bytes });
        }
        let bytes: Bytes = match path.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ => Box::new(File::open(path).map_err(|error| place.unreadable(error))?),
        };
        Self::new(place, bytes, role, options)
    }

    /// Takes bytes that stand for the file at `place`.
    pub fn new(place: Place, bytes: Bytes, role: Role, options: &ReadOptions) -> Result<Self> {
        let (start, bytes) = unpacked(bytes).map_err(|error| place.unreadable(error))?;
        let format = options.format.map_or_else(|| recognise(&place, &start, role), Ok)?;
        Ok(Self { place, role, options: options.clone(), format, bytes })
    }

    /// The whole content, for formats that are not read from front to back.
    pub fn read_all(&mut self) -> Result<Vec<u8>> {
        let mut all = Vec::new();
        self.bytes.read_to_end(&mut all).map_err(|error| self.place.unreadable(error))?;
        Ok(all)
    }

    /// The whole content, checked to be a zip archive that unpacks within the limit.
    pub fn read_zip(&mut self) -> Result<ZipArchive<Cursor<Vec<u8>>>> {
        let all = self.read_all()?;
        let packed = all.len() as u64;
        let damaged = |error| self.place.damaged("as a zip archive", error);
        let mut archive = ZipArchive::new(Cursor::new(all)).map_err(damaged)?;
        let mut unpacked = 0u64;
        for index in 0..archive.len() {
            unpacked = unpacked.saturating_add(archive.by_index(index).map_err(damaged)?.size());
        }
        if !limits::may_unpack(packed, unpacked) {
            return Err(self.place.too_large(limits::unpacks_too_far()));
        }
        Ok(archive)
    }

    /// The error for a format that cannot play this file's role.
    pub fn unsuitable(&self) -> crate::LoadError {
        let Self { place, role, format, .. } = self;
        match format {
            Format::Ogb => place.invalid(format!("is a folder; pass the file of {role} in it")),
            _ => place.invalid(format!("a file in {format} format cannot be read as {role}")),
        }
    }
}

/// The first bytes of the content, and all of it.
fn unpacked(bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let peek = |mut bytes: Bytes| {
        let mut start = Vec::new();
        bytes.by_ref().take(512).read_to_end(&mut start)?;
        Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes)) as Bytes))
    };
    match peek(bytes)? {
        (start, bytes) if start.starts_with(&[0x1f, 0x8b]) => {
            let decoder = MultiGzDecoder::new(BufReader::new(bytes.take(u64::MAX)));
            peek(Box::new(Gunzip { decoder, unpacked: 0 }))
        }
        plain => Ok(plain),
    }
}

/// A gzip stream that fails once it has expanded too far.
struct Gunzip {
    /// `Take` counts the packed bytes, downwards.
    decoder: MultiGzDecoder<BufReader<io::Take<Bytes>>>,
    unpacked: u64,
}

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer).map_err(|error| {
            io::Error::other(format!("the gzip data is cut short or damaged ({error})"))
        })?;
        self.unpacked += count as u64;
        let packed = u64::MAX - self.decoder.get_ref().get_ref().limit();
        match limits::may_unpack(packed, self.unpacked) {
            true => Ok(count),
            false => Err(io::Error::other(limits::unpacks_too_far())),
        }
    }
}

/// The format by its signature if it has one, else by the file's name.
fn recognise(place: &Place, start: &[u8], role: Role) -> Result<Format> {
    let name = place.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let extension = name.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default();
    let holds = |text: &str| memchr::memmem::find(start, text.as_bytes()).is_some();
    let is_zip = start.starts_with(b"PK\x03\x04");
    Ok(match extension {
        _ if start.starts_with(npy::SIGNATURE) => Format::Npy,
        _ if start.starts_with(b"PAR1\x15") => Format::Parquet,
        _ if is_zip && (extension == "npz" || holds(".npy")) => Format::Npz,
        _ if is_zip && (extension.starts_with("xls") || holds(".xml")) => Format::Xlsx,
        _ if is_zip || start.get(257..263) == Some(b"ustar\0") => {
            return Err(place.invalid("is an archive; unpack it and pass a file from inside"));
        }
        _ if start.starts_with(&[0xd0, 0xcf, 0x11, 0xe0]) => {
            return Err(place.invalid("is an old or locked workbook; save it as .xlsx or .csv"));
        }
        _ if start.starts_with(matrix_market::SIGNATURE.as_bytes()) => Format::MatrixMarket,
        _ if holds("<graphml") => Format::GraphMl,
        "graphml" => Format::GraphMl,
        "mtx" => Format::MatrixMarket,
        "nt" | "ttl" => Format::Rdf,
        _ if start.starts_with(b"@prefix") || (start.starts_with(b"<") && holds("> .")) => {
            Format::Rdf
        }
        "json" => Format::Json,
        "gml" | "gexf" | "net" | "rdf" | "owl" | "xml" | "pt" | "pkl" | "mat" => {
            return Err(place.invalid(format!(
                ".{extension} files are not read; export CSV, GraphML, Turtle or .npy, \
                 or pass --format if it is one of those"
            )));
        }
        _ if role == Role::Triples && openke::begins(start) => Format::OpenKe,
        _ => Format::Text,
    })
}
