//! Training on drawn neighbours, and answering a layer at a time.

use graph_core::{Dataset, Split};
use semi_sup::{Large, Metric, Model, NodeObjective, Objective, Recipe, Sizes, splits};

use crate::graphs::{Kind, planted, recipe};

const KINDS: [Kind; 3] = [Kind::Dense, Kind::Sparse, Kind::Absent];

fn recipes() -> impl Iterator<Item = Recipe> {
    let settings = [
        "model = 'gcn'",
        "model = 'gcn'; layers = 3; residual = 'linear'; norm = 'layer'; class_weights = true",
        "model = 'gat'; heads = 3; lr = 0.02",
        "model = 'sage'",
        "model = 'sage'; aggregator = 'max'",
        "model = 'rgcn'; bases = 2",
    ];
    settings.into_iter().map(recipe)
}

fn sampled(recipe: &Recipe, fanout: usize, batch: usize) -> Recipe {
    Recipe { fanout: Some(vec![fanout]), batch_size: Some(batch), ..recipe.clone() }
}

fn step(model: &Model, mut objective: impl Objective) -> Vec<f32> {
    let params = model.starting_params(0);
    let mut grads = params.zeros_like();
    let losses =
        [objective.gradient(&params, 1, &mut grads), objective.validate(&params).unwrap().loss];
    [grads.flat(), &losses].concat()
}

#[track_caller]
fn assert_same(ours: &[f32], expected: &[f32], recipe: &Recipe) {
    assert_eq!(ours.len(), expected.len());
    assert!(expected.iter().filter(|value| value.abs() > 1e-4).count() > 10);
    let same = ours.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5 * (1.0 + b.abs()));
    assert!(same, "{recipe}");
}

#[test]
fn unlimited_fanout_gives_the_gradients_and_the_logits_of_the_whole_graph() {
    for dataset in KINDS.map(|kind| planted(300, 2, kind)) {
        let split = Split { train: vec![299, 4, 30, 17], valid: vec![8, 9], test: Vec::new() };
        for recipe in recipes() {
            let [whole, drawn] =
                [&recipe, &sampled(&recipe, 0, 4)].map(|it| Model::new(&dataset, it).unwrap());
            let (shards, params) = (drawn.shards(), whole.starting_params(0));
            let expected = step(&whole, NodeObjective::new(&whole, &split, 0));
            let ours = step(&drawn, drawn.sampled(&shards).objective(&split, 0));
            assert_same(&ours, &expected, &recipe);
            assert_same(drawn.logits(&params).values(), whole.logits(&params).values(), &recipe);
        }
    }
}

#[test]
fn little_memory_changes_neither_a_step_nor_the_answers() {
    let dataset = planted(900, 5, Kind::Dense);
    let (Dataset { labels, .. }, sizes) = (&dataset, Sizes::of_dataset(&dataset));
    let split = splits::stratified(labels, 0.5, 0.2, 0);
    for recipe in recipes().map(|it| sampled(&it, 3, 100)) {
        let model = Model::new(&dataset, &recipe).unwrap();
        let shards = &model.shards();
        let [ample, scarce] = [usize::MAX, 30_000].map(|memory| {
            let sampled = Large { shards, labels, relations: None, sizes, memory }.model(&recipe);
            let logits = sampled.logits(&model.starting_params(0), &()).unwrap().values;
            [&step(&model, sampled.objective(&split, 0)), logits.borrow_all().unwrap()].concat()
        });
        assert_same(&scarce, &ample, &recipe);
    }
}

#[test]
fn sampled_models_learn_and_a_seed_fixes_their_bits_on_any_number_of_threads() {
    for dataset in KINDS.map(|kind| planted(240, 6, kind)) {
        let split = splits::stratified(&dataset.labels, 0.5, 0.2, 0);
        for recipe in recipes().map(|it| Recipe { epochs: 15, ..sampled(&it, 5, 32) }) {
            let model = Model::new(&dataset, &recipe).unwrap();
            let [on_one, on_two] = [1, 2].map(|threads| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| model.fit(&split, 0)).unwrap().prediction
            });
            let accuracy = on_one.score(Metric::Accuracy, &dataset.labels, &split.test);
            assert!(accuracy > 0.6 && on_one == on_two, "{accuracy} with\n{recipe}");
        }
    }
}
