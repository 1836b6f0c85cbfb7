//! The folder of downloaded sets.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use sha2::{Digest, Sha256};
use ureq::{Agent, tls::TlsConfig};

use super::{Entry, RemoteFile};
use crate::{LoadError, OutputFile, Place, error::Result};

/// A folder with a subfolder for each set. One that already holds a set is only read.
#[derive(Clone, Debug)]
pub struct Cache {
    /// Where it is.
    pub folder: PathBuf,
}

impl Cache {
    /// The folder that `AHAT_DATA` names, or else `ahat` in the user's cache folder.
    pub fn from_env() -> Self {
        let given = std::env::var_os("AHAT_DATA").filter(|folder| !folder.is_empty());
        let usual = || dirs::cache_dir().unwrap_or_default().join("ahat");
        Self { folder: given.map_or_else(usual, PathBuf::from) }
    }

    /// Whether every file of `entry` is there, judged by name and size.
    pub fn holds(&self, entry: &Entry) -> bool {
        entry.files.iter().all(|file| {
            let found = fs::metadata(self.folder.join(&entry.name).join(file.name()));
            found.is_ok_and(|found| found.len() == file.bytes)
        })
    }

    /// Checks the files of `entry` that are there, downloads the others, and returns their folder.
    pub fn fetch(&self, entry: &Entry) -> Result<PathBuf> {
        let folder = self.folder.join(&entry.name);
        for file in &entry.files {
            let path = folder.join(file.name());
            if path.exists() {
                verify(file, &path)?;
            } else if let Err(source) =
                fs::create_dir_all(&folder).and_then(|()| download(file, &path))
            {
                return Err(LoadError::Download { url: file.url.clone(), path, source });
            }
        }
        Ok(folder)
    }
}

fn verify(file: &RemoteFile, path: &Path) -> Result<()> {
    let place = Place::file(path);
    match File::open(path).and_then(|content| copy_checked(file, content, io::sink())) {
        Ok(true) => Ok(()),
        Ok(false) => Err(place
            .invalid("is not the published file, by its checksum; delete it to download it again")),
        Err(error) => Err(place.unreadable(error)),
    }
}

fn download(file: &RemoteFile, path: &Path) -> io::Result<()> {
    let mut out = OutputFile::create(path, None::<&Path>).map_err(io::Error::other)?;
    #[allow(deprecated, reason = "the files are public, and the other provider is slow to build")]
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let patience = Some(Duration::from_secs(30));
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(patience)
        .timeout_per_read(patience);
    let response = Agent::from(config.build()).get(&file.url).call().map_err(io::Error::other)?;
    if !copy_checked(file, response.into_body().into_reader(), &mut out)? {
        return Err(io::Error::other("what arrived has another checksum than the published file"));
    }
    out.commit().map_err(io::Error::other)
}

/// Copies `content` to `out`, and tells whether it is `file`. An endless stream is cut short.
fn copy_checked(file: &RemoteFile, content: impl Read, mut out: impl Write) -> io::Result<bool> {
    let (mut content, mut hasher) = (content.take(file.bytes + 1), Sha256::new());
    let mut chunk = vec![0; 64 << 10];
    while let count @ 1.. = content.read(&mut chunk)? {
        hasher.update(&chunk[..count]);
        out.write_all(&chunk[..count])?;
    }
    let digest: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(digest == file.sha256)
}
