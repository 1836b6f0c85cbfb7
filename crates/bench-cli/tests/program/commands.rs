//! `ahat inspect`, `ahat datasets`, and what is written.

use std::fs;

use serde_json::json;

use crate::{Case, assert_says};

#[test]
fn inspect_counts_what_can_be_counted_by_hand() {
    // a - b - c - d - e - f with a, b red and c blue;  x - y;  z with a loop
    let case = Case::edges("a,b / b,a / b,c / c,d / d,e / e,f / x,y / z,z")
        .with("labels", "a,red / b,red / c,blue / w,red");
    let found = case.json("inspect");
    let expected = json!({
        "nodes": 9, "rows": 8, "edges": 7, "repeats": 1, "loops": 1,
        "components": 3, "largest_component": 6, "isolated": 1,
        "degree": { "min": 0, "median": 1, "mean": 12.0 / 9.0, "max": 2 },
        "unmatched_ids": ["w"], "labelled": 3,
        "classes": [{ "name": "red", "nodes": 2 }, { "name": "blue", "nodes": 1 }],
        "homophily": { "edges": 2, "agreement": 0.5, "chance": 0.625 },
        "reach": { "one_hop": 1, "two_hops": 1, "further": 1, "unreached": 3 },
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&found[key], value, "{key}");
    }
    assert!(found["training_bytes"].as_u64().unwrap() > 0);
    assert_says(&case.exits(0, "inspect").0, "the largest has 66.7 % of the nodes");
}

#[test]
fn names_that_look_like_formulas_stay_text_and_read_back() {
    let case = Case::edges("=A1,-7 / @cy,di").with("labels", "=A1,+p / @cy,q");
    let (table, notes) = case.exits(0, "classify");
    assert_says(&table, "\n'=A1,'+p,");
    assert_says(&table, "\n-7,'+p,");
    assert_says(&notes, "put ' before 4 cells");
    assert_says(&case.exits(0, "classify --raw").0, "\n=A1,+p,");
    assert_says(&case.exits(0, "classify --json").0, "\"=A1\"");

    let again = Case::edges("=A1,-7 / @cy,di").with_bytes("labels", table).flags("--raw");
    assert_eq!(again.answers(), "=A1=+p -7=+p @cy=q di=q");
}

#[test]
fn an_output_never_replaces_an_input() {
    let case = Case::edges("a,b");
    let (_, message) = case.exits(1, "inspect --out ./edges.csv");
    assert_eq!(
        message,
        "error: ./edges.csv is also an input, and would be overwritten; choose another path\n"
    );
    assert_eq!(fs::read(case.folder.path().join("edges.csv")).unwrap(), b"a,b\n");
}

#[test]
fn the_list_of_datasets_tells_what_is_ready() {
    let case = Case::new();
    let output = case.command("datasets list --json").env("AHAT_DATA", case.folder.path()).output();
    let list: serde_json::Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    let ready = list["datasets"].as_array().unwrap().iter().filter(|set| set["available"] == true);
    assert_eq!(ready.map(|set| &set["name"]).collect::<Vec<_>>(), ["karate", "kinship", "luxun"]);
    assert_says(&case.exits(0, "datasets fetch karate").1, "Zachary 1977");
    assert_says(&case.exits(1, "datasets fetch karat").1, "no dataset is called \"karat\"");
}

#[test]
fn an_exported_dataset_reads_back_the_same() {
    let case = Case::new();
    case.exits(2, "datasets export karate");
    case.exits(0, "datasets export karate --out club");
    let (named, exported) = (
        Case::new().flags("--dataset karate"),
        case.flags("--edges club/edges.csv --labels club/labels.csv"),
    );
    let [named, exported] = [named, exported].map(|case| case.json("inspect"));
    for key in ["nodes", "edges", "degree", "classes", "homophily"] {
        assert_eq!(named[key], exported[key], "{key}");
    }
}

#[test]
fn an_export_overwrites_nothing_else() {
    let case = Case::new().with("labels", "my,own");
    let output = Case { flags: Vec::new(), ..case };
    assert_says(&output.exits(1, "datasets export karate --out .").1, "labels.csv exists");
    assert_eq!(fs::read_dir(&output.folder).unwrap().count(), 1);
    for _ in 0..2 {
        output.exits(0, "datasets export karate --out club");
    }
}
