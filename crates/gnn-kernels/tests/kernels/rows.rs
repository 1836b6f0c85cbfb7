use gnn_kernels::*;
use graph_core::Csr;
use ndarray::{Array1, Array2, Axis, aview1, s};
use proptest::prelude::*;

use crate::case::{as_row, assert_close, random, width, with_each_instruction_set, write, written};

fn column(values: Array1<f32>) -> Array2<f32> {
    values.insert_axis(Axis(1))
}

fn row_means(x: &Array2<f32>) -> Array2<f32> {
    column(x.mean_axis(Axis(1)).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn copies_gathers_and_sums_match_loops(random in random(), write in write(), height in 1..50usize, width in width()) {
        let [x, z, old] = [(); 3].map(|()| random.matrix(height, width));
        let [a, b] = [(); 2].map(|()| random.values(width));
        let rows: Vec<u32> = (0..height).map(|_| random.below(height) as u32).collect();
        with_each_instruction_set(|| {
            let mut y = old.clone();
            copy_scaled(y.view_mut(), write, 3.0, x.view(), Epilogue::NONE);
            assert_close(y.view(), written(write, &old, &x * 3.0).view());

            gather(y.view_mut(), x.view(), &rows);
            assert_eq!(y, Array2::from_shape_fn(y.dim(), |(i, j)| x[[rows[i] as usize, j]]));

            y.assign(&old);
            scale_columns(y.view_mut(), write, &[(x.view(), &a), (z.view(), &b)], &a, Epilogue::NONE);
            assert_close(y.view(), written(write, &old, &x * &aview1(&a) + &z * &aview1(&b) + aview1(&a)).view());

            let mut sums = a.clone();
            sum_rows(&mut sums, x.view());
            sum_products(&mut sums, (x.view(), &a), (z.view(), &b));
            let terms = &x + (&x - &aview1(&a)) * (&z - &aview1(&b));
            assert_close(as_row(&sums), (terms.sum_axis(Axis(0)) + as_row(&a)).view());
        });
    }

    #[test]
    fn softmax_is_right_for_logits_of_any_size(random in random(), width in width(), power in 0..30i32) {
        let x = random.matrix(9, width) * 10f32.powi(power / 2);
        let e = (&x - column(x.fold_axis(Axis(1), f32::MIN, |a, &b| a.max(b)))).mapv(f32::exp);
        let expected = &e / column(e.sum_axis(Axis(1)));
        with_each_instruction_set(|| {
            let mut p = Array2::zeros(x.dim());
            softmax(p.view_mut(), x.view());
            assert!(p.iter().zip(&expected).all(|(p, expected)| (p - expected).abs() < 2e-6));
        });
    }

    #[test]
    fn dropping_entries_matches_their_factors(random in random(), count in 0..100usize) {
        let (values, mask) = (random.values(count), Dropout::new(0.5, &[3]));
        let keys: Vec<u32> = (0..count).map(|_| random.below(1 << 32) as u32).collect();
        let expected: Vec<f32> = values.iter().zip(&keys).map(|(value, &key)| value * mask.entry_factor(key)).collect();
        with_each_instruction_set(|| {
            let mut dropped = vec![9.0; count];
            drop_entries(&mut dropped, &values, &keys, mask);
            assert_eq!(dropped, expected);
        });
    }

    #[test]
    fn adam_follows_the_paper(random in random(), count in 1..100usize, step in 1..50i32) {
        let [w, g, m, v] = [(); 4].map(|()| random.matrix(1, count));
        let v = v.mapv(|v| v.abs() + 0.01);
        let decayed = &g + &w * 0.1;
        let (next_m, next_v) = (&m * 0.9 + &decayed * 0.1, &v * 0.999 + &decayed * &decayed * 0.001);
        let root = (&next_v / (1.0 - 0.999f32.powi(step))).mapv(f32::sqrt) + 1e-8;
        let expected = [&w - &next_m / (1.0 - 0.9f32.powi(step)) / root * 0.05, &g * 0.0, next_m, next_v];
        let step = AdamStep { rate: 0.05, betas: (0.9, 0.999), epsilon: 1e-8, weight_decay: 0.1, step: step as u64 };
        with_each_instruction_set(|| {
            let mut state = [&w, &g, &m, &v].map(Array2::clone);
            let [w, g, m, v] = state.each_mut().map(|part| part.as_slice_mut().unwrap());
            adam(w, g, [m, v], step);
            state.iter().zip(&expected).for_each(|(fast, plain)| assert_close(fast.view(), plain.view()));
        });
    }

    #[test]
    fn layer_norm_and_its_gradient_match_loops(random in random(), write in write(), width in width()) {
        let ([x, d_y, old], gain) = ([(); 3].map(|()| random.matrix(9, width)), random.values(width));
        let centred = &x - row_means(&x);
        let deviation = (row_means(&(&centred * &centred)) + 0.01).mapv(f32::sqrt);
        let (x_hat, g) = (centred / &deviation, &d_y * &aview1(&gain));
        let d_x = (&g - row_means(&g) - &x_hat * row_means(&(&g * &x_hat))) / deviation;
        with_each_instruction_set(|| {
            let (mut y, mut d_gain) = (old.clone(), vec![0.0; width]);
            layer_norm_backward((y.view_mut(), write), &mut d_gain, x.view(), (&gain, 0.01), d_y.view());
            assert_close(y.view(), written(write, &old, d_x.clone()).view());
            assert_close(as_row(&d_gain), (&d_y * &x_hat).sum_axis(Axis(0)).insert_axis(Axis(0)).view());
            layer_norm(y.view_mut(), x.view(), &gain, 0.01, Epilogue::NONE);
            assert_close(y.view(), (&x_hat * &aview1(&gain)).view());
        });
    }

    #[test]
    fn the_maximum_and_its_gradient_match_loops(random in random(), write in write(), nodes in 1..30usize, width in width()) {
        let block = random.block(nodes);
        // Few distinct values, so that there are ties.
        let x = random.matrix(block.sources(), width).mapv(|value| (2.0 * value).round());
        let (d_y, old) = (random.matrix(block.destinations(), width), random.matrix(x.nrows(), width));
        let (mut plain_y, mut plain_d_x) = (Array2::zeros(d_y.dim()), Array2::zeros(x.dim()));
        for ((i, c), y) in plain_y.indexed_iter_mut() {
            let sources = block.matrix().row(i).map(|(j, _)| [j as usize, c]);
            *y = sources.clone().map(|at| x[at]).reduce(f32::max).unwrap_or(0.0);
            let winners: Vec<_> = sources.filter(|&at| x[at] == *y).collect();
            winners.iter().for_each(|&at| plain_d_x[at] += d_y[[i, c]] / winners.len() as f32);
        }
        with_each_instruction_set(|| {
            let (mut y, mut d_x) = (d_y.clone(), old.clone());
            maximum(y.view_mut(), &block, x.view());
            maximum_backward(d_x.view_mut(), write, &block, [x.view(), y.view()], d_y.clone().view_mut());
            assert_eq!(y, plain_y);
            assert_close(d_x.view(), written(write, &old, plain_d_x.clone()).view());
        });
    }

    #[test]
    fn mixing_bases_and_its_gradient_match_loops(random in random(), count in 1..4usize, width in width()) {
        let entries: Vec<_> = (0..12).map(|_| (random.below(8) as u32, random.below(3) as u32, ())).collect();
        let pairs = Csr::from_entries(8, 3, entries.into_iter());
        let (a, v, d_t) = (random.matrix(3, count), random.matrix(8, count * width), random.matrix(12, width));
        let mut plain = [&d_t, &v, &a].map(|like| Array2::zeros(like.dim()));
        for (pair, (node, relation, ())) in pairs.view().entries().enumerate() {
            for b in 0..count {
                let (basis, share) = (s![node as usize, b * width..(b + 1) * width], [relation as usize, b]);
                plain[0].row_mut(pair).scaled_add(a[share], &v.slice(basis));
                plain[1].slice_mut(basis).scaled_add(a[share], &d_t.row(pair));
                plain[2][share] += v.slice(basis).dot(&d_t.row(pair));
            }
        }
        with_each_instruction_set(|| {
            let [mut t, mut d_v, mut d_a] = plain.each_ref().map(|like| Array2::zeros(like.dim()));
            let bases = Bases { pairs: pairs.view(), a: a.view(), v: v.view() };
            mix_bases(t.view_mut(), bases);
            mix_bases_backward(d_v.view_mut(), d_a.view_mut(), bases, d_t.view());
            [t, d_v, d_a].iter().zip(&plain).for_each(|(fast, plain)| assert_close(fast.view(), plain.view()));
        });
    }
}

#[test]
fn a_returned_buffer_is_lent_again() {
    let buffers = Buffers::default();
    let first = buffers.matrix(10, 10).values().as_ptr();
    assert_eq!(buffers.matrix(9, 8).values().as_ptr(), first);
    assert!(first.addr().is_multiple_of(64));
}
