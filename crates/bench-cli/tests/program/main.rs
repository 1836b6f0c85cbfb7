//! The `ahat` program, run on files as a user would run it.

mod commands;
mod files;
mod graphs;
mod labels;
mod learning;
mod links;
mod page;
mod published;
#[cfg(feature = "mpi")]
mod ranks;
mod reasoning;
mod saved;
mod stores;

use std::{fs, process::Output};

use serde_json::Value;
use tempfile::TempDir;

/// A folder of files, and the flags that name them.
struct Case {
    folder: TempDir,
    flags: Vec<String>,
}

impl Case {
    fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), flags: Vec::new() }
    }

    fn edges(lines: &str) -> Self {
        Self::new().with("edges", lines)
    }

    /// Adds the file for `--role`, in which ` / ` separates the lines.
    fn with(self, role: &str, lines: &str) -> Self {
        self.with_bytes(role, lines.replace(" / ", "\n") + "\n")
    }

    fn with_bytes(self, role: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.folder.path().join(format!("{role}.csv")), content).unwrap();
        self.flags(&format!("--{role} {role}.csv"))
    }

    /// Two communities of 60 with a telling feature, every second node labelled.
    fn villages() -> Self {
        let edge = |i: u32| format!("n{},n{}", i / 3, i / 180 * 60 + (i * 17 + i / 3) % 60);
        Self::edges(&lines(0..360, edge))
            .with("features", &format!("id,size,kind / {}", lines(0..120, village_features)))
            .with(
                "labels",
                &lines((0..120).step_by(2), |i| {
                    format!("n{i},{}", ["west", "east"][i as usize / 60])
                }),
            )
    }

    /// The same folder, with no flags.
    fn bare(self) -> Self {
        Self { flags: Vec::new(), ..self }
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder.path().join(name)).unwrap()
    }

    fn flags(mut self, flags: &str) -> Self {
        self.flags.extend(flags.split(' ').map(str::to_owned));
        self
    }

    fn command(&self, words: &str) -> assert_cmd::Command {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_ahat"));
        command.current_dir(&self.folder).args(words.split(' ')).args(&self.flags);
        command
    }

    /// Standard output and standard error of a run that must end with `code`.
    #[track_caller]
    fn exits(&self, code: i32, words: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(words).output().unwrap();
        let [out, notes] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(code), "{notes}");
        (out, notes)
    }

    #[track_caller]
    fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.exits(0, &format!("{words} --json")).0).unwrap()
    }

    /// The counts that `inspect` gives under `keys`.
    #[track_caller]
    fn counts<const N: usize>(&self, keys: [&str; N]) -> [u64; N] {
        let inspection = self.json("inspect");
        keys.map(|key| inspection[key].as_u64().unwrap())
    }

    /// What `inspect` says about how the files were read.
    #[track_caller]
    fn notes(&self) -> String {
        let notes: Vec<String> =
            serde_json::from_value(self.json("inspect")["notes"].take()).unwrap();
        notes.join("\n")
    }

    /// The message with which `classify` refuses the files.
    #[track_caller]
    fn refusal(&self) -> String {
        let (out, message) = self.exits(1, "classify");
        assert_eq!(out, "");
        message.trim_end().to_owned()
    }

    /// What `classify` gives each node, as `node=label`.
    #[track_caller]
    fn answers(&self) -> String {
        let (table, _) = self.exits(0, "classify");
        let rows =
            table.lines().skip(1).map(|row| row.split(',').take(2).collect::<Vec<_>>().join("="));
        rows.collect::<Vec<_>>().join(" ")
    }
}

/// A line for each of `numbers`, as [`Case::with`] takes them.
fn lines(numbers: impl Iterator<Item = u32>, line: impl Fn(u32) -> String) -> String {
    numbers.map(line).collect::<Vec<_>>().join(" / ")
}

fn village_features(node: u32) -> String {
    format!(
        "n{node},{},{}",
        node / 60 * 8 + node * 7 % 10,
        ["farm", "mill", "inn"][node as usize % 3]
    )
}

#[track_caller]
fn assert_says(message: &str, part: &str) {
    assert!(message.contains(part), "{part:?} is not in:\n{message}");
}
