//! Tables of features.

use graph_core::{Features, Scaling};
use graph_io::{FeatureTransform, Role};

use crate::support::{Files, assert_says};

fn described(features: &str) -> Files {
    Files::edges("a,b\nb,c\n").with(Role::Features, features)
}

#[test]
fn numbers_alone_stay_unscaled_and_gaps_take_the_mean() {
    let files = described("id,x,y\nc,3,-1\na,1,\n");
    assert_eq!(files.feature_rows(), [[1.0, -1.0], [2.0, -1.0], [3.0, -1.0]]);
    let loaded = files.load();
    assert_eq!(
        (loaded.dataset.scaling, loaded.nodes_without_features),
        (Scaling::Columns, vec![1])
    );
}

#[test]
fn a_mixed_table_is_scaled_column_by_column() {
    let files = described("id,age,city,tags\na,20,Oslo,x|y|z|w\nb,40,Lima,x\nc,,Oslo,\n");
    let rows = [
        [-1.0, 0.0, 1.0, 0.5, 0.5, 0.5, 0.5],
        [1.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0],
    ];
    assert_eq!(files.feature_rows(), rows);
    assert_eq!(files.dataset().scaling, Scaling::None);
}

#[test]
fn bags_of_words_and_lists_of_ids_stay_sparse() {
    let rows = [[1.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 1.0], [1.0, 1.0, 1.0, 0.0]];
    for files in [
        Files::edges("a,b\nb,c\n")
            .with(Role::Nodes, "a 1 0 0 0 red\nb 0 0 0 1 blue\nc 1 1 1 0 red\n"),
        described("id,words\na,w\nb,z\nc,\"w, x,y\"\n"),
        described("id\twords\na\t2\nb\t30\nc\t9,2,4\n"),
        Files::edges("a,b\nb,c\n").with_named(
            Role::Features,
            "x.json",
            r#"{"c": [9, 2, 4], "a": [2], "b": [30]}"#,
        ),
    ] {
        assert_eq!(files.feature_rows(), rows);
        let dataset = files.dataset();
        assert!(
            matches!(dataset.features, Features::Sparse(_)) && dataset.scaling == Scaling::Rows
        );
    }
}

#[test]
fn a_few_amounts_that_are_mostly_zero_keep_their_size() {
    let files = described("id,debt,fine\na,5,0\nb,0,0\nc,0,900\n");
    assert_eq!(files.dataset().scaling, Scaling::Columns);
}

#[test]
fn the_order_of_the_columns_leaves_no_trace() {
    for text in ["id,x9,x10,y\na,1,2,3\n", "Y,X10,id,X9\n3,2,a,1\n"] {
        assert_eq!(described(text).feature_rows()[0], [1.0, 2.0, 3.0]);
    }
}

#[test]
fn a_cell_may_hold_a_vector() {
    let files = described("id,v\na,\"[0.5, -1]\"\nb,\"[2, 2]\"\nc,\"[0, 1]\"\n");
    assert_eq!(files.feature_rows(), [[0.5, -1.0], [2.0, 2.0], [0.0, 1.0]]);
}

#[test]
fn a_matrix_without_ids_goes_by_row_number() {
    let files = Files::edges("2,0\n0,1\n").with(Role::Features, "0.5 1\n1.5 2\n2.5 3\n");
    assert_eq!(files.feature_rows(), [[0.5, 1.0], [1.5, 2.0], [2.5, 3.0]]);
    assert_eq!(files.edge_list(), "0-1 0-2");
}

#[test]
fn names_and_serial_numbers_are_no_features() {
    let files = described("node,name,customer_id,x\na,Ann Lee,901,1\nb,Bo,902,2\nc,Cy,903,3\n");
    assert_eq!(files.feature_rows(), [[1.0], [2.0], [3.0]]);
    assert_says(&files.notes(), "left out \"name\", \"customer_id\"");
}

#[test]
fn a_copy_of_the_labels_is_no_feature() {
    for (labels, features) in [
        ("id,team\na,red\nb,blue\n", "id,Team,x\na,red,1\nb,blue,2\nc,,3\n"),
        ("a,red\nb,blue\n", "a,1,red\nb,2,blue\nc,3,\n"),
    ] {
        assert_eq!(
            described(features).with(Role::Labels, labels).feature_rows(),
            [[1.0], [2.0], [3.0]]
        );
    }
}

#[test]
fn a_bad_cell_or_row_is_named() {
    for (text, message) in [
        ("id,x\na,1\nb,about 2\nc,3\n", "features:3: \"about 2\" in \"x\" is not a number"),
        ("id,x\na,1 kg\nb,2 kg\n", "features:2: \"1 kg\" in \"x\" is not a number"),
        ("id,x\na,1\nb,inf\nc,2\n", "features:3: \"inf\" in \"x\" is infinite or too large"),
        ("id,x\na,1\na,2\n", "features:3: this node has other features on line 2"),
        ("id,x,y\na,1,2\nb,3,4\nc,5", "features:4: this row has 2 cells where the table has 3"),
    ] {
        assert_says(&described(text).error(), message);
    }
}

#[test]
fn the_kind_of_a_column_can_be_named() {
    let files = described("id,zip\na,75\nb,13\nc,75\n");
    let files = files.set(Role::Features, |it| it.columns.categorical = vec!["zip".into()]);
    assert_eq!(files.feature_rows(), [[0.0, 1.0], [1.0, 0.0], [0.0, 1.0]]);
}

#[test]
fn a_saved_transform_encodes_another_table_alike() {
    let fitted = described("id,age,city\na,20,Oslo\nb,40,7\nc,,Oslo\n").load().transform.unwrap();
    let saved: FeatureTransform =
        serde_json::from_str(&serde_json::to_string(&fitted).unwrap()).unwrap();
    let reread = |text: &str| {
        let mut files = described(text);
        files.input.transform = Some(saved.clone());
        files
    };
    let rows = reread("CITY,extra,id,age\n7,1,a,50\n7,2,b,\nRome,3,c,20\n").feature_rows();
    assert_eq!(rows, [[2.0, 0.0, 1.0], [0.0, 0.0, 1.0], [-1.0, 0.0, 0.0]]);
    assert_eq!(
        reread("id,age\na,1\n").error(),
        "features: the model needs the feature column \"city\"; add it"
    );
}
