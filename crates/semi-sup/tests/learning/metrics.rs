use graph_core::{Labels, Names};
use ndarray::array;
use semi_sup::{Answers, Metric};

#[test]
fn scores_match_those_worked_by_hand() {
    let labels = Labels::single(Names::numbered(2), [0, 0, 0, 1].map(Some));
    let p = array![[0.9, 0.1], [0.8, 0.2], [0.4, 0.6], [0.4, 0.6]];
    let answers = Answers::new(&labels, &[0, 1, 2, 3], p.view());
    let loss = [0.9f64, 0.8, 0.4, 0.6].map(f64::ln).iter().sum::<f64>() / 4.0;
    let expected = [
        (Metric::Accuracy, 0.75),
        (Metric::MacroF1, (0.8 + 2.0 / 3.0) / 2.0),
        (Metric::RocAuc, 2.5 / 3.0),
        (Metric::Loss, loss),
    ];
    assert!(expected.iter().all(|&(metric, score)| (answers.score(metric) - score).abs() < 1e-6));
}

#[test]
fn no_answer_is_wrong_even_for_the_first_class() {
    let labels = Labels::single(Names::numbered(2), [Some(0)]);
    assert_eq!(Answers::new(&labels, &[0], array![[0.0, 0.0]].view()).score(Metric::Accuracy), 0.0);
}

#[test]
fn several_labels_count_by_their_overlap() {
    let labels = Labels::multiple(Names::numbered(4), 1, &[(0, 0), (0, 1)]);
    assert_eq!(
        Answers::new(&labels, &[0], array![[0.9, 0.2, 0.7, 0.1]].view()).score(Metric::Accuracy),
        1.0 / 3.0
    );
}
