//! `ahat link`.

use std::fs;

use crate::{Case, assert_says, lines};

const TRAIN: &str = "link train -q --model complex --hidden 16 --epochs 20 --save model";

/// People with a town, a country and three friends each. Nobody says where `p0` lives.
fn people() -> Case {
    let about = |i: u32| {
        let friends = [1, 3, 7].map(|step| format!("p{i},knows,p{}", (i + 6 * step) % 120));
        let town = if i == 0 { String::new() } else { format!("p{i},lives,town{} / ", i % 6) };
        format!("{town}p{i},citizen,land{} / {}", i % 2, friends.join(" / "))
    };
    Case::new().with("triples", &lines(0..120, about))
}

fn tails(case: &Case, query: &str) -> Vec<String> {
    let answers = case.json(&format!("link query model {query}"));
    let results = answers["results"].as_array().unwrap();
    results.iter().map(|it| it["tail"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_saved_model_answers_and_suggests_by_name() {
    let case = people();
    let result = case.json("link train --hidden 32 --save model");
    assert!(result["test"]["mrr"].as_f64() > result["test"]["baseline"]["mrr"].as_f64());
    let case = case.bare();
    assert_eq!(tails(&case, "--head p0 --relation lives --top 1"), ["town0"]);
    assert_says(&case.exits(0, "link query model --relation lives --tail town0").0, "p0,lives");
    assert_says(&case.exits(0, "link query model --head p0 --tail town0 --top 1").0, "p0,lives");
    assert_says(&case.exits(0, "link suggest model --relation lives --top 3").0, "p0,lives,town0");
    assert_says(&case.exits(0, "similar model --node town0").0, "town");
    assert_eq!(case.exits(0, "embed model").0.lines().count(), 1 + 128);
}

#[test]
fn the_test_file_leaves_no_trace_in_the_model() {
    let [first, second] = ["p0,lives,town0", "p1,knows,p2 / stranger,visits,town1"].map(|test| {
        let case = people().with("test", test);
        case.exits(0, TRAIN);
        case.read("model")
    });
    assert!(first == second);
}

#[test]
fn threads_do_not_change_the_model() {
    for model in ["complex", "compgcn"] {
        let [one, three] = [1, 3].map(|threads| {
            let case = Case::new().flags("--dataset kinship --epochs 1 --save model");
            case.exits(0, &format!("link train -q --model {model} --threads {threads}"));
            case.read("model")
        });
        assert!(one == three, "{model}");
    }
}

#[test]
fn leaks_and_unseen_names_are_counted_and_reported() {
    let case = people().with("test", "p1,lives,town1 / town2,knows,p2 / town9,knows,p3");
    let test = &case.json(TRAIN)["test"];
    let counts =
        [&test["facts"], &test["unseen"], &test["leaks"]["repeated"], &test["leaks"]["reversed"]];
    assert_eq!(counts, [3, 1, 1, 1]);
    assert_says(&case.exits(0, TRAIN).0, "1 also in training, and 1 whose reverse is");
    let (_, message) = case.bare().exits(1, "link query model --head town9 --relation knows");
    assert_says(&message, "did you mean \"town");
}

#[test]
fn too_few_facts_still_answer_but_as_unevaluated() {
    let case = Case::new().with("triples", "a,r,b / c,r,d / e,s,f");
    assert_says(&case.exits(0, "link train --save model").0, "Nothing can be held out");
    let (table, note) = case.bare().exits(0, "link query model --head a --relation r --top 1");
    assert_says(&table, "a,r,d");
    assert_says(&note, "unevaluated");
}

#[test]
fn in_a_tiny_graph_answers_are_of_the_right_kind() {
    let case = Case::new().with("triples", "lyon,in,fr / nice,in,fr / rome,in,it / ann,born,pisa");
    case.exits(0, "link train --save model");
    let mut best = tails(&case.bare(), "--head pisa --relation in --top 2");
    best.sort();
    assert_eq!(best, ["fr", "it"]);
}

#[test]
fn a_plain_graph_is_scored_beside_its_heuristics_and_a_pair_is_never_suggested_back() {
    let case = Case::new().flags("--dataset karate");
    let test = &case.json("link train --save model")["test"];
    assert!(["roc_auc", "common_neighbours", "adamic_adar"].iter().all(|it| test[it].is_f64()));
    let case = case.bare();
    let partners = |node: &str| tails(&case, &format!("--node {node} --top 40"));
    assert!(!partners("0").contains(&"1".into()) && !partners("1").contains(&"0".into()));
}

#[test]
#[cfg(target_os = "linux")]
fn the_model_is_saved_before_its_scores_are_written() {
    let case = people();
    let mut train = std::process::Command::new(env!("CARGO_BIN_EXE_ahat"));
    train.current_dir(&case.folder).args(TRAIN.split(' ')).args(&case.flags);
    let full = fs::File::create("/dev/full").unwrap();
    assert_eq!(train.stdout(full).output().unwrap().status.code(), Some(1));
    assert_eq!(tails(&case.bare(), "--head p0 --relation lives").len(), 10);
}

#[test]
fn eval_scores_a_saved_model_as_training_did() {
    let case = people().with("test", "p0,lives,town0 / p1,knows,p13");
    let first = case.json(TRAIN)["test"].take();
    assert_eq!(case.bare().json("link eval model --test test.csv")["test"], first);
}

#[test]
fn names_stay_text_in_the_page() {
    let case = Case::new().with("triples", "<b>a</b>,r,b / c,r,d / c,<i>s,b");
    case.exits(0, "link train --report page.html");
    let page = fs::read_to_string(case.folder.path().join("page.html")).unwrap();
    assert!(page.contains("&lt;b&gt;a") && !page.contains("<b>a") && !page.contains("<i>s"));
}
