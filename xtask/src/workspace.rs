//! Where things are in the repository, and how commands run there.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::Result;
use xshell::{Cmd, Shell};

/// A path from the root of the repository.
pub fn path(relative: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("").join(relative)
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
