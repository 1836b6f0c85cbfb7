//! Result files: written whole or not at all, and safe to open in a spreadsheet.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use tempfile::TempPath;

/// Why a result could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum WriteError {
    #[error("{} is also an input, and would be overwritten; choose another path", path.display())]
    IsInput { path: PathBuf },
    #[error("{} exists with other content; remove it or choose another folder", path.display())]
    Exists { path: PathBuf },
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
}

/// A file that takes the place of the old one only at [`OutputFile::commit`].
///
/// Create it before the work, so that a bad path fails at once. If it is dropped uncommitted,
/// nothing changes on disk. A device or pipe, such as `/dev/stdout`, is written directly.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    /// Opened by the first write, so that a run killed during its work leaves nothing behind.
    open: Option<(BufWriter<File>, Option<TempPath>)>,
}

impl OutputFile {
    /// Checks that `path` can be written and is none of `inputs`, nor a file in one of them.
    pub fn create(
        path: impl AsRef<Path>,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Self, WriteError> {
        let given = path.as_ref();
        let mut file = Self { path: given.to_owned(), open: None };
        if is_stream(given) {
            return Ok(file);
        }
        // Resolved, so that a link is written through and not replaced.
        if let Ok(real) = fs::canonicalize(given) {
            let mut inputs = inputs.into_iter().filter_map(|input| fs::canonicalize(input).ok());
            if inputs.any(|input| real.starts_with(input)) {
                return Err(WriteError::IsInput { path: file.path });
            }
            file.path = real;
        }
        file.open_draft().map_err(|source| WriteError::Write { path: given.to_owned(), source })?;
        Ok(file)
    }

    /// Puts what has been written in place.
    pub fn commit(mut self) -> Result<(), WriteError> {
        let mut finish = || -> io::Result<()> {
            self.writer()?.flush()?;
            if let Some((file, Some(draft))) = self.open.take() {
                file.get_ref().sync_all()?;
                drop(file);
                draft.persist(&self.path)?;
            }
            Ok(())
        };
        finish().map_err(|source| WriteError::Write { path: self.path, source })
    }

    /// Fills the file with what `write` writes, and commits it.
    pub fn write_with(
        mut self,
        write: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> Result<(), WriteError> {
        match write(&mut self) {
            Ok(()) => self.commit(),
            Err(source) => Err(WriteError::Write { path: self.path, source }),
        }
    }

    fn open_draft(&self) -> io::Result<(File, TempPath)> {
        let old = fs::metadata(&self.path).ok();
        if old.as_ref().is_some_and(fs::Metadata::is_dir) {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let draft = tempfile::Builder::new()
            .prefix(".ahat-")
            .make_in(folder.unwrap_or(Path::new(".")), |path| File::create_new(path))?;
        if let Some(old) = old {
            draft.as_file().set_permissions(old.permissions())?;
        }
        Ok(draft.into_parts())
    }

    fn writer(&mut self) -> io::Result<&mut BufWriter<File>> {
        let open = match self.open.take() {
            Some(open) => open,
            None if is_stream(&self.path) => {
                (BufWriter::new(File::options().append(true).open(&self.path)?), None)
            }
            None => self.open_draft().map(|(file, draft)| (BufWriter::new(file), Some(draft)))?,
        };
        Ok(&mut self.open.insert(open).0)
    }
}

fn is_stream(path: &Path) -> bool {
    let is_special = fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir());
    is_special || ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|it| path.starts_with(it))
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer()?.flush()
    }
}

/// Writes CSV in which a user's text stays text.
///
/// A cell that a spreadsheet would run as a formula gets a leading `'`, which our reader removes.
///
/// ```
/// let mut csv = Vec::new();
/// let mut table = graph_io::TableWriter::new(&mut csv, false);
/// table.row(["=1+1", "-0.5"])?;
/// assert!(table.finish()?.is_some());
/// assert_eq!(csv, b"'=1+1,-0.5\n");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct TableWriter<W: Write> {
    csv: csv::Writer<W>,
    raw: bool,
    guarded: usize,
}

impl<W: Write> TableWriter<W> {
    /// With `raw`, every cell is written exactly.
    pub fn new(out: W, raw: bool) -> Self {
        let csv = csv::WriterBuilder::new().comment(Some(b'#')).from_writer(out);
        Self { csv, raw, guarded: 0 }
    }

    /// Writes a row, the header being the first.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        for cell in cells {
            let cell = cell.as_ref();
            let is_guarded = !self.raw && needs_guard(cell);
            self.guarded += usize::from(is_guarded);
            match is_guarded {
                true => self.csv.write_field(format!("'{cell}")),
                false => self.csv.write_field(cell),
            }
            .map_err(io_error)?;
        }
        self.csv.write_record(None::<&[u8]>).map_err(io_error)
    }

    /// Flushes the rows. If cells were guarded, returns the note that tells the user so.
    pub fn finish(mut self) -> io::Result<Option<String>> {
        self.csv.flush()?;
        Ok((self.guarded > 0).then(|| {
            format!(
                "put ' before {} that a spreadsheet would run as a formula; --raw writes text exactly",
                crate::wording::counted(self.guarded, "cell")
            )
        }))
    }
}

/// Keeps the kind of the error, by which a program knows a closed pipe.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error.to_string()),
        _ => error.into(),
    }
}

/// Text that only looks guarded is guarded too, so that [`unguarded`] restores every cell.
fn needs_guard(cell: &str) -> bool {
    let bare = cell.trim_start_matches('\'');
    let is_number = bare.parse::<f64>().is_ok() && !bare.contains(['n', 'N']);
    bare.trim_start().starts_with(['=', '+', '-', '@']) && !is_number
}

/// The cell that [`TableWriter`] was given.
pub(crate) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell)
}
