//! What the targets share. Run one from `crates/graph-io` with `cargo +nightly fuzz run table`.

use std::{fs, path::PathBuf, sync::LazyLock, time::Instant};

use graph_io::{Format, Input, ReadOptions, Role};
use libfuzzer_sys::Corpus;

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().expect("a scratch folder");
    fs::write(folder.path().join("words"), "a,b\nb,c\nc,1\n").expect("a scratch file");
    fs::write(folder.path().join("numbers"), "0,1\n1,2\n").expect("a scratch file");
    folder
});

/// Reads `data` in one of `formats`. Its last byte picks the format, the role and some options.
/// Any error is fine; a panic, a hang or running out of memory is not.
pub fn read(data: &[u8], formats: &[Format]) -> Corpus {
    let Some((&choice, content)) = data.split_last() else { return Corpus::Reject };
    let start = Instant::now();
    read_as(choice, content, formats);
    // A few bytes may rightly declare millions of nodes, and mutating those would take all the time.
    if start.elapsed().as_millis() < 20 { Corpus::Keep } else { Corpus::Reject }
}

fn read_as(choice: u8, content: &[u8], formats: &[Format]) {
    let path = |name: &str| -> Option<PathBuf> { Some(FOLDER.path().join(name)) };
    let file = FOLDER.path().join("file");
    fs::write(&file, content).expect("a scratch file");

    let role = Role::ALL[usize::from(choice & 7) % Role::ALL.len()];
    let format = formats[usize::from(choice >> 5) % formats.len()];
    let options = ReadOptions { format: Some(format), ..ReadOptions::default() };
    let mut input = Input {
        edges: path(if choice & 8 == 0 { "words" } else { "numbers" }),
        multi_label: choice & 16 != 0,
        directed: choice & 16 != 0,
        reading: [(role, options.clone())].into(),
        ..Input::default()
    };
    match role {
        Role::Edges => input.edges = Some(file),
        Role::Triples => (input.edges, input.triples) = (None, Some(file)),
        Role::Nodes => input.nodes = Some(file),
        Role::Labels => input.labels = Some(file),
        Role::Features => input.features = Some(file),
        Role::Queries => return drop(graph_io::read_queries(file, &options)),
    }
    drop(input.load());
}
