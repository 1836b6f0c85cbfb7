use gnn_kernels::{Activation, Dropout, Epilogue, Set, aggregate, epilogue_backward, matmul};
use graph_core::CsrView;
use ndarray::{Array2, s};
use proptest::{prelude::*, sample::select};

use crate::case::{Random, assert_close, random, width, with_each_instruction_set, write, written};

fn plain_aggregate(a: CsrView, x: &Array2<f32>) -> Array2<f32> {
    let mut y = Array2::zeros((a.height(), x.ncols()));
    for (i, j, weight) in a.entries() {
        y.row_mut(i as usize).scaled_add(weight, &x.row(j as usize));
    }
    y
}

/// The value and the slope.
fn plain_activation(activation: Activation, x: f32) -> (f32, f32) {
    match activation {
        Activation::Tanh => (x.tanh(), 1.0 - x.tanh().powi(2)),
        Activation::Relu if x <= 0.0 => (0.0, 0.0),
        Activation::Elu if x <= 0.0 => (x.exp_m1(), x.exp()),
        _ => (x, 1.0),
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    #[test]
    fn matmul_is_the_matrix_product(
        random in random(), write in write(), transposed: [bool; 2],
        (height, depth) in prop_oneof![(0..60usize, 0..60usize), (0..9usize, 250..700usize), (100..140usize, 250..300usize)], width in width(),
    ) {
        let operand = |(m, n), transposed| if transposed { random.matrix(n, m).reversed_axes() } else { random.matrix(m, n) };
        let (a, b) = (operand((height, depth), transposed[0]), operand((depth, width), transposed[1]));
        // A window of a wider matrix, whose last column must stay as it is.
        let old = random.matrix(height, width + 1);
        let mut expected = old.clone();
        let window = s![.., ..width];
        expected.slice_mut(window).assign(&written(write, &old.slice(window).to_owned(), a.dot(&b)));
        with_each_instruction_set(|| {
            let mut y = old.clone();
            matmul(y.slice_mut(window), write, a.view(), b.view(), Epilogue::NONE);
            assert_close(y.view(), expected.view());
        });
    }

    #[test]
    fn aggregate_sums_weighted_rows(random in random(), write in write(), nodes in 1..70usize, width in width()) {
        let block = random.block(nodes);
        for a in [block.matrix(), block.transposed()] {
            let (x, old) = (random.matrix(a.width(), width), random.matrix(a.height(), width));
            let expected = written(write, &old, plain_aggregate(a, &x));
            with_each_instruction_set(|| {
                let mut y = old.clone();
                aggregate(y.view_mut(), write, a, x.view(), Epilogue::NONE);
                assert_close(y.view(), expected.view());
            });
        }
    }

    #[test]
    fn an_epilogue_and_its_gradient_follow_their_formula(
        random in random(), height in 1..60usize, width in width(), rate in select(vec![0.0, 0.4f32]),
        activation in select(vec![Activation::Identity, Activation::Relu, Activation::Tanh, Activation::Elu]),
    ) {
        let [p, other, d_y] = [(); 3].map(|()| random.matrix(height, width));
        let (bias, nodes) = (random.values(width), Vec::from_iter((0..height as u32).map(|row| 3 * row + 1)));
        let mask = Dropout::new(rate, &[7]);
        let epilogue = Epilogue { activation, dropout: Some((mask, &nodes)), ..Epilogue::NONE };
        let epilogue = epilogue.after_bias(Some(&bias)).after_blend(4.0, 0.5, other.view());
        let plain = Array2::from_shape_fn(p.dim(), |(i, j)| {
            let (value, slope) = plain_activation(activation, 4.0 * p[[i, j]] + 0.5 * other[[i, j]] + bias[j]);
            [value, slope * d_y[[i, j]]].map(|kept| kept * mask.factor(nodes[i], j))
        });
        with_each_instruction_set(|| {
            let (mut y, mut d_p) = (p.clone(), d_y.clone());
            epilogue.apply(y.view_mut());
            epilogue_backward(d_p.view_mut(), y.view(), epilogue);
            assert_close(y.view(), plain.map(|both| both[0]).view());
            assert_close(d_p.view(), plain.map(|both| both[1]).view());
        });
    }
}

#[test]
fn products_large_enough_for_threads_are_right_and_the_same_bits_on_any_number() {
    let random = Random::new(1);
    let block = random.block(12_000);
    let (x, w) = (random.matrix(block.sources(), 67), random.matrix(67, 67));
    let epilogue =
        Epilogue { dropout: Some((Dropout::new(0.5, &[1]), block.nodes())), ..Epilogue::NONE };
    let run = |threads| {
        let [mut s, mut y] = [(); 2].map(|()| Array2::zeros((block.destinations(), 67)));
        let mut d_w = Array2::zeros(w.dim());
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            aggregate(s.view_mut(), Set, block.matrix(), x.view(), Epilogue::NONE);
            matmul(y.view_mut(), Set, s.view(), w.view(), epilogue);
            matmul(d_w.view_mut(), Set, s.t(), s.view(), Epilogue::NONE);
        });
        [s, y, d_w]
    };
    let s = plain_aggregate(block.matrix(), &x);
    let (mut y, d_w) = (s.dot(&w), s.t().dot(&s));
    epilogue.apply(y.view_mut());
    with_each_instruction_set(|| {
        let results = run(1);
        assert!(results == run(2) && results == run(3));
        results
            .iter()
            .zip([&s, &y, &d_w])
            .for_each(|(fast, plain)| assert_close(fast.view(), plain.view()));
    });
}

#[test]
fn dropout_keeps_its_share_and_its_draws_are_unrelated() {
    let kept =
        |step, node: u32, column| f64::from(Dropout::new(0.3, &[step]).factor(node, column) > 0.0);
    let share = |of: &dyn Fn(u32, usize) -> f64| {
        (0..400).flat_map(|node| (0..100).map(move |column| of(node, column))).sum::<f64>()
            / 40_000.0
    };
    // Four standard errors of 40,000 draws.
    assert!((share(&|i, j| kept(0, i, j)) - 0.7).abs() < 0.01);
    for (step, node, column) in [(1, 0, 0), (0, 1, 0), (0, 0, 1)] {
        assert!(
            (share(&|i, j| kept(0, i, j) * kept(step, i + node, j + column)) - 0.49).abs() < 0.01
        );
    }
}
