use gnn_layers::{Consistency, CrossEntropy, kernels::Buffers};
use graph_core::{Labels, Names};
use ndarray::{Array2, array};

use crate::awkward::dense;

fn single() -> Labels {
    Labels::single(Names::numbered(3), [Some(0), None, Some(2), Some(2)])
}

fn multiple() -> Labels {
    Labels::multiple(Names::numbered(3), 4, &[(0, 0), (0, 1), (2, 2), (3, 2)])
}

fn loss_of(labels: &Labels) -> CrossEntropy {
    CrossEntropy::new(labels, &[0, 2, 3], vec![0, 2, 3])
}

/// Central differences of a smooth function, good to about 1e-4 at this step.
#[track_caller]
fn assert_gradient(at: &Array2<f32>, gradient: &Array2<f32>, loss: impl Fn(Array2<f32>) -> f32) {
    for (index, written) in gradient.indexed_iter() {
        let [above, below] = [0.01, -0.01].map(|step| {
            let mut moved = at.clone();
            moved[index] += step;
            loss(moved)
        });
        assert!(((above - below) / 0.02 - written).abs() < 2e-4, "{index:?}");
    }
}

#[test]
fn even_logits_cost_the_log_of_the_choices() {
    let loss =
        |labels| loss_of(&labels).forward(&Buffers::default(), Array2::zeros((4, 3)).view()).loss;
    assert!(
        (loss(single()) - 3f32.ln()).abs() < 1e-6 && (loss(multiple()) - 2f32.ln()).abs() < 1e-6
    );
}

#[test]
fn a_hopeless_answer_costs_its_gap_and_balancing_counts_its_class_as_half() {
    let logits = array![[0.0, 900.0, 0.0], [0.0, 0.0, 0.0], [0.0, 0.0, 900.0], [0.0, 0.0, 900.0]];
    let loss = |loss: CrossEntropy| loss.forward(&Buffers::default(), logits.view()).loss.round();
    assert_eq!([loss(loss_of(&single())), loss(loss_of(&single()).balanced())], [300.0, 450.0]);
}

#[test]
fn cross_entropy_has_the_right_gradient_and_none_in_masked_rows() {
    let (buffers, logits) = (Buffers::default(), dense(4, 3));
    for loss in [loss_of(&single()), loss_of(&single()).balanced(), loss_of(&multiple()).balanced()]
    {
        let mut gradient = Array2::zeros((4, 3));
        loss.backward(gradient.view_mut(), &loss.forward(&buffers, logits.view()), 1.0);
        assert_gradient(&logits, &gradient, |moved| loss.forward(&buffers, moved.view()).loss);
        assert_eq!(gradient.row(1), array![0.0, 0.0, 0.0]);
    }
}

#[test]
fn consistency_has_the_right_gradient() {
    // At temperature 1 the target is the mean, which minimises the loss: holding it constant is exact.
    let (buffers, first) = (Buffers::default(), dense(4, 3));
    for multi_label in [false, true] {
        let run = |first: Array2<f32>| {
            let mut passes = [first, dense(3, 4).reversed_axes() * 2.0].map(|logits| {
                let mut pass = buffers.matrix(4, 3);
                pass.view_mut().assign(&logits);
                pass
            });
            let loss = Consistency { weight: 3.0, temperature: 1.0, balance: false, multi_label }
                .replace_with_gradient(&buffers, &mut passes);
            (loss, passes[0].view().to_owned())
        };
        assert_gradient(&first, &run(first.clone()).1, |moved| run(moved).0);
    }
}

#[test]
fn consistency_pulls_towards_a_sharpened_mean() {
    // Probabilities of 3/4 and 1/4 sharpen to 9/10 and 1/10 at temperature 1/2.
    let buffers = Buffers::default();
    let mut passes = [buffers.zeros(1, 2)];
    passes[0].values_mut()[0] = 3f32.ln();
    let loss = Consistency { weight: 1.0, temperature: 0.5, balance: false, multi_label: false }
        .replace_with_gradient(&buffers, &mut passes);
    assert!((loss - 2.0 * 0.15 * 0.15).abs() < 1e-6);
}

#[test]
fn with_balance_a_class_that_is_ahead_everywhere_is_pushed_no_further() {
    let loss = |balance| {
        let buffers = Buffers::default();
        let mut logits = buffers.matrix(3, 2);
        logits.values_mut().copy_from_slice(&[1.0, 0.0, 1.0, 0.0, 1.0, 0.0]);
        Consistency { weight: 1.0, temperature: 0.5, balance, multi_label: false }
            .replace_with_gradient(&buffers, &mut [logits])
    };
    assert!(loss(true) < 1e-10 && loss(false) > 0.04);
}
