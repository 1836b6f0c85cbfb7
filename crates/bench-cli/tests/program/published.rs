//! Public files as their makers wrote them, passed by path.

use std::path::PathBuf;

use crate::Case;

/// The flags, with each word that has a slash taken as a path under `AHAT_DATA`.
fn published(flags: &str) -> Case {
    let data = std::path::absolute(PathBuf::from(std::env::var_os("AHAT_DATA").unwrap())).unwrap();
    let resolve = |word: &str| match word.contains('/') {
        true => data.join(word).display().to_string(),
        false => word.to_owned(),
    };
    Case { flags: flags.split_whitespace().map(resolve).collect(), ..Case::new() }
}

#[test]
#[ignore = "needs AHAT_DATA"]
fn graphs_load_by_path_with_their_published_counts() {
    // Nodes, rows, edges without loops, loops, features, labelled nodes and classes.
    for (flags, counts) in [
        (
            "--edges cora_linqs/cora.cites --nodes cora_linqs/cora.content",
            [2708, 5429, 5278, 0, 1433, 2708, 7],
        ),
        (
            "--edges musae_facebook/facebook_edges.csv --features musae_facebook/facebook.json \
             --labels musae_facebook/facebook_target.csv --label-column page_type",
            [22470, 171_002, 170_823, 179, 4714, 22470, 4],
        ),
        (
            "--edges actor/out1_graph_edges.txt --nodes actor/out1_node_feature_label.txt",
            [7600, 33391, 26659, 93, 932, 7600, 5],
        ),
        (
            "--edges amazon_photo/amazon_electronics_photo.npz",
            [7650, 143_663, 119_081, 1, 745, 7650, 8],
        ),
        (
            "--edges com_dblp/com-dblp.ungraph.txt.gz --labels com_dblp/com-dblp.top5000.cmty.txt.gz \
             --format communities",
            [317_080, 1_049_866, 1_049_866, 0, 0, 93432, 5000],
        ),
    ] {
        let found = published(flags).json("inspect");
        let [nodes, rows, edges, loops, features, labelled] =
            ["nodes", "rows", "edges", "loops", "features", "labelled"]
                .map(|key| found[key].as_u64().unwrap());
        let classes = found["classes"].as_array().unwrap().len() as u64;
        assert_eq!(
            [nodes, rows, edges - loops, loops, features, labelled, classes],
            counts,
            "{flags}"
        );
    }
}

#[test]
#[ignore = "needs AHAT_DATA"]
fn triples_load_by_path_with_their_published_counts() {
    for (flags, counts) in [
        (
            "--triples aifb/aifb_stripped.nt.gz --labels aifb/trainingSet.tsv",
            [8285, 29043, 45, 140],
        ),
        (
            "--triples aifb/aifb_stripped.nt.gz --labels aifb/completeDataset.tsv",
            [8285, 29043, 45, 176],
        ),
        ("--triples fb15k237_openke/train2id.txt", [14505, 272_115, 237, 0]),
    ] {
        assert_eq!(
            published(flags).counts(["nodes", "triples", "relations", "labelled"]),
            counts,
            "{flags}"
        );
    }
}

#[test]
#[ignore = "needs AHAT_DATA"]
fn cora_survives_export() {
    let case = Case::new();
    case.exits(0, "datasets export cora --out .");
    let exported =
        case.flags("--edges edges.csv --labels labels.csv --features features.csv").json("inspect");
    let named = Case::new().flags("--dataset cora").json("inspect");
    for key in ["nodes", "edges", "features", "sparse_features", "split", "homophily", "reach"] {
        assert_eq!(named[key], exported[key], "{key}");
    }
}
