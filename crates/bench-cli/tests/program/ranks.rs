//! Several processes under `mpirun`, on this machine alone.

use std::process::Output;

use serde_json::Value;

use crate::{Case, assert_says, stores::crowd};

const MPIRUN: &str = "--allow-run-as-root --oversubscribe --bind-to none --mca btl self,tcp \
                      --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo -n";

fn on_ranks(case: &Case, count: usize, words: &str) -> Output {
    let mut command = assert_cmd::Command::new("mpirun");
    command.args(MPIRUN.split(' ')).arg(count.to_string()).arg(env!("CARGO_BIN_EXE_ahat"));
    command.args(words.split(' ')).current_dir(&case.folder);
    command.timeout(std::time::Duration::from_secs(120)).output().unwrap()
}

#[test]
fn one_two_and_four_ranks_learn_alike() {
    let case = crowd().bare();
    for model in ["sage", "gat"] {
        let words = format!(
            "classify --graph store --model {model} --fanout 3,4 --batch-size 200 --epochs 3 \
             --threads 1 --memory 36M --json"
        );
        let [one, two, four] = [1, 2, 4].map(|count| {
            let Output { stdout, stderr, .. } = on_ranks(&case, count, &words);
            let result: Value = serde_json::from_slice(&stdout)
                .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&stderr)));
            assert_eq!(result["processes"], count);
            let probabilities = result["predictions"].as_array().unwrap().iter();
            let losses = result["losses"].as_array().unwrap().iter();
            let all = losses.chain(probabilities.map(|row| &row["probability"]));
            Vec::from_iter(all.map(|value| value.as_f64().unwrap()))
        });
        for several in [two, four] {
            assert_eq!(several.len(), 3 + 4_000);
            assert!(one.iter().zip(several).all(|(a, b)| (a - b).abs() < 1e-3), "{model}");
        }
    }
}

#[test]
fn more_ranks_than_parts_are_refused() {
    let case = Case::villages();
    case.exits(0, "convert --out store");
    let Output { status, stderr, .. } = on_ranks(&case, 2, "classify --graph store");
    assert!(!status.success());
    assert_says(&String::from_utf8_lossy(&stderr), "convert it again with --parts 2");
}
