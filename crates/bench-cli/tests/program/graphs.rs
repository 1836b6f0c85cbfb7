//! Repeats, loops, weights, direction and size.

use std::fmt::Write;

use crate::{Case, assert_says};

const MODELS: [&str; 13] = [
    "majority",
    "mlp",
    "propagation",
    "gcn",
    "gat",
    "gatv2",
    "sage",
    "rgcn",
    "hgcn",
    "sgc",
    "appnp",
    "gcnii",
    "grand",
];

/// The table that a GCN gives on `edges` among the nodes `a`, `m` and `z`.
fn gcn(edges: &str) -> String {
    let case =
        Case::edges(edges).with("features", "a,1,0 / m,0,2 / z,3,1").with("labels", "a,p / z,q");
    case.exits(0, "classify --model gcn --epochs 5").0
}

#[test]
fn repeats_count_once() {
    assert_says(&Case::edges("a,m / m,a / a,m / m,z").notes(), "4 rows, 2 edges");
    assert_eq!(gcn("a,m / m,a / a,m / m,z"), gcn("a,m / m,z"));
}

#[test]
fn weighted_repeats_add_up_and_two_directions_do_not_double() {
    let clean = gcn("a,m,3 / m,z,2");
    assert_eq!(gcn("a,m,1 / a,m,2 / m,z,2"), clean);
    assert_eq!(gcn("a,m,3 / m,a,3 / m,z,2 / z,m,2"), clean);
    assert_ne!(gcn("a,m,6 / m,z,2"), clean);
    assert_says(
        &Case::edges("a,m,1 / a,m,2").notes(),
        "repeated weights add up, two directions give the larger total",
    );
}

#[test]
fn a_loop_is_counted_once() {
    assert_eq!(gcn("a,a / a,m / m,z"), gcn("a,m / m,z"));
    assert_eq!(Case::edges("a,a / a,b").counts(["edges", "loops"]), [2, 1]);
}

#[test]
fn a_bad_weight_stops_the_run() {
    for weight in ["-2", "nan", "inf"] {
        assert_eq!(
            Case::edges(&format!("a,b,{weight}")).with("labels", "a,p / b,q").refusal(),
            format!(
                "error: edges.csv:1: the weight \"{weight}\" is negative or not finite; correct it, \
                 remove the row, or leave the weights out with --ignore-columns edges=3"
            )
        );
    }
}

#[test]
fn a_node_that_has_only_features_is_kept_and_predicted_by_every_model() {
    let case = Case::edges("a,b")
        .with("features", "a,1,2 / b,2,1 / z,1000000,0")
        .with("labels", "a,p / b,q");
    for model in MODELS {
        let (table, _) = case.exits(0, &format!("classify --model {model} --epochs 5"));
        let z: Vec<&str> = table.lines().last().unwrap().split(',').collect();
        match model {
            "propagation" => assert_eq!(z, ["z", "", "", "unknown"]),
            _ => {
                assert!(z[0] == "z" && z[2].parse::<f32>().unwrap().is_finite(), "{model}: {table}")
            }
        }
    }
}

#[test]
fn edges_are_undirected_unless_asked() {
    let case = Case::edges("a,h / b,h / h,c / c,h");
    assert_says(
        &case.notes(),
        "3 edges, 4 nodes; read as undirected (--directed keeps their direction)",
    );
    assert_says(&case.flags("--directed").notes(), "4 edges, 4 nodes; read as directed");
}

#[test]
fn a_hub_with_a_million_leaves_is_read_and_attended_to() {
    let mut edges = String::new();
    (0..1_000_000).for_each(|leaf| writeln!(edges, "hub,{leaf}").unwrap());
    let case = Case::new().with_bytes("edges", edges).with("labels", "0,p / 1,q");
    let (table, _) = case.exits(0, "classify --model gat --heads 1 --hidden 4 --epochs 1");
    assert_eq!(table.lines().count(), 1_000_002);
    assert!(!table.contains("NaN"));
}
