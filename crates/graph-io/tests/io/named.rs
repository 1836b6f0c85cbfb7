//! The named sets have their published counts.

use graph_core::{Dataset, Features, Scaling};
use graph_io::{Input, datasets};

/// Nodes, edges without loops, features and classes.
fn counts(Dataset { graph, features, labels, .. }: &Dataset) -> [usize; 4] {
    let edges = graph.edge_count() - graph.loop_count();
    [graph.node_count(), edges, features.width(), labels.classes().len()]
}

fn split_sizes(dataset: &Dataset) -> Option<[usize; 3]> {
    dataset.split.as_ref().map(|split| [split.train.len(), split.valid.len(), split.test.len()])
}

#[test]
fn karate_is_compiled_in() {
    let karate = datasets::load("karate").unwrap();
    assert_eq!(counts(&karate), [34, 78, 0, 2]);
    assert!(karate.names.iter().map(|name| name.parse::<u32>().unwrap()).eq(0..34));
    assert_eq!(karate.labels.classes().name(0), "Mr. Hi");
    assert_eq!([0, 33].map(|node| karate.labels.class_of(node)), [Some(0), Some(1)]);
    assert!(datasets::is_available("karate") && !karate.graph.is_weighted());
}

#[test]
#[ignore = "needs AHAT_DATA"]
fn sets_of_nodes_have_their_published_counts() {
    for (name, published, split) in [
        ("cora", [2708, 5278, 1433, 7], Some([140, 500, 1000])),
        ("citeseer", [3327, 4552, 3703, 6], Some([120, 500, 1000])),
        ("pubmed", [19717, 44324, 500, 3], Some([60, 500, 1000])),
        ("cora_linqs", [2708, 5278, 1433, 7], None),
        ("amazon_photo", [7650, 119_081, 745, 8], None),
        ("coauthor_cs", [18333, 81894, 6805, 15], None),
        ("coauthor_physics", [34493, 247_962, 8415, 5], None),
        ("musae_facebook", [22470, 170_823, 4714, 4], None),
        ("tolokers", [11758, 519_000, 10, 2], Some([5879, 2939, 2940])),
        ("minesweeper", [10000, 39402, 7, 2], Some([5000, 2500, 2500])),
        ("actor", [7600, 26659, 932, 5], Some([3648, 2432, 1520])),
        ("airport", [3188, 18630, 4, 4], None),
        ("com_dblp", [317_080, 1_049_866, 0, 16], None),
        ("disease_lp", [2665, 2664, 11, 2], None),
    ] {
        let dataset = datasets::load(name).unwrap();
        assert_eq!((counts(&dataset), split_sizes(&dataset)), (published, split), "{name}");
        assert!(!dataset.graph.is_weighted(), "{name}");
    }
}

#[test]
#[ignore = "needs AHAT_DATA"]
fn coras_test_nodes_get_their_own_rows() {
    let Dataset { graph, labels, features, scaling, .. } = datasets::load("cora").unwrap();
    let agreeing = graph.edges().filter(|&(a, b, _)| labels.class_of(a) == labels.class_of(b));
    // The published edge homophily, which misplaced rows would lower.
    assert_eq!(100 * agreeing.count() / graph.edge_count(), 80);
    assert!(matches!(features, Features::Sparse(_)) && scaling == Scaling::Rows);
}

#[test]
#[ignore = "needs AHAT_DATA"]
fn airports_fall_into_the_published_classes() {
    let labels = datasets::load("airport").unwrap().labels;
    let size = |class| (0..3188).filter(|&node| labels.class_of(node) == Some(class)).count();
    assert_eq!([0, 1, 2, 3].map(size), [521, 1443, 999, 225]);
}

#[test]
#[ignore = "needs AHAT_DATA"]
fn any_of_the_ten_splits_can_be_chosen() {
    let load = |split_index| {
        Input { dataset: Some("actor".to_owned()), split_index, ..Input::default() }.load()
    };
    let [first, last] = [0, 9].map(|index| load(index).unwrap().dataset);
    assert_eq!(split_sizes(&first), split_sizes(&last));
    assert_ne!(first.split, last.split);
    assert!(load(10).unwrap_err().to_string().contains("has 10 splits"));
}

#[test]
#[ignore = "needs AHAT_DATA"]
fn rdf_sets_have_their_published_counts() {
    for (name, published, split) in [
        ("aifb", [29043, 8285, 45, 4], [140, 0, 36]),
        ("mutag", [74227, 23644, 23, 2], [272, 0, 68]),
    ] {
        let dataset = datasets::load(name).unwrap();
        let typed = dataset.triplets.as_ref().unwrap();
        let classes = dataset.labels.classes().len();
        let found = [typed.facts().len(), typed.entity_count(), typed.relations().len(), classes];
        assert_eq!((found, split_sizes(&dataset)), (published, Some(split)), "{name}");
    }
}

#[test]
#[ignore = "needs AHAT_DATA"]
fn knowledge_graphs_have_their_published_counts() {
    for (name, published) in [
        ("fb15k237", [272_115, 17535, 20466, 14541, 237]),
        ("fb15k237_openke", [272_115, 17535, 20466, 14541, 237]),
        ("wn18rr", [86835, 3034, 3134, 40943, 11]),
        ("umls", [5216, 652, 661, 135, 46]),
        ("kinship", [8544, 1068, 1074, 104, 25]),
        ("nations", [1592, 199, 201, 14, 55]),
        ("codex_s", [32888, 1827, 1828, 2034, 42]),
        ("fb237_v1", [4245, 489, 492, 1594, 180]),
        ("fb237_v1_ind", [1993, 206, 205, 1093, 142]),
        ("icews14s", [74845, 8514, 7371, 7128, 230]),
        ("yago", [161_540, 19523, 20026, 10585, 10]),
    ] {
        let graph = datasets::load_facts(name).unwrap();
        let [train, valid, test] =
            [&graph.train, &graph.valid, &graph.test].map(|it| it.triplets.len());
        let names = &graph.vocabulary;
        assert_eq!(
            [train, valid, test, names.entities.len(), names.relations.len()],
            published,
            "{name}"
        );
        let is_timed = matches!(name, "icews14s" | "yago");
        assert_eq!(graph.test.times.values.len(), if is_timed { test } else { 0 }, "{name}");
    }
}
