//! Missing, repeated and several labels.

use crate::{Case, assert_says};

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
