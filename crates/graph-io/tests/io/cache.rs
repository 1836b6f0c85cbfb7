//! Downloads, from a server on loopback.

use std::{
    error::Error,
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread,
};

use graph_io::datasets::{self, Cache, Entry, RemoteFile};
use sha2::{Digest, Sha256};

const CONTENT: &[u8] = b"a,b\nb,c\n";

/// A set whose one file should be `content`, at a server that gives each answer once.
fn served(content: &[u8], answers: Vec<Vec<u8>>) -> Entry {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/edges.csv", listener.local_addr().unwrap());
    thread::spawn(move || {
        for (answer, stream) in answers.into_iter().zip(listener.incoming().flatten()) {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            (&stream).write_all(&answer).ok();
        }
    });
    let sha256 = Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect();
    let mut entry = datasets::find("karate").unwrap().clone();
    entry.files = vec![RemoteFile { url, bytes: content.len() as u64, sha256 }];
    entry
}

fn answer(status: &str, length: usize, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\n\r\n").as_bytes(), body].concat()
}

#[test]
fn a_file_is_downloaded_once_however_large() {
    let content = CONTENT.repeat(1_500_000);
    let entry = served(&content, vec![answer("200 OK", content.len(), &content)]);
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache { folder: folder.path().join("new") };
    assert!(!cache.holds(&entry));
    for _ in 0..2 {
        assert!(fs::read(cache.fetch(&entry).unwrap().join("edges.csv")).unwrap() == content);
    }
    assert!(cache.holds(&entry));
}

#[test]
fn a_failed_download_leaves_no_file() {
    let failures = [
        (answer("404 Not Found", 0, b""), "404"),
        (answer("200 OK", 8, b"a,b\nb,x\n"), "another checksum"),
        (answer("200 OK", 800, &CONTENT.repeat(100)), "another checksum"),
        (answer("200 OK", 8, b"a,b"), ""),
    ];
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache { folder: folder.path().to_owned() };
    for (answer, cause) in failures {
        let error = cache.fetch(&served(CONTENT, vec![answer])).unwrap_err();
        assert!(error.to_string().starts_with("cannot download http://127.0.0.1:"), "{error}");
        assert!(error.source().unwrap().to_string().contains(cause), "{error:?}");
        assert_eq!(fs::read_dir(folder.path().join("karate")).unwrap().count(), 0);
    }
}

#[test]
fn a_changed_file_is_reported_and_not_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("karate/edges.csv");
    fs::create_dir(folder.path().join("karate")).unwrap();
    fs::write(&path, "x,y\ny,z\n").unwrap();
    let error =
        Cache { folder: folder.path().to_owned() }.fetch(&served(CONTENT, vec![])).unwrap_err();
    assert!(
        error.to_string().ends_with("by its checksum; delete it to download it again"),
        "{error}"
    );
    assert_eq!(fs::read(path).unwrap(), b"x,y\ny,z\n");
}

#[test]
fn every_set_has_its_credit_and_pinned_files() {
    for entry in datasets::list() {
        assert!(
            !entry.credit.is_empty() && datasets::find(&entry.name).unwrap().about == entry.about
        );
        assert!(
            entry
                .files
                .iter()
                .all(|file| file.url.starts_with("https://") && file.sha256.len() == 64)
        );
    }
    assert_eq!(datasets::find("FB15k-237").unwrap().name, "fb15k237");
}
