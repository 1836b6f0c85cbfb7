//! `cargo xtask ci`: everything that a change must pass, quickest checks first.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{
    python,
    workspace::{self, cargo},
};

pub fn run() -> Result<()> {
    let shell = workspace::shell()?;
    cargo(&shell, "fmt --all --check").run()?;
    check_python(&shell)?;
    cargo(&shell, "clippy --workspace --all-targets -- --deny warnings").run()?;
    cargo(&shell, "doc --workspace --no-deps").env("RUSTDOCFLAGS", "--deny warnings").run()?;

    // As on a fresh clone, where no dataset has been downloaded.
    cargo(&shell, "test --workspace").env_remove("AHAT_DATA").run()?;
    match cmd!(shell, "mpirun --version").quiet().output() {
        Ok(_) => {
            cargo(&shell, "clippy --workspace --all-targets --features mpi -- --deny warnings")
                .run()?;
            cargo(&shell, "test --workspace --features mpi --test program ranks").run()?;
        }
        Err(_) => eprintln!("There is no mpirun, so the tests on several processes were not run."),
    }
    match shell.var_os("AHAT_DATA") {
        Some(_) => cargo(&shell, "test --workspace -- --ignored").run()?,
        None => eprintln!("AHAT_DATA is not set, so the tests on real data were not run."),
    }
    Ok(())
}

fn check_python(shell: &Shell) -> Result<()> {
    let python =
        python::environment(&workspace::path("target/lint"), "xtask/requirements-lint.txt")?;
    let files = cmd!(shell, "git ls-files --cached --others --exclude-standard *.py").read()?;
    let files = &files.lines().collect::<Vec<_>>();
    let ruff = ["--no-cache", "--config", "xtask/ruff.toml"];
    cmd!(shell, "{python} -m ruff format --check {ruff...} {files...}").run()?;
    cmd!(shell, "{python} -m ruff check {ruff...} {files...}").run()?;
    cmd!(shell, "{python} -m mypy --config-file xtask/mypy.ini {files...}").run()?;
    Ok(())
}
