use gnn_kernels::{
    Operation, Terms, adagrad, compose, count_rivals, cubed_norms, exponentiate, row_dots, scatter,
};
use ndarray::{Array1, Array2, ArrayView1, Axis};
use proptest::{prelude::*, sample::select};

use crate::case::{as_row, assert_close, random, width, with_each_instruction_set, write, written};

fn plain(operation: Operation, a: ArrayView1<f32>, b: ArrayView1<f32>) -> Array1<f32> {
    let half = a.len() / 2;
    let complex = |sign: f32| {
        Array1::from_shape_fn(a.len(), |at| {
            let (re, im) = (at % half, at % half + half);
            if at < half {
                a[re] * b[re] - sign * a[im] * b[im]
            } else {
                a[re] * b[im] + sign * a[im] * b[re]
            }
        })
    };
    match operation {
        Operation::Sum => &a + &b,
        Operation::Difference => &a - &b,
        Operation::Product => &a * &b,
        Operation::Complex => complex(1.0),
        Operation::Conjugate => complex(-1.0),
        Operation::First => a.to_owned(),
        Operation::Negative => -&a,
    }
}

fn operation() -> impl Strategy<Value = Operation> {
    use Operation::*;
    select(vec![Sum, Difference, Product, Complex, Conjugate, First, Negative])
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn compose_combines_aligned_rows(random in random(), write in write(), operation in operation(), half in width()) {
        let [a, b, old] = [(); 3].map(|()| random.matrix(5, 2 * half));
        let mut expected = old.clone();
        (0..5).for_each(|i| expected.row_mut(i).assign(&plain(operation, a.row(i), b.row(i))));
        let expected = written(write, &old, expected);
        with_each_instruction_set(|| {
            let mut y = old.clone();
            compose(y.view_mut(), write, operation, Terms::Aligned, [a.view(), b.view()]);
            assert_close(y.view(), expected.view());
        });
    }

    #[test]
    fn compose_sums_weighted_terms(random in random(), write in write(), operation in operation(), nodes in 1..40usize, half in width()) {
        let block = random.block(nodes);
        let entries = block.matrix();
        let others: Vec<u32> = entries.columns().iter().map(|_| random.below(3) as u32).collect();
        let [a, b, old] = [entries.width(), 3, entries.height()].map(|rows| random.matrix(rows, 2 * half));
        let mut sums = Array2::zeros(old.dim());
        for ((i, j, weight), &other) in entries.entries().zip(&others) {
            sums.row_mut(i as usize).scaled_add(weight, &plain(operation, a.row(j as usize), b.row(other as usize)));
        }
        let expected = written(write, &old, sums);
        with_each_instruction_set(|| {
            let mut y = old.clone();
            compose(y.view_mut(), write, operation, Terms::Summed(entries, &others), [a.view(), b.view()]);
            assert_close(y.view(), expected.view());
        });
    }

    #[test]
    fn scatter_and_row_dots_follow_repeated_rows(random in random(), count in 1..600usize, width in width()) {
        let (a, x) = (random.matrix(40, width), random.matrix(count, width));
        let rows: Vec<u32> = (0..count).map(|_| random.below(40) as u32).collect();
        let (mut sums, mut products) = (a.clone(), Vec::new());
        for (&row, x) in rows.iter().zip(x.rows()) {
            sums.row_mut(row as usize).scaled_add(1.0, &x);
            products.push(a.row(row as usize).dot(&x));
        }
        with_each_instruction_set(|| {
            let (mut y, mut dots) = (a.clone(), vec![0.0; count]);
            scatter(y.view_mut(), &rows, x.view());
            row_dots(&mut dots, a.view(), &rows, x.view());
            assert_close(y.view(), sums.view());
            assert_close(as_row(&dots), as_row(&products));
        });
    }

    #[test]
    fn cubed_norms_take_the_modulus_of_complex_rows(random in random(), complex: bool, half in width()) {
        let [x, old] = [(); 2].map(|()| random.matrix(4, 2 * half));
        let size = |i, at: usize| if complex { x[[i, at % half]].hypot(x[[i, at % half + half]]) } else { f32::abs(x[[i, at]]) };
        let sizes = Array2::from_shape_fn(x.dim(), |(i, at)| i as f32 * size(i, at));
        let total = (&sizes * &x * &x).sum_axis(Axis(1)).sum();
        with_each_instruction_set(|| {
            let mut d_x = old.clone();
            let found = cubed_norms(d_x.view_mut(), x.view(), |i| i as f32, complex);
            assert_close(as_row(&[found]), as_row(&[total]));
            assert_close(d_x.view(), (&old + 3.0 * &sizes * &x).view());
        });
    }

    #[test]
    fn exponentiate_shifts_by_the_largest(random in random(), count in width(), floor in -3.0..3.0f32) {
        let (scores, mut offsets) = (random.values(count), random.values(count));
        offsets[random.below(count)] = f32::MIN;
        let exponents: Vec<f32> = scores.iter().zip(&offsets).map(|(a, b)| a + b).collect();
        let largest = exponents.iter().copied().fold(floor, f32::max);
        let powers: Vec<f32> = exponents.iter().map(|it| (it - largest).exp()).collect();
        with_each_instruction_set(|| {
            let mut found = scores.clone();
            let (shift, sum) = exponentiate(&mut found, &offsets, floor);
            assert_close(as_row(&found), as_row(&powers));
            assert_close(as_row(&[shift, sum]), as_row(&[largest, powers.iter().sum()]));
        });
    }

    #[test]
    fn rivals_are_counted_without_the_masked(random in random(), count in width()) {
        let scores: Vec<f32> = (0..count).map(|_| [0.0, 1.0, 2.0, f32::NAN][random.below(4)]).collect();
        let [above, equal] = [2.0, 1.0].map(|value| scores.iter().filter(|&&it| it == value).count());
        with_each_instruction_set(|| assert_eq!(count_rivals(&scores, 1.0), (above, equal)));
    }

    #[test]
    fn adagrad_updates_only_the_touched_rows(random in random(), width in width(), sparse: bool) {
        let start = [random.values(5 * width), random.values(5 * width), vec![0.5; 5 * width]];
        let rows = sparse.then_some((width, &[1, 4][..]));
        let [mut values, mut gradients, mut squares] = start.clone();
        for at in (0..5 * width).filter(|at| !sparse || [1, 4].contains(&(at / width))) {
            let g = std::mem::take(&mut gradients[at]) + 0.01 * values[at];
            squares[at] += g * g;
            values[at] -= 0.1 * g / squares[at].sqrt();
        }
        with_each_instruction_set(|| {
            let mut found = start.clone();
            adagrad(found.each_mut().map(Vec::as_mut_slice), rows, 0.1, 0.01);
            assert_close(as_row(&found.concat()), as_row(&[&values[..], &gradients, &squares].concat()));
        });
    }
}
