//! Python virtual environments with pinned packages.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::cmd;

use crate::workspace;

/// The interpreter of the environment in `folder`, made or updated to hold `requirements`.
pub fn environment(folder: &Path, requirements: &str) -> Result<PathBuf> {
    let shell = workspace::shell()?;
    let python = folder.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" });
    let (wanted, installed) = (shell.read_file(requirements)?, folder.join("requirements.txt"));
    if shell.read_file(&installed).ok().as_ref() != Some(&wanted) {
        cmd!(shell, "python3 -m venv {folder}").run()?;
        cmd!(shell, "{python} -m pip install --quiet --requirement {requirements}").run()?;
        shell.write_file(installed, wanted)?;
    }
    Ok(python)
}
