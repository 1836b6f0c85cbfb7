use gnn_kernels::{Buffers, Fans, GATE_WIDTH, SelfAttention, Sequences, gelu, gru, send};
use graph_core::{Csr, Reach};
use ndarray::{Array1, Array2, array, aview1, s};
use proptest::prelude::*;

use crate::case::{assert_close, random, width, with_each_instruction_set};

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

#[test]
fn gelu_has_its_tabulated_values() {
    let x = array![[-30.0, -2.0, -0.5, 0.0, 1.0, 3.0, 100.0]];
    let expected = array![[0.0, -0.0455, -0.15427, 0.0, 0.84134, 2.99595, 100.0]];
    with_each_instruction_set(|| {
        let mut y = Array2::zeros(x.dim());
        gelu(y.view_mut(), x.view());
        assert_close(y.view(), expected.view());
    });
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn the_gates_of_a_gru(random in random(), d in width()) {
        let (input, p, h, b) = (random.matrix(3, 3 * d), random.matrix(3, 3 * d), random.matrix(3, d), random.values(d));
        let expected = Array2::from_shape_fn((3, d), |(i, j)| {
            let [reset, z] = [j, d + j].map(|at| sigmoid(input[[i, at]] + p[[i, at]]));
            let n = (input[[i, 2 * d + j]] + reset * (p[[i, 2 * d + j]] + b[j])).tanh();
            (1.0 - z) * n + z * h[[i, j]]
        });
        with_each_instruction_set(|| {
            let mut y = Array2::zeros((3, d));
            gru(y.view_mut(), input.clone().view_mut(), Some([h.view(), p.view()]), &b);
            assert_close(y.view(), expected.view());
        });
    }

    #[test]
    fn gated_messages_along_every_edge_and_loop(random in random(), d in width()) {
        let entries = Vec::from_iter((0..40).map(|_| [9, 3, 9].map(|bound| random.below(bound) as u32).into()));
        let (edges, mut reach) = (Csr::from_entries(9, 3, entries.into_iter()).sorted(), Reach::default());
        reach.spread(edges.view(), [(0, 2), (5, 1)].into_iter(), 2, |_, _| true);
        let (senders, rows) = (reach.sizes()[1], reach.sizes()[2]);
        let (x, z, gate) = (random.matrix(senders, d), random.matrix(4, d), random.values(GATE_WIDTH + 1));
        let (own, terms) = (random.matrix(senders, GATE_WIDTH), random.matrix(8, GATE_WIDTH));
        let mut expected = Array2::zeros((rows, d));
        for u in 0..senders {
            let (query, entity) = reach.pair(u);
            for (r, end) in edges.row(entity as usize).chain([(3, entity)]).map(|(r, end)| (r as usize, end)) {
                let hidden = (&own.row(u) + &terms.row(2 * r) + terms.row([5, 3][query])).mapv(|it| it.max(0.0));
                let alpha = sigmoid(hidden.dot(&aview1(&gate[..GATE_WIDTH])) + gate[GATE_WIDTH]);
                expected.row_mut(reach.row(query, end).unwrap()).scaled_add(alpha, &(&x.row(u) + &z.row(r)));
            }
        }
        with_each_instruction_set(|| {
            let (mut y, [own, terms]) = (Array2::zeros((rows, d)), [&own, &terms].map(|it| it.as_slice().unwrap()));
            send(y.view_mut(), Fans { reach: &reach, x: x.view(), z: z.view(), own, terms, gate: &gate });
            assert_close(y.view(), expected.view());
        });
    }

    #[test]
    fn attention_among_the_visible_tokens(random in random(), heads in 1..4usize, d in 1..20usize) {
        let mut sequences = Sequences::new(70);
        for length in [1, 70, 1 + random.below(69)] {
            for bits in sequences.push(length) {
                (0..length).filter(|&at| at == 0 || random.below(2) == 0).for_each(|at| bits[at / 32] |= 1 << (at % 32));
            }
        }
        let askers = Vec::from_iter((0..sequences.tokens() as u32).filter(|_| random.below(3) > 0));
        let (q, kv) = (random.matrix(askers.len(), heads * d), random.matrix(sequences.tokens(), 2 * heads * d));
        let mut expected = Array2::zeros(q.dim());
        for (i, token) in askers.iter().map(|&it| it as usize).enumerate() {
            let span = sequences.spans().find(|span| span.contains(&token)).unwrap();
            for start in (0..heads).map(|head| head * d) {
                let [k, v] = [start, heads * d + start].map(|at| kv.slice(s![span.clone(), at..at + d]));
                let scores = k.dot(&q.slice(s![i, start..start + d])) / (d as f32).sqrt();
                let powers = Array1::from_shape_fn(span.len(), |at| scores[at].exp() * f32::from(sequences.sees(token, at)));
                expected.slice_mut(s![i, start..start + d]).assign(&(powers.dot(&v) / powers.sum()));
            }
        }
        with_each_instruction_set(|| {
            let mut y = Array2::zeros(q.dim());
            let attention = SelfAttention { sequences: &sequences, askers: &askers, q: q.view(), kv: kv.view(), heads, dropout: None };
            attention.forward(y.view_mut(), &Buffers::default());
            assert_close(y.view(), expected.view());
        });
    }
}
