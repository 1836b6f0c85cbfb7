//! What must hold for every trained model.

use graph_core::{Labels, Names, Split};
use semi_sup::{Metric, Model, NodeObjective, Objective, Recipe, splits};

use crate::graphs::{Kind, planted, recipe};

/// Every trained method, and every option of a stack, kept small.
fn recipes() -> impl Iterator<Item = Recipe> {
    let settings = [
        "model = 'gcn'",
        "model = 'gcn'; layers = 3; residual = 'identity'; jumping = 'concat'; edge_dropout = 0.2",
        "model = 'gcn'; residual = 'linear'; norm = 'batch'; readout = true; class_weights = true",
        "model = 'gat'; heads = 3; output_heads = 2; lr = 0.02; edge_dropout = 0.2",
        "model = 'gatv2'; heads = 2; lr = 0.02; jumping = 'max'",
        "model = 'sage'; norm = 'layer'",
        "model = 'sage'; aggregator = 'max'",
        "model = 'rgcn'; bases = 2; edge_dropout = 0.1",
        "model = 'rgcn'; blocks = 2; embed = true; layers = 3",
        "model = 'hgcn'; hidden = 16; dropout = 0.3; input_dropout = 0.3",
        "model = 'sgc'; correct_and_smooth = true",
        "model = 'appnp'; hidden = 16; hops = 3",
        "model = 'gcnii'; hidden = 16; layers = 4",
        "model = 'grand'; hops = 2; samples = 2",
    ];
    settings.into_iter().map(|settings| Recipe { epochs: 60, ..recipe(settings) })
}

#[test]
fn every_model_learns_from_dense_sparse_and_absent_features() {
    for kind in [Kind::Dense, Kind::Sparse, Kind::Absent] {
        let dataset = planted(240, 4, kind);
        let split = splits::stratified(&dataset.labels, 0.5, 0.2, 0);
        for recipe in recipes() {
            let fit = Model::new(&dataset, &recipe).unwrap().fit(&split, 0).unwrap();
            let accuracy = fit.prediction.score(Metric::Accuracy, &dataset.labels, &split.test);
            assert!(
                accuracy > 0.6,
                "{accuracy} on {kind:?} features, where chance is 0.33, with\n{recipe}"
            );
            assert_eq!(
                fit.prediction.is_known(239),
                kind != Kind::Absent || !split.test.contains(&239)
            );
        }
    }
}

#[test]
fn the_receptive_field_gives_the_gradients_of_the_whole_graph() {
    for kind in [Kind::Dense, Kind::Sparse, Kind::Absent] {
        let dataset = planted(600, 1, kind);
        let split = Split { train: vec![599, 4, 30, 17], valid: vec![8, 9], test: Vec::new() };
        for recipe in recipes() {
            let [part, whole] = [false, true].map(|whole_graph| {
                let model =
                    Model::new(&dataset, &Recipe { whole_graph, ..recipe.clone() }).unwrap();
                let (params, mut objective) =
                    (model.starting_params(0), NodeObjective::new(&model, &split, 0));
                let mut grads = params.zeros_like();
                let losses = [
                    objective.gradient(&params, 1, &mut grads),
                    objective.validate(&params).unwrap().loss,
                ];
                [grads.flat(), &losses].concat()
            });
            assert!(whole.iter().filter(|gradient| gradient.abs() > 1e-4).count() > 10);
            // The same terms, added in another order.
            let same = part.iter().zip(&whole).all(|(a, b)| (a - b).abs() < 1e-5 * (1.0 + b.abs()));
            assert!(same, "on {kind:?} features with\n{recipe}");
        }
    }
}

#[test]
fn a_seed_gives_the_same_bits_on_any_number_of_threads() {
    // Large enough for every kernel to share out its work.
    let dataset = planted(9_000, 3, Kind::Sparse);
    let split = splits::stratified(&dataset.labels, 0.5, 0.2, 0);
    for recipe in recipes() {
        let recipe = Recipe { epochs: 2, smoothing: Some([0.5, 0.0]), ..recipe };
        let model = Model::new(&dataset, &recipe).unwrap();
        let fit = |threads, seed| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| model.fit(&split, seed)).unwrap().prediction
        };
        let on_one = fit(1, 7);
        assert!(on_one == fit(2, 7), "{recipe}");
        assert!(on_one != fit(1, 8), "{recipe}");
    }
}

#[test]
fn a_test_label_changes_no_prediction() {
    let mut dataset = planted(120, 3, Kind::Dense);
    let split = splits::stratified(&dataset.labels, 0.3, 0.3, 0);
    let recipe =
        recipe("model = 'gcn'; epochs = 20; class_weights = true; correct_and_smooth = true");
    let before = Model::new(&dataset, &recipe).unwrap().fit(&split, 0).unwrap().prediction;
    let class_of = |node| Some(if split.test.contains(&node) { 0 } else { node % 3 + 1 });
    dataset.labels =
        Labels::single(Names::from_iter(["new", "0", "1", "2"]), (0..120).map(class_of));
    let after = Model::new(&dataset, &recipe).unwrap().fit(&split, 0).unwrap().prediction;
    assert!((0..120).all(|node| after.of(node) == [&[0.0], before.of(node)].concat()));
}

#[test]
fn several_labels_for_each_node_are_learned() {
    let mut dataset = planted(240, 4, Kind::Dense);
    let pairs: Vec<_> =
        (0..240).flat_map(|node| [(node, node % 3), (node, 3 + node % 3 / 2)]).collect();
    dataset.labels = Labels::multiple(Names::numbered(5), 240, &pairs);
    let split = splits::stratified(&dataset.labels, 0.5, 0.2, 0);
    for settings in [
        "model = 'gcn'; epochs = 60",
        "model = 'grand'; hops = 2; epochs = 60",
        "model = 'propagation'; hops = 2",
    ] {
        let fit = Model::new(&dataset, &recipe(settings)).unwrap().fit(&split, 0).unwrap();
        assert!(
            fit.prediction.score(Metric::Accuracy, &dataset.labels, &split.test) > 0.75,
            "{settings}"
        );
    }
}

#[test]
fn class_weights_find_a_rare_class() {
    let mut dataset = planted(600, 1, Kind::Dense);
    let rare = |node: u32| node.is_multiple_of(3) && node < 90;
    dataset.labels =
        Labels::single(Names::numbered(2), (0..600).map(|node| Some(u32::from(rare(node)))));
    let found = |settings| {
        let prediction = crate::graphs::fit_all_labels(&dataset, settings).prediction;
        (0..600).filter(|&node| rare(node) && prediction.classes_of(node).eq([1])).count()
    };
    assert!(
        found("model = 'mlp'; epochs = 30") < 5
            && found("model = 'mlp'; epochs = 30; class_weights = true") > 20
    );
}

#[test]
fn correct_and_smooth_adds_the_graph_to_a_model_without_it() {
    let dataset = planted(600, 4, Kind::Sparse);
    let split = splits::stratified(&dataset.labels, 0.3, 0.2, 0);
    let [alone, smoothed] = [false, true].map(|correct_and_smooth| {
        let recipe = Recipe { correct_and_smooth, ..recipe("model = 'mlp'; epochs = 50") };
        let fit = Model::new(&dataset, &recipe).unwrap().fit(&split, 0).unwrap();
        fit.prediction.score(Metric::Accuracy, &dataset.labels, &split.test)
    });
    assert!(smoothed > alone + 0.1, "{smoothed} after {alone}");
}
