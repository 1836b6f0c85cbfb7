use graph_core::{Labels, Names, Split};
use semi_sup::splits::{folds, per_class, stratified};

/// Classes of 100, 50 and 1 nodes, then unlabelled ones.
fn labels() -> Labels {
    Labels::single(
        Names::numbered(3),
        (0..160u32).map(|node| (node <= 150).then_some((node / 50).saturating_sub(1))),
    )
}

/// The class counts of each part, which must divide the labelled nodes.
fn counts(split: &Split) -> [Vec<usize>; 3] {
    let mut all = [&split.train[..], &split.valid, &split.test].concat();
    all.sort_unstable();
    assert_eq!(all, labels().labelled());
    [&split.train, &split.valid, &split.test].map(|nodes| labels().class_counts(nodes))
}

#[test]
fn per_class_draws_as_many_as_each_class_can_spare() {
    assert_eq!(counts(&per_class(&labels(), 20, 30, 0)), [[20, 20, 1], [30, 15, 0], [50, 15, 0]]);
}

#[test]
fn stratified_keeps_the_shares_of_the_classes() {
    assert_eq!(
        counts(&stratified(&labels(), 0.6, 0.2, 0)),
        [[60, 30, 1], [20, 10, 0], [20, 10, 0]]
    );
}

#[test]
fn too_few_nodes_to_validate_on_are_tested_on() {
    assert_eq!(counts(&per_class(&labels(), 2, 5, 0)), [[2, 2, 1], [0, 0, 0], [98, 48, 0]]);
}

#[test]
fn folds_test_each_node_once() {
    let folds = folds(&labels(), 5, 0);
    assert!(
        folds
            .iter()
            .all(|fold| counts(fold)[1][..2] == [20, 10] && counts(fold)[2][..2] == [20, 10])
    );
    let mut tested: Vec<u32> = folds.into_iter().flat_map(|fold| fold.test).collect();
    tested.sort_unstable();
    assert_eq!(tested, labels().labelled());
}

#[test]
fn the_seed_decides_the_draw() {
    let draw = |seed| stratified(&labels(), 0.5, 0.2, seed);
    assert!(draw(1) == draw(1) && draw(1) != draw(2));
}
