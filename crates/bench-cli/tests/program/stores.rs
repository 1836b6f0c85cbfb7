//! Converted graphs, and graphs that outgrow the memory.

use crate::{Case, assert_says, lines};

/// Room for the program and for batches of [`crowd`], but not for training on all of it.
const LITTLE: &str = "--memory 36M";

/// 4,000 nodes in two communities, with a noisy hint among their features, converted to `store`.
pub fn crowd() -> Case {
    let hash = |i: u32| (graph_core::mix(i.into()) % 2_000) as u32;
    let features = |i: u32| {
        let values = (0..24).map(|j: u32| (hash(24 * i + j) + i % 2 * 300).to_string());
        format!("n{i},{}", Vec::from_iter(values).join(","))
    };
    let case =
        Case::edges(&lines(0..32_000, |i| format!("n{},n{}", i / 8, 2 * hash(i) + i / 8 % 2)))
            .with("features", &lines(0..4_000, features))
            .with("labels", &lines((0..4_000).step_by(3), |i| format!("n{i},c{}", i % 2)));
    case.exits(0, "convert --parts 4 --out store");
    case
}

#[test]
fn a_store_gives_the_answers_of_its_files() {
    let case = Case::villages();
    let commands = ["classify --model gcn --epochs 30", "classify --model sage --fanout 2,3"];
    let expected = commands.map(|words| case.exits(0, words).0);
    case.exits(0, "convert --parts 3 --out store");
    let case = case.bare().flags("--graph store");
    assert_eq!(commands.map(|words| case.exits(0, words).0), expected);
}

#[test]
fn in_little_memory_auto_samples_and_its_model_repeats_the_answers() {
    let case = crowd().bare().flags("--graph store").flags(LITTLE);
    let (table, notes) = case.exits(0, "classify --epochs 4 --save model");
    assert_says(&notes, "with --fanout 10 --batch-size 1024");
    let is_right = |row: &&str| {
        let (node, rest) = row[1..].split_once(",c").unwrap();
        rest.starts_with(&(node.parse::<u32>().unwrap() % 2).to_string())
    };
    assert!(table.lines().skip(1).filter(is_right).count() > 3_900);
    assert_eq!(case.exits(0, "predict model").0, table);
}

#[test]
fn what_cannot_fit_is_refused_before_training() {
    let case = crowd().bare().flags("--graph store");
    assert_says(&case.exits(1, &format!("classify --model gcnii {LITTLE}")).1, "memory");
    assert_says(&case.exits(1, "classify --memory 1M").1, "memory");
}

#[test]
fn without_features_any_limit_gives_answers_or_a_refusal() {
    let case = Case::edges(&lines(0..150_000, |i| format!("{},{}", i % 9_000, i * 7 % 8_999)))
        .with("labels", &lines(0..400, |i| format!("{i},c{}", i % 40)));
    assert_says(&case.exits(1, "classify --memory 35M").1, "reading the input would take");
    assert_says(&case.exits(1, "classify --memory 40M").1, "is left for it");
    let (table, notes) = case.exits(0, "classify --memory 48M");
    assert_eq!(table.lines().count(), 9_001);
    assert_says(&notes, "too little memory or time to try a GNN");
}

#[test]
fn a_file_that_is_no_whole_store_is_refused() {
    let case = crowd().bare();
    assert_says(&case.exits(1, "classify --graph edges.csv").1, "pass it as --edges");
    let mut bytes = case.read("store");
    let middle = bytes.len() / 2;
    bytes[middle..][..100].fill(0xff);
    let case = case.with_bytes("graph", bytes);
    for words in ["classify", &format!("classify {LITTLE}")] {
        assert_says(&case.exits(1, words).1, "graph.csv: is damaged");
    }
}
