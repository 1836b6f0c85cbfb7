//! NumPy, SciPy and MatrixMarket files.

use graph_core::Split;
use graph_io::Role;

use crate::support::{Files, assert_says, integers, npy, reals, zip};

#[test]
fn edges_lie_either_way_and_in_any_type() {
    let letters =
        |text: &str| text.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect::<Vec<_>>();
    let mut column_major = integers("4, 2", &[0, 1, 2, 3, 1, 2, 3, 0]);
    let at = column_major.windows(5).position(|word| word == b"False").unwrap();
    column_major[at..at + 5].copy_from_slice(b"True ");
    for content in [
        integers("4, 2", &[0, 1, 1, 2, 2, 3, 3, 0]),
        integers("2, 4", &[0, 1, 2, 3, 1, 2, 3, 0]),
        column_major,
        reals("4, 2", &[0.0, 1.0, 1.0, 2.0, 2.0, 3.0, 3.0, 0.0]),
        npy(">u2", "4, 2", [0, 0, 0, 1, 0, 1, 0, 2, 0, 2, 0, 3, 0, 3, 0, 0]),
        npy("<U1", "4, 2", letters("01122330")),
        npy("|b1", "4, 4", [0, 1, 0, 1, 1, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 0]),
    ] {
        assert_eq!(Files::edges(content).edge_list(), "0-1 0-3 1-2 2-3");
    }
}

#[test]
fn ids_too_large_for_row_numbers_are_names() {
    let files = Files::edges(integers("1, 2", &[7, 9_007_199_254_740_993]));
    assert_eq!(files.edge_list(), "7-9007199254740993");
}

#[test]
fn the_row_number_is_the_node() {
    let files = Files::edges("2,0\n")
        .with(Role::Features, reals("4, 1", &[1.0, f32::NAN, 2.0, 6.0]))
        .with(Role::Labels, integers("4,", &[1, -1, 0, 1]));
    assert_eq!(files.feature_rows(), [[1.0], [3.0], [2.0], [6.0]]);
    assert_eq!((files.edge_list(), files.label_list()), ("0-2".into(), "0=1 2=0 3=1".into()));

    let files = files.with(Role::Labels, "node,label,split\n3,x,test\n1,y,train\n");
    assert_eq!(files.dataset().split, Some(Split { train: vec![1], valid: vec![], test: vec![3] }));
    assert_eq!(
        files.with(Role::Labels, integers("3,", &[0, 1, 0])).error(),
        "labels: has 3 rows, but features has 4 nodes; each needs one row for every node"
    );
}

#[test]
fn half_precision_and_one_hot_rows_are_decoded() {
    let halves = [0x3c00u16, 0xc100, 0x0001, 0x7bff].into_iter().flat_map(u16::to_le_bytes);
    let files = Files::edges("0,1\n")
        .with(Role::Features, npy("<f2", "2, 2", halves))
        .with(Role::Labels, integers("2, 3", &[0, 0, 1, 1, 0, 0]));
    assert_eq!(files.feature_rows(), [[1.0, -2.5], [2f32.powi(-24), 65504.0]]);
    assert_eq!(files.label_list(), "0=2 1=0");
}

#[test]
fn sparse_matrices_give_the_same_features_in_every_form() {
    let scipy = |format: &str, parts: [(&str, &[i64]); 2]| {
        let mut files = parts
            .map(|(name, values)| (name, integers(&format!("{},", values.len()), values)))
            .to_vec();
        files.push(("format.npy", npy("|S3", "", format.bytes())));
        files.extend([
            ("shape.npy", integers("2,", &[2, 3])),
            ("data.npy", reals("2,", &[5.0, 7.0])),
        ]);
        zip(&files)
    };
    for content in [
        scipy("csr", [("indptr.npy", &[0, 1, 2]), ("indices.npy", &[1, 2])]),
        scipy("csc", [("indptr.npy", &[0, 0, 1, 2]), ("indices.npy", &[0, 1])]),
        scipy("coo", [("row.npy", &[0, 1]), ("col.npy", &[1, 2])]),
        b"%%MatrixMarket matrix coordinate real general\n% note\n2 3 2\n1 2 5\n2 3 7e0\n".to_vec(),
        b"%%MatrixMarket matrix array integer general\n2 3\n0\n0\n5\n0\n0\n7\n".to_vec(),
    ] {
        let files = Files::edges("0,1\n").with(Role::Features, content);
        assert_eq!(files.feature_rows(), [[0.0, 5.0, 0.0], [0.0, 0.0, 7.0]]);
    }
}

#[test]
fn a_symmetric_matrix_is_a_graph_with_its_isolated_nodes() {
    let mut files =
        Files::edges("%%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n2 1\n3 3\n");
    files.input.directed = true;
    assert_eq!((files.edge_list(), files.dataset().names.len()), ("0-1 1-0 2-2".into(), 4));
}

#[test]
fn one_archive_may_hold_a_whole_graph_and_its_splits() {
    let mut files = Files::edges(zip(&[
        ("edge_index.npy", integers("2, 1", &[0, 1])),
        ("x.npy", reals("3, 1", &[1.0, 2.0, 3.0])),
        ("y.npy", integers("3,", &[0, 1, 0])),
        ("train_mask.npy", npy("|b1", "3, 2", [1, 0, 0, 1, 0, 0])),
        ("test_mask.npy", npy("|b1", "3, 2", [0, 0, 1, 0, 0, 1])),
    ]));
    files.input.split_index = 1;
    assert_eq!((files.label_list(), files.feature_rows().len()), ("0=0 1=1 2=0".into(), 3));
    assert_eq!(files.dataset().split, Some(Split { train: vec![1], valid: vec![], test: vec![2] }));
}

#[test]
fn an_array_of_another_shape_is_no_graph() {
    for content in [npy("|S1", "3,", *b"abc"), integers("1, 4", &[0, 1, 2, 3])] {
        assert_says(&Files::edges(content).error(), "edges must be E × 2, 2 × E or N × N");
    }
}

#[test]
fn pickled_objects_are_never_read() {
    assert_says(
        &Files::edges(npy("|O", "1, 2", *b"\x80\x02N.")).error(),
        "only plain numbers and text",
    );
}
