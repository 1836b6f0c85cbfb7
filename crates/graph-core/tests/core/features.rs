use graph_core::{Features, Scaling};
use ndarray::{Array2, array};

fn values(features: &Features) -> Array2<f32> {
    match features {
        Features::Dense(x) => x.clone(),
        Features::Sparse(x) => x.view().to_dense(),
        Features::Absent { .. } => panic!("no values"),
    }
}

#[test]
fn counts_that_are_mostly_zero_stay_sparse_and_are_scaled_by_row() {
    let mut counts = Array2::zeros((2, 30));
    (counts[[0, 0]], counts[[0, 1]]) = (1.0, 3.0);
    let features = Features::from_dense(counts.clone());
    let scaled = features.scaled(features.suitable_scaling());
    assert!(matches!(*scaled, Features::Sparse(_)));
    assert_eq!(values(&scaled), counts / 4.0);
}

#[test]
fn a_few_amounts_that_are_mostly_zero_keep_their_size() {
    let amounts = Features::from_dense(array![[5.0], [5000.0], [0.0], [0.0], [0.0]]);
    let scaled = values(&amounts.scaled(amounts.suitable_scaling()));
    assert_eq!((scaled[[1, 0]] / scaled[[0, 0]]).round(), 1000.0);
}

#[test]
fn measurements_are_standardised_and_a_constant_becomes_zero() {
    let measured = Features::from_dense(array![[30.0, -1e30, 0.1], [40.0, 1e30, 0.1]]);
    assert_eq!(measured.suitable_scaling(), Scaling::Columns);
    assert_eq!(
        values(&measured.scaled(Scaling::Columns)),
        array![[-1.0, -1.0, 0.0], [1.0, 1.0, 0.0]]
    );
}

#[test]
fn sparse_values_with_a_sign_are_scaled_but_never_centred() {
    let signed = Features::from_dense(array![[-6.0], [0.0], [0.0], [0.0]]);
    assert_eq!(
        values(&signed.scaled(signed.suitable_scaling())),
        array![[-2.0], [0.0], [0.0], [0.0]]
    );
}
