//! The model file, and the commands that read it.

use std::fs;

use crate::{Case, assert_says, lines, village_features};

const TRAIN: &str = "classify --model gcn --epochs 30 --save model";

/// A folder with `model`, and what `classify` wrote.
fn saved() -> (Case, String) {
    let case = Case::villages();
    let (table, _) = case.exits(0, TRAIN);
    (case.bare(), table)
}

fn without_basis(table: &str) -> String {
    table.lines().map(|row| row.rsplit_once(',').unwrap().0.to_owned() + "\n").collect()
}

#[test]
fn a_saved_model_repeats_its_answers_and_saving_changes_none() {
    let (case, table) = saved();
    assert_eq!(without_basis(&case.exits(0, "predict model").0), table);
    assert_eq!(Case::villages().exits(0, "classify --model gcn --epochs 30").0, table);
}

#[test]
fn feature_columns_may_come_in_any_order_but_must_all_be_there() {
    let (case, table) = saved();
    let swapped = |i| village_features(i).rsplit(',').collect::<Vec<_>>().join(",");
    let case = case.with("features", &format!("Kind,Size,id / {}", lines(0..120, swapped)));
    assert_eq!(without_basis(&case.exits(0, "predict model").0), table);
    let case = case.bare().with("features", "id,kind / n1,inn");
    assert_eq!(
        case.exits(1, "predict model").1,
        "error: features.csv: the model needs the feature column \"size\"; add it\n"
    );
}

#[test]
fn each_kind_of_new_node_is_answered_and_named() {
    let case = saved()
        .0
        .with("edges", "both,n70 / linked,n3 / linked,n5")
        .with("features", "id,size,kind / both,15,inn / alone,1,castle / blank,,");
    let (table, _) = case.exits(
        0,
        "predict model --node both --node alone --node linked --node blank --node nowhere",
    );
    let rows = table.lines().map(|row| {
        row.split(',')
            .enumerate()
            .filter(|it| it.0 != 2)
            .map(|it| it.1)
            .collect::<Vec<_>>()
            .join(",")
    });
    let expected = [
        "node,label,status,basis",
        "both,east,predicted,features and edges",
        "alone,west,predicted,features",
        "linked,west,predicted,edges",
        "blank,east,unknown,nothing",
        "nowhere,east,unknown,nothing",
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected);
}

#[test]
fn another_graph_with_the_same_ids_is_not_merged_unasked() {
    let mirrored =
        |i| village_features(119 - i).replacen(&format!("n{}", 119 - i), &format!("n{i}"), 1);
    let case = saved()
        .0
        .with("edges", "n0,n1")
        .with("features", &format!("id,size,kind / {}", lines(0..40, mirrored)));
    assert_says(
        &case.exits(1, "predict model").1,
        "have other features; pass --new-graph if they are another graph, or --add",
    );
    let (table, _) = case.exits(0, "predict model --new-graph");
    assert!(table.lines().count() == 41 && table.contains("\nn0,east,"));
    assert_says(&case.exits(0, "predict model --add").0, "\nn0,west,1.000000,given");
}

#[test]
fn new_labels_spread_and_a_strange_class_is_refused() {
    let case = Case::edges("a,b / c,d").with("labels", "a,red / c,blue");
    case.exits(0, "classify --save model");
    let case = case.bare().with("edges", "b,e / x,y").with("labels", "x,blue");
    let (table, _) = case.exits(0, "predict model");
    ["\ne,red,", "\ny,blue,"].iter().for_each(|row| assert_says(&table, row));
    assert_says(
        &case.bare().with("labels", "b,reed").exits(1, "predict model").1,
        "\"reed\"; did you mean \"red\"?",
    );
}

#[test]
fn sets_come_from_classify_and_from_the_saved_model_alike() {
    let case = Case::villages();
    let classified =
        case.json("classify --epochs 8 --hidden 4 --save model --coverage 0.99")["predictions"]
            .take();
    assert_eq!(
        classified[1]["set"].as_array().unwrap().len(),
        2,
        "so few labels cannot promise so much"
    );
    assert_eq!(
        case.bare().json("predict model --coverage 99%")["predictions"][1]["set"],
        classified[1]["set"]
    );
}

#[test]
fn explain_similar_and_embed_speak_of_the_users_names() {
    let (case, _) = saved();
    let explained = case.json("explain model --node n71");
    assert_eq!(
        (&explained["label"], &explained["features"]["each"][0]["names"][0]),
        (&"east".into(), &"size".into())
    );
    let similar = case.json("similar model --node n71 --top 5")["similar"].take();
    assert!(
        similar
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["node"].as_str().unwrap()[1..].parse::<u32>().unwrap() >= 60)
    );
    let (vectors, _) = case.exits(0, "embed model");
    assert!(
        vectors.starts_with("node,x0,") && vectors.lines().all(|row| row.split(',').count() == 17)
    );
    assert_says(
        &case.exits(1, "explain model --node N71").1,
        "no node is called \"N71\"; did you mean \"n71\"",
    );
}

#[test]
fn a_damaged_newer_or_foreign_file_is_refused() {
    let (case, _) = saved();
    let (whole, path) = (case.read("model"), case.folder.path().join("model"));
    let refusal = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        case.exits(1, "predict model").1
    };
    assert_says(&refusal(&whole[..whole.len() / 2]), "model: is damaged");
    assert_says(&refusal(b"node,label\n"), "model: is not a model file of ahat");
    let version = whole.windows(10).position(|it| it == br#"version\":"#).unwrap() + 10;
    assert_says(
        &refusal(&[&whole[..version], b"2", &whole[version + 1..]].concat()),
        "has format 2, and this ahat reads format 1; upgrade ahat",
    );
    for at in (0..whole.len()).step_by(7) {
        let mut flipped = whole.clone();
        flipped[at] ^= 1;
        fs::write(&path, flipped).unwrap();
        assert!(bench_cli::NodeModel::load(&path).is_err(), "byte {at}");
    }
}

#[test]
fn no_output_may_replace_the_model_or_another_output() {
    let (case, _) = saved();
    assert_says(&case.exits(1, "embed model --out model").1, "is also an input");
    assert_says(
        &Case::villages().exits(2, "classify --save x --out x").1,
        "--out and --save name the same file",
    );
}

#[cfg(unix)]
mod signals {
    use std::{process::Command, thread::sleep, time::Duration};

    use super::*;

    fn program(case: &Case, shell: &str, words: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{shell} exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_ahat")]);
        command.current_dir(&case.folder).args(words.split(' ')).args(&case.flags);
        command
    }

    /// The limit on a file's size kills the process in the middle of a write.
    #[test]
    fn a_kill_while_saving_leaves_the_old_model() {
        let case = Case::villages();
        case.exits(0, TRAIN);
        let before = case.read("model");
        let killed = program(&case, "ulimit -c 0; ulimit -f 2;", &format!("{TRAIN} --seed 1"))
            .output()
            .unwrap();
        assert!(killed.status.code().is_none() && case.read("model") == before);
    }

    #[test]
    fn ctrl_c_saves_the_best_so_far_and_resume_ends_in_the_same_bytes() {
        let (case, words) =
            (Case::villages(), "classify -q --model gcn --epochs 4000 --patience 0 --out table");
        // The signal may come before training or after it, so other delays are tried.
        let is_interrupted = |delay| {
            let mut child = program(&case, "", &format!("{words} --save model")).spawn().unwrap();
            sleep(Duration::from_millis(delay));
            Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
            child.wait().unwrap().code() == Some(130)
        };
        assert!([100, 30, 300, 10, 1000, 3000].into_iter().any(is_interrupted));
        assert!(
            bench_cli::NodeModel::load(case.folder.path().join("model"))
                .unwrap()
                .unfinished
                .is_some()
        );
        assert_says(
            &case.exits(1, &format!("{words} --resume model --seed 1")).1,
            "other data, settings or seed",
        );
        case.exits(0, &format!("{words} --save model --resume"));
        case.exits(0, &format!("{words} --save unbroken"));
        assert!(case.read("model") == case.read("unbroken"));
    }
}
