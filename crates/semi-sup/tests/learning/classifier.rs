use std::sync::atomic::{AtomicUsize, Ordering};

use graph_core::{Dataset, Labels, Names, mix};
use semi_sup::{
    Approach, Basis, Cause, Checkpoint, Classifier, Fitted, Grown, Method, Metric, Session,
    Watcher, splits, worth_labelling,
};

use crate::graphs::{Kind, bare, planted};

/// From settings separated by semicolons.
fn approach(settings: &str) -> Approach {
    settings.replace("; ", "\n").parse().unwrap()
}

fn fit(dataset: &Dataset, settings: &str) -> Fitted {
    Classifier::fit(dataset.clone(), &approach(settings), 0, &Session::default()).unwrap()
}

fn with_split(mut dataset: Dataset, train: f64, valid: f64) -> Dataset {
    dataset.split = Some(splits::stratified(&dataset.labels, train, valid, 0));
    dataset
}

const QUICK: &str = "model = 'auto'; epochs = 12; hidden = 8";

#[test]
fn the_estimate_of_a_search_is_not_inflated_by_its_choosing() {
    let (mut estimates, mut leaders) = (0.0, 0.0);
    for seed in 0..8 {
        let mut noise = planted(120, 2, Kind::Dense);
        noise.labels = Labels::single(
            Names::numbered(2),
            (0..120).map(|node| Some(mix(seed * 1000 + node) as u32 % 2)),
        );
        let fitted = fit(&with_split(noise, 0.5, 0.5), QUICK);
        estimates += fitted.held_out().unwrap().score(Metric::Accuracy) / 8.0;
        leaders += fitted.standings.iter().map(|it| it.accuracy).fold(0.0, f64::max) / 8.0;
    }
    // Chance is 0.5, and 480 guesses have a standard error of 0.023.
    assert!(estimates < 0.55 && leaders > estimates + 0.04, "{estimates} and {leaders}");
}

#[test]
fn probabilities_are_calibrated_and_sets_cover_as_asked() {
    let dataset = with_split(planted(3000, 1, Kind::Dense), 0.02, 0.4);
    let fitted =
        fit(&dataset, "model = 'mlp'; epochs = 40; keep_best = false; dropout = 0.0; lr = 0.1");
    let (tested, conformal) = (fitted.tested().unwrap(), fitted.classifier.conformal().unwrap());
    assert!(tested.score(Metric::Accuracy) < 0.85 && tested.calibration_error() < 0.06);
    let covered =
        tested.rows().filter(|(truth, p)| conformal.set(p, 0.9).contains(&truth[0])).count();
    assert!((0.87..0.93).contains(&(covered as f64 / tested.nodes().len() as f64)), "{covered}");
}

/// Interrupts after so many epochs, in whichever runs they are.
struct Fuse(AtomicUsize);

impl Watcher for Fuse {
    fn is_interrupted(&self) -> bool {
        self.0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1))
            .is_err()
    }
}

#[test]
fn a_job_that_is_interrupted_again_and_again_ends_as_an_unbroken_one() {
    let mut dataset = planted(90, 2, Kind::Sparse);
    for (settings, epochs, labels) in [(QUICK, 97, 45), ("model = 'gcn'; epochs = 30", 7, 90)] {
        dataset.labels = planted(90, 2, Kind::Sparse).labels.only(&Vec::from_iter(0..labels));
        let (mut checkpoint, mut breaks) = (Checkpoint::default(), 0);
        let resumed = loop {
            let fuse = Fuse(epochs.into());
            let session = Session::new(&fuse, checkpoint);
            let fitted =
                Classifier::fit(dataset.clone(), &approach(settings), 0, &session).unwrap();
            assert!(fitted.prediction.is_known(0), "the best so far is usable");
            let Some(stored) = session.into_checkpoint() else { break fitted };
            (checkpoint, breaks) = (stored, breaks + 1);
        };
        assert!(breaks > 2, "{settings}");
        assert_eq!(resumed.prediction, fit(&dataset, settings).prediction, "{settings}");
    }
}

#[test]
fn a_search_gives_the_same_bits_on_any_number_of_threads() {
    let dataset = planted(90, 2, Kind::Dense);
    let on = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| fit(&dataset, QUICK))
    };
    assert_eq!(on(1).prediction, on(3).prediction);
}

#[test]
fn a_search_handles_several_labels_to_a_node() {
    let mut dataset = planted(150, 3, Kind::Dense);
    let pairs: Vec<_> = (0..150)
        .flat_map(|node| [(node, node % 3), (node, 3 + u32::from(node % 3 == 0))])
        .collect();
    dataset.labels = Labels::multiple(Names::numbered(5), 150, &pairs);
    assert!(
        fit(&with_split(dataset, 0.4, 0.3), QUICK).tested().unwrap().score(Metric::Accuracy) > 0.85
    );
}

#[test]
fn new_nodes_are_answered_from_whatever_they_have() {
    let mut whole = planted(600, 4, Kind::Dense);
    whole.scale_features();
    let (truth, new) = (whole.labels.clone(), Vec::from_iter(450..599));
    whole.labels = truth.only(&Vec::from_iter(0..300));
    let classifier =
        fit(&whole.among(&Vec::from_iter(0..450)), "model = 'gcn'; epochs = 60").classifier;
    let (unlinked, blank) =
        (whole.keeping_edges(|a, b| a.max(b) < 450), whole.keeping_features(|node, _| node < 450));
    let bare = unlinked.keeping_features(|node, _| node < 450);
    let cases = [
        (whole, Basis::Both, 0.9),
        (unlinked, Basis::Features, 0.6),
        (blank, Basis::Edges, 0.85),
        (bare, Basis::Nothing, 0.3),
    ];
    for (dataset, basis, least) in cases {
        let (prediction, bases) =
            classifier.predict_grown(&Grown { dataset, is_extension: true }).unwrap();
        let accuracy = prediction.score(Metric::Accuracy, &truth, &new);
        assert!(bases[500] == basis && accuracy > least, "{basis}: {accuracy}");
    }
}

#[test]
fn every_model_explains_itself_embeds_and_answers_a_grown_graph() {
    for kind in [Kind::Sparse, Kind::Absent] {
        let mut grown = planted(30, 2, kind);
        grown.labels = grown.labels.only(&Vec::from_iter(0..12));
        grown.scale_features();
        for method in
            Method::ALL.into_iter().filter(|&it| it != Method::Mlp || kind != Kind::Absent)
        {
            let settings = format!("model = '{method}'; epochs = 3; layers = 2; hidden = 4");
            let Fitted { classifier, prediction, .. } =
                fit(&grown.among(&Vec::from_iter(0..24)), &settings);
            let explanation = classifier.explain(13, 2).unwrap();
            assert_eq!(
                explanation.prediction.map(|it| it.0),
                prediction.classes_of(13).next(),
                "{method}"
            );
            assert_eq!(classifier.embeddings().unwrap().nrows(), 24, "{method}");
            let grown = Grown { dataset: grown.clone(), is_extension: true };
            assert!(classifier.predict_grown(&grown).unwrap().0.is_known(25), "{method}");
        }
    }
}

#[test]
fn an_explanation_names_the_edge_and_the_label_that_decide() {
    // red 0 - 1 - 2 - 3 - blue 4, and 1 - 5
    let dataset = bare(6, &[(0, 1), (1, 2), (2, 3), (3, 4), (1, 5)], &[(0, 0), (4, 1)]);
    let explanation = fit(&dataset, "model = 'propagation'").classifier.explain(1, 1).unwrap();
    let [labelled, edges, features] =
        explanation.kinds.map(|(effects, _)| effects.first().map(|it| (it.cause, it.without)));
    assert_eq!(
        [labelled, edges, features],
        [Some((Cause::Labelled(0), 0.0)), Some((Cause::Edge(0, 1), 0.0)), None]
    );
}

#[test]
fn a_wrong_label_is_doubted_and_the_right_ones_mostly_not() {
    let mut dataset = planted(300, 6, Kind::Absent);
    dataset.labels =
        dataset.labels.like((0..300).map(|node| Some(if node == 30 { 1 } else { node % 3 })));
    let doubts = fit(&dataset, "model = 'propagation'").classifier.doubts(0).unwrap();
    assert!(
        doubts.len() < 5 && doubts.iter().any(|it| (it.node, it.suggested.0) == (30, 0)),
        "{doubts:?}"
    );
}

#[test]
fn the_next_labels_go_to_the_hubs_of_what_no_label_reaches() {
    let edges = [(0, 1), (2, 3), (4, 5), (4, 6), (4, 7), (8, 9), (8, 10)];
    let Fitted { classifier, prediction, .. } =
        fit(&bare(11, &edges, &[(0, 0), (2, 1)]), "model = 'auto'");
    let picks = worth_labelling(classifier.dataset(), &prediction, 2);
    assert_eq!([picks[0].0, picks[1].0], [4, 8]);
}
