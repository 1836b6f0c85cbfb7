//! Labels that are missing, repeated, few, lopsided or at odds with the graph.

use crate::{Case, assert_says, lines};

fn labelled(labels: &str) -> Case {
    Case::edges("a,b / b,c / c,d / d,e / e,f").with("labels", labels)
}

#[test]
fn blank_and_missing_cells_are_unlabelled() {
    assert_says(
        &labelled("a,p / b, / c,NA / d,? / e,q").notes(),
        "2 labelled nodes in 2 classes; 3 rows with \"\", \"NA\", \"?\" read as unlabelled",
    );
}

#[test]
fn minus_one_is_a_class_only_beside_one() {
    assert_says(
        &labelled("a,0 / b,-1 / c,1").notes(),
        "2 labelled nodes in 2 classes; 1 row with \"-1\" read as unlabelled",
    );
    assert_eq!(labelled("a,-1 / f,1").answers(), "a=-1 b=-1 c=-1 d=1 e=1 f=1");
}

#[test]
fn two_labels_for_one_node_need_the_flag() {
    let case = labelled("a,jazz / a,folk");
    assert_eq!(
        case.refusal(),
        "error: labels.csv:2: \"a\" is \"folk\" here but \"jazz\" on line 1; keep one, or pass \
         --multi-label if a node can have several"
    );
    assert_says(&case.flags("--multi-label").notes(), "1 labelled node in 2 classes");
}

#[test]
fn a_component_without_a_label_is_unknown() {
    let case = Case::edges("a,b / c,d / x,y").with("labels", "a,red / c,blue");
    assert_eq!(case.answers(), "a=red b=red c=blue d=blue x= y=");
    assert_says(&case.exits(0, "classify").1, "This cannot be evaluated");
}

#[test]
fn a_label_reaches_the_far_end_of_a_long_path() {
    let path = lines(0..100_000, |i| format!("p{i},p{}", i + 1));
    let answers = Case::edges(&format!("{path} / c,d")).with("labels", "p0,red / c,blue").answers();
    assert_eq!(answers.matches("=red").count(), 100_001);
}

#[test]
fn a_given_label_stands_though_it_is_doubted() {
    let case = Case::edges("a,b / b,c / c,d / b,e / b,f").with("labels", "a,red / b,blue / c,blue");
    assert_says(&case.exits(0, "classify --doubtful doubts.csv").0, "a,red,1.000000,given");
    assert_says(&String::from_utf8(case.read("doubts.csv")).unwrap(), "\na,red,0.000000,blue,");
}

#[test]
fn a_rare_class_is_not_hidden_by_accuracy() {
    let case = Case::edges(&lines(0..100, |i| format!("n{i},n{}", i + 1))).with(
        "labels",
        &lines(0..100, |i| format!("n{i},{}", if i % 50 == 7 { "fraud" } else { "ok" })),
    );
    let notes = case.exits(0, "classify --epochs 5").1;
    assert_says(
        &notes,
        "macro-F1 0.495 on 100 held-out nodes; the commonest class alone has accuracy 0.980",
    );
    assert_says(&notes, "Recall, lowest first: \"fraud\" 0.00, \"ok\" 1.00");
    let majority =
        &case.json("compare --models majority,propagation --labels-per-class 1")["methods"][0];
    assert!(majority["recall"]["fraud"].is_number() && majority["macro_f1"]["mean"].is_number());
}

#[test]
fn one_class_is_refused() {
    assert_says(
        &labelled("a,red / c,red").refusal(),
        "error: every training label is \"red\", so there is nothing to tell apart; label nodes of at least two classes",
    );
}

#[test]
fn where_linked_nodes_disagree_the_features_decide() {
    let class = |i: u32| graph_core::mix(i.into()) % 3;
    let case = Case::edges(&lines(0..600, |i| format!("n{},n{}", i / 4, (i * 37 + i / 4) % 150)))
        .with(
            "features",
            &format!("id,kind / {}", lines(0..150, |i| format!("n{i},k{}", class(i)))),
        )
        .with("labels", &lines(0..100, |i| format!("n{i},c{}", class(i))));
    let (text, _) = case.exits(0, "compare --trials 2 --epochs 60");
    ["The graph does not help", "Linked nodes mostly disagree"]
        .iter()
        .for_each(|it| assert_says(&text, it));
    let rows = case.json("classify --epochs 40 --hidden 8")["predictions"].take();
    let is_right = |row: &serde_json::Value| {
        row["label"] == format!("c{}", class(row["node"].as_str().unwrap()[1..].parse().unwrap()))
    };
    assert!(rows.as_array().unwrap().iter().all(is_right));
}

#[test]
fn a_test_label_changes_neither_a_search_nor_its_model_file() {
    let run = |label: &str| {
        let row = |i: u32| {
            format!(
                "n{i},{},{}",
                ["west", "east"][i as usize / 60],
                ["train", "valid"][i as usize / 2 % 2]
            )
        };
        let rows =
            format!("node,label,split / n1,{label},test / {}", lines((0..120).step_by(2), row));
        let case = Case::villages().with("labels", &rows);
        let flags = case.flags[..6].join(" ");
        let case = case.bare().flags(&flags);
        (case.exits(0, "classify --epochs 8 --hidden 4 --save model").0, case.read("model"))
    };
    assert!(run("west") == run("another"));
}
