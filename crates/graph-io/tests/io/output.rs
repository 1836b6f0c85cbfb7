//! Writing results.

use std::{fs, io::Write, path::Path};

use graph_io::{OutputFile, TableWriter, WriteError};

use crate::support::Files;

const NO_INPUT: Option<&Path> = None;

fn csv(rows: &[[&str; 2]], raw: bool) -> (String, Option<String>) {
    let mut bytes = Vec::new();
    let mut table = TableWriter::new(&mut bytes, raw);
    rows.iter().for_each(|row| table.row(row).unwrap());
    let note = table.finish().unwrap();
    (String::from_utf8(bytes).unwrap(), note)
}

#[test]
fn formulas_are_guarded_and_numbers_are_not() {
    let rows = [["=A1", "-2.5e3"], ["@ann", "+7"], ["-inf", "-1+1"]];
    let (text, note) = csv(&rows, false);
    assert_eq!(text, "'=A1,-2.5e3\n'@ann,+7\n'-inf,'-1+1\n");
    assert_eq!(
        note.unwrap(),
        "put ' before 4 cells that a spreadsheet would run as a formula; --raw writes text exactly"
    );
    assert_eq!(csv(&rows, true), ("=A1,-2.5e3\n@ann,+7\n-inf,-1+1\n".into(), None));
}

#[test]
fn every_name_comes_back_through_the_reader() {
    let names = ["=1+1", "'=1+1", "'tis", "-", "'-5", "# x", "%y", "a,\"b\"\nc", "007", "NA"];
    let rows: Vec<_> =
        [["source", "target"]].into_iter().chain(names.map(|name| [name, name])).collect();
    let dataset = Files::edges(csv(&rows, false).0).dataset();
    assert_eq!(dataset.names.iter().collect::<Vec<_>>(), names);
}

#[test]
fn a_file_changes_only_when_it_is_committed() {
    let files = Files::new();
    let path = files.write("out.csv", "old");
    let entries = || fs::read_dir(files.folder.path()).unwrap().count();

    let mut abandoned = OutputFile::create(&path, NO_INPUT).unwrap();
    assert_eq!(entries(), 1);
    abandoned.write_all(&[b'x'; 100_000]).unwrap();
    drop(abandoned);
    assert_eq!((fs::read(&path).unwrap(), entries()), (b"old".to_vec(), 1));

    OutputFile::create(&path, NO_INPUT).unwrap().write_with(|file| file.write_all(b"new")).unwrap();
    assert_eq!((fs::read(&path).unwrap(), entries()), (b"new".to_vec(), 1));
}

#[test]
fn an_input_is_refused_under_any_of_its_paths() {
    let files = Files::new();
    let input = files.write("data/in.csv", "a,b");
    let detour = files.folder.path().join("data/../data/in.csv");
    for inputs in [[input.as_path()], [input.parent().unwrap()]] {
        assert!(matches!(OutputFile::create(&detour, inputs), Err(WriteError::IsInput { .. })));
    }
}

#[test]
fn a_path_that_cannot_be_written_fails_before_the_work() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().join("no/out.csv"), folder.path().to_owned()] {
        assert!(matches!(OutputFile::create(path, NO_INPUT), Err(WriteError::Write { .. })));
    }
}

#[cfg(unix)]
#[test]
fn a_link_is_written_through_and_its_file_keeps_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let files = Files::new();
    let (target, link) = (files.write("target", "old"), files.folder.path().join("link"));
    fs::set_permissions(&target, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&target, &link).unwrap();
    OutputFile::create(&link, NO_INPUT).unwrap().write_with(|file| file.write_all(b"new")).unwrap();
    assert!(link.is_symlink() && fs::read(&target).unwrap() == b"new");
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
