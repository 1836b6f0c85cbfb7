//! Where things are in the repository, and how commands run there.

use std::{
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use xshell::{Cmd, Shell};

/// A path from the root of the repository.
pub fn path(relative: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("").join(relative)
}

/// Parses a file of the repository, and names it in any error.
pub fn read<T, E>(relative: impl AsRef<Path>, parse: impl Fn(&str) -> Result<T, E>) -> Result<T>
where
    E: Error + Send + Sync + 'static,
{
    let parsed = || anyhow::Ok(parse(&fs::read_to_string(path(&relative))?)?);
    parsed().with_context(|| format!("cannot read {}", relative.as_ref().display()))
}

pub fn read_toml<T: DeserializeOwned>(relative: impl AsRef<Path>) -> Result<T> {
    read(relative, |text| toml::from_str(text))
}

/// A shell at the root of the repository.
pub fn shell() -> Result<Shell> {
    let shell = Shell::new()?;
    shell.change_dir(path(""));
    Ok(shell)
}

/// Cargo, without the variables that describe xtask's own package: build scripts watch them, and
/// would rebuild each time that Cargo is called from here and then from a terminal.
pub fn cargo<'a>(shell: &'a Shell, arguments: &str) -> Cmd<'a> {
    let ours = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    let cargo = shell.cmd(env!("CARGO")).args(arguments.split(' '));
    let names = env::vars_os().map(|(name, _)| name).filter(|name| ours(&name.to_string_lossy()));
    names.fold(cargo, Cmd::env_remove)
}
