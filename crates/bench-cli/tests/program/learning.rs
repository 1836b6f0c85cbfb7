//! `classify`, `compare` and `diagnose`, as a user runs them.

use std::fs;

use semi_sup::Method;

use crate::{Case, assert_says, lines};

fn karate() -> Case {
    Case::new().flags("--dataset karate")
}

/// Two triangles, a pair with no label, and a node that only the features know.
fn triangles() -> Case {
    Case::edges("a,b / b,c / c,a / d,e / e,f / f,d / x,y").with("labels", "a,red / d,blue")
}

fn with_features(case: Case) -> Case {
    case.with(
        "features",
        "id,p,q / a,1,0 / b,2,1 / c,1,0 / d,0,1 / e,1,2 / f,0,2 / x,1,1 / y,1,1 / z,1000000,0",
    )
}

#[test]
fn classify_keeps_given_labels_and_admits_what_it_cannot_know() {
    let (table, notes) = triangles().exits(0, "classify");
    assert_eq!(
        table,
        "node,label,probability,status\na,red,1.000000,given\nb,red,1.000000,predicted\n\
         c,red,1.000000,predicted\nd,blue,1.000000,given\ne,blue,1.000000,predicted\n\
         f,blue,1.000000,predicted\nx,,,unknown\ny,,,unknown\n"
    );
    assert_says(
        &notes,
        "auto used propagation.\nThis cannot be evaluated, since no labels could be held out",
    );
}

#[test]
fn every_model_gives_every_node_a_probability() {
    let case = with_features(triangles());
    for method in Method::ALL.into_iter().filter(|method| method.is_trained()) {
        let result = case.json(&format!("classify --model {method} --epochs 5"));
        let rows = result["predictions"].as_array().unwrap();
        assert_eq!((rows.len(), result["epochs"].as_u64()), (9, Some(5)), "{method}");
        assert!(
            rows.iter().all(|row| (0.5..=1.0).contains(&row["probability"].as_f64().unwrap())),
            "{method}"
        );
    }
}

#[test]
fn a_test_label_is_scored_and_never_seen() {
    let run = |label: &str| {
        let labels = format!(
            "node,label,split / b,{label},test / a,red,train / d,blue,train / e,blue,valid"
        );
        with_features(Case::edges("a,b / b,c / d,e / e,f").with("labels", &labels)).json("classify")
    };
    let [right, wrong, unseen] = ["red", "blue", "green"].map(run);
    assert_eq!([&wrong["predictions"], &unseen["predictions"]], [&right["predictions"]; 2]);
    assert_eq!(
        [right, wrong, unseen].map(|run| run["evaluation"]["accuracy"].as_f64().unwrap()),
        [1.0, 0.0, 0.0]
    );
}

#[test]
fn without_a_split_some_labels_are_held_out_and_then_all_are_fitted() {
    let case = Case::edges(&lines(1..200, |i| format!("n{i},n{}", i + 1)))
        .with("labels", &lines(1..200, |i| format!("n{i},c{}", i / 100)));
    let result = case.json("classify --model gcn --epochs 20");
    assert_eq!(
        (&result["evaluation"]["on"], &result["evaluation"]["nodes"]),
        (&"valid".into(), &40.into())
    );
    assert_eq!(result["predictions"][199]["label"], "c1");
}

#[test]
fn several_labels_get_a_row_each() {
    let case =
        Case::edges("a,b / c,d").with("labels", "a,jazz / a,folk / c,rock").flags("--multi-label");
    assert_eq!(case.answers(), "a=folk a=jazz b=folk b=jazz c=rock d=rock");
}

#[test]
fn the_seed_and_not_the_threads_decides_the_bytes() {
    let run = |flags| with_features(triangles()).exits(0, &format!("classify {flags}")).0;
    assert_eq!(run("--seed 3 --threads 1"), run("--seed 3 --threads 2"));
    assert_ne!(run("--seed 3"), run("--seed 4"));
}

#[test]
fn flags_override_a_recipe_file() {
    let case = karate().with("recipe", "model = 'sage' / hidden = 5 / epochs = 3");
    let recipe =
        &case.json("classify --epochs 2 --set monitor=loss --residual --time-budget 2m")["recipe"];
    let shown = ["model", "hidden", "epochs", "monitor", "residual", "time_budget"]
        .map(|key| recipe[key].to_string());
    assert_eq!(shown.join(" "), r#""sage" 5 2 "loss" "identity" 120.0"#);
    assert_eq!(
        case.exits(2, "classify --model gat").1,
        "error: --model is gat but the recipe is for sage; drop one of them\n"
    );
}

#[test]
fn a_setting_that_does_nothing_is_pointed_out() {
    assert_says(
        &karate().exits(0, "classify --model propagation --hidden 4").1,
        "hidden has no effect on propagation as set up here",
    );
    let notes =
        |flags| karate().exits(0, &format!("classify --model gcn --epochs 1 --residual {flags}")).1;
    assert!(
        notes("--layers 2").contains("residual has no effect")
            && !notes("--layers 3").contains("no effect")
    );
}

#[test]
fn bad_flags_exit_with_2_and_bad_input_with_1() {
    assert_eq!(
        karate().exits(2, "classify --dropout 1").1,
        "error: dropout is 1; it must be at least 0 and below 1\n"
    );
    assert_says(
        &karate().exits(2, "classify --model gnn").1,
        "choose from auto, majority, mlp, propagation, gcn",
    );
    assert_says(
        &karate().exits(1, "classify --model gcn --lr 1e30").1,
        "error: training diverged at epoch",
    );
    assert_says(
        &karate().exits(1, "classify --model gcn --hidden 65536 --layers 200").1,
        "TB of memory",
    );
    assert_says(
        &Case::edges("a,b").with("labels", "a,red").refusal(),
        "every training label is \"red\"",
    );
    assert_says(&triangles().exits(1, "compare").1, "no labelled node is left to test on");
}

#[test]
fn compare_finds_no_real_difference_on_the_karate_club() {
    let result = karate().json("compare --models gcn,propagation --labels-per-class 2");
    assert_eq!(
        (&result["methods"][1]["name"], &result["split"]["test"]),
        (&"propagation".into(), &30.into())
    );
    assert!(result["methods"][0]["accuracy"]["mean"].as_f64().unwrap() > 0.8);
    assert!(result["verdict"]["winner"].is_null());
    assert_eq!(result["verdict"]["findings"][0]["answer"], "no real difference");
    assert_eq!(
        karate().json("compare --models majority,propagation")["verdict"]["winner"],
        "propagation"
    );
}

#[test]
fn diagnose_ends_in_a_depth_and_draws_its_plots() {
    let case = karate().flags("--max-layers 3 --trials 1 --epochs 20");
    let (text, _) = case.exits(0, "diagnose --node 16 --report page.html");
    assert_says(&text, "what shaped node 16");
    assert_says(text.trim_end().rsplit("\n\n").next().unwrap(), "Recommended depth: ");
    assert_eq!(
        fs::read_to_string(case.folder.path().join("page.html")).unwrap().matches("<svg").count(),
        5
    );
    // Member 16 has two friends, who have three others.
    let hops = case.json("diagnose --node 16")["trace"]["hops"].take();
    assert_eq!([0, 1, 2].map(|hop| hops[hop]["nodes"].as_u64().unwrap()), [1, 2, 3]);
    assert_says(&case.exits(1, "diagnose --node 99").1, "no node is called \"99\"");
}

#[test]
fn auto_says_what_it_chose_and_can_be_compared() {
    let case = Case::villages().flags("--epochs 10 --hidden 4");
    assert_says(&case.exits(0, "classify").1, "tried in 5 folds, auto chose ");
    let result = case.json("compare --models auto,majority --trials 2");
    assert_eq!(result["verdict"]["winner"], "auto");
}

#[test]
#[ignore = "needs AHAT_DATA"]
fn on_actor_the_graph_does_not_help() {
    let (text, _) = Case::new().flags("--dataset actor").exits(0, "compare --trials 2 --epochs 60");
    assert_says(&text, "The graph does not help");
}

#[test]
#[ignore = "needs AHAT_DATA"]
fn on_cora_the_gcn_wins() {
    assert_eq!(
        Case::new().flags("--dataset cora").json("compare --trials 2")["verdict"]["winner"],
        "gcn"
    );
}
