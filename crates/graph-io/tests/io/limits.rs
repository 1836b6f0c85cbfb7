//! Files that are cut short, oversized or lying.

use graph_io::{Role, limits};

use crate::{
    formats::{GRAPHML, parquet_edges, workbook},
    support::{Files, assert_says, gzip, integers, npy, reals, zip},
};

#[test]
fn a_file_that_marks_its_end_is_refused_wherever_it_is_cut() {
    let edges = integers("3, 2", &[0, 1, 1, 2, 2, 0]);
    for (name, whole) in [
        ("e.csv.gz", gzip("a,b\nb,c\n")),
        ("e.npz", zip(&[("edges.npy", edges.clone())])),
        ("e.npy", edges),
        ("e.xlsx", workbook(&[("edges", "a,b")])),
        ("e.parquet", parquet_edges()),
        ("e.graphml", GRAPHML.into()),
        ("e.mtx", b"%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n2 3".to_vec()),
    ] {
        let files = Files::new().with_named(Role::Edges, name, &whole);
        files.load();
        for length in 0..whole.len() {
            files.write(name, &whole[..length]);
            assert_says(&files.error(), name);
        }
    }
}

#[test]
fn a_declared_size_is_not_believed() {
    let sparse = |shape: [i64; 2], offsets: [i64; 2]| {
        zip(&[
            ("shape.npy", integers("2,", &shape)),
            ("indptr.npy", integers("2,", &offsets)),
            ("indices.npy", integers("1,", &[0])),
            ("data.npy", reals("1,", &[1.0])),
        ])
    };
    let market = |sizes: &str| {
        format!("%%MatrixMarket matrix coordinate pattern general\n{sizes}\n1 2\n").into_bytes()
    };
    for (content, message) in [
        (integers("100000000000, 2", &[0, 1]), "it ends after 16 of the next 1600000000000 bytes"),
        (npy("<i8", "4611686018427387904, 4", []), "an impossible shape"),
        (npy("<i8", "4000000000, 0", []), "its shape does not fit its data"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "the header is too long"),
        (
            sparse([4_000_000_000; 2], [0, 1]),
            "declares 4000000000 × 4000000000 but holds only 1 value",
        ),
        (sparse([1, 1], [0, 4_000_000_000]), "its offsets do not fit its entries"),
        (market("2000000000 2000000000 1"), "but holds only 1 value"),
        (market("2 2 4000000000"), "it ends after 1 of 4000000000 entries"),
    ] {
        assert_says(&Files::edges(content).error(), message);
    }
}

#[test]
fn a_few_wide_rows_do_not_fill_a_large_graph() {
    let path: String = (0..20_000).map(|node| format!("{node},{}\n", node + 1)).collect();
    let files = Files::edges(path).with(Role::Features, format!("7{}\n", ",1.5".repeat(20_000)));
    assert_says(&files.error(), "nearly all of 20001 × 20000 features would be gaps");
}

#[test]
fn input_past_a_limit_is_refused() {
    let zeros = npy("|u1", "5000000, 2", std::iter::repeat_n(0, 10_000_000));
    for (content, message) in [
        (
            vec![b'a'; 2 * limits::LINE_BYTES],
            "edges:1: this line, or a quote opened on it, runs on",
        ),
        ("a,".repeat(limits::COLUMNS + 1).into(), "edges:1: over 200000 columns"),
        (format!("<graphml>{}", "<a>".repeat(100)).into(), "nested over 64 deep"),
        (
            format!("@prefix : <x:> .\n{}", "(".repeat(200_000)).into(),
            "edges:2: over 100000 brackets",
        ),
        (gzip(&zeros), "it unpacks to over 600 times its size"),
        (zip(&[("edges.npy", zeros)]), "it unpacks to over 600 times its size"),
    ] {
        assert_says(&Files::edges(content).error(), message);
    }
    let nested = Files::edges("a,b\n").with_named(
        Role::Features,
        "x.json",
        format!("{{\"a\":{}", "[".repeat(100_000) + &"]".repeat(100_000) + "}"),
    );
    assert_says(&nested.error(), "a value is nested or enormous");
}
