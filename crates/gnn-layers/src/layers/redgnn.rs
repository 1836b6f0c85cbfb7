//! Reasoning along the paths that leave a query's entity.

use gnn_kernels::{
    Activation, Add, Epilogue, FanGradients, Fans, GATE_WIDTH, Matrix, View, copy,
    epilogue_backward, send, send_backward,
};
use graph_core::Reach;

use crate::{Gates, Gru, Init, Layer, Layout, Linear, Noise, Param, Params, Pass, Shape};

/// RED-GNN (Zhang & Yao 2022). It has no parameter of any entity. A query's own entity starts with
/// the state 0, and each layer takes the states one hop further:
///
/// ```text
/// (1) S_v = Σ α(X_u, Z_r, Z_q) (X_u + Z_r)      over the edges (u, r, v), as in `send`
/// (2) M = drop(activation(S W))
/// (3) X ← GRU(M, X)                             one unit for all layers
/// (4) score = X w
/// ```
/// Time `O(edges·d + rows·d²)` for each layer.
#[derive(Debug)]
pub struct RedGnn {
    hops: Vec<Hop>,
    gru: Gru,
    readout: Linear,
    activation: Activation,
    /// Of the last pass: the states before each layer and after the last, and the rest of each layer.
    states: Vec<Matrix>,
    kept: Vec<Kept>,
}

#[derive(Clone, Copy, Debug)]
struct Hop {
    z: Param,
    own: Linear,
    terms: Linear,
    gate: Param,
    w: Linear,
    dropout: Noise,
}

#[derive(Debug)]
struct Kept {
    own: Matrix,
    terms: Matrix,
    alpha: Vec<f32>,
    s: Matrix,
    m: Matrix,
    gates: Gates,
}

impl RedGnn {
    /// Declares `layer1.…` and so on, `gru.…` and `readout`. `relations` counts the inverses too.
    pub fn new(
        layout: &mut Layout,
        relations: usize,
        (layers, width): (usize, usize),
        (activation, dropout): (Activation, f32),
    ) -> Self {
        let mut hop = |number: usize| {
            let name = |part: &str| format!("layer{number}.{part}");
            Hop {
                z: layout.weight(&name("relations"), (relations + 1, width), Init::Normal(1.0)),
                own: Linear::new(layout, &name("own"), Shape::new(width, GATE_WIDTH).unbiased()),
                terms: Linear::new(layout, &name("terms"), Shape::new(width, 2 * GATE_WIDTH)),
                gate: layout.weight(&name("gate"), (1, GATE_WIDTH + 1), Init::Uniform(0.5)),
                w: Linear::new(layout, &name("message"), Shape::new(width, width).unbiased()),
                dropout: layout.dropout(dropout),
            }
        };
        Self {
            hops: (1..=layers).map(&mut hop).collect(),
            gru: Gru::new(layout, "gru", width, width),
            readout: Linear::new(layout, "readout", Shape::new(width, 1).unbiased()),
            activation,
            states: Vec::new(),
            kept: Vec::new(),
        }
    }

    /// The score of each row of `reach`, which has a hop for each layer.
    pub fn forward(&mut self, pass: Pass, reach: &Reach) -> Matrix {
        let (pass, sizes) = (Pass { nodes: reach.keys(), ..pass }, reach.sizes());
        assert_eq!(sizes.len(), self.hops.len() + 1, "one hop for each layer");
        self.kept.clear();
        self.states = vec![pass.buffers.zeros(sizes[0], self.readout.widths().0)];
        for (at, hop) in self.hops.iter_mut().enumerate() {
            let x = self.states[at].view();
            let own = hop.own.forward(pass, x.into(), Epilogue::NONE);
            let terms = hop.terms.forward(pass, pass.params.view(hop.z).into(), Epilogue::NONE);
            let mut s = pass.buffers.zeros(sizes[at + 1], x.ncols());
            let alpha = send(s.view_mut(), hop.fans(pass, reach, x, [&own, &terms])); // (1)
            let m = hop.w.forward(pass, s.view().into(), pass.finish(self.activation, hop.dropout)); // (2)
            let (next, gates) = self.gru.forward(pass, m.view(), x); // (3)
            self.states.push(next);
            self.kept.push(Kept { own, terms, alpha, s, m, gates });
        }
        self.readout.forward(pass, self.states[self.hops.len()].view().into(), Epilogue::NONE) // (4)
    }

    /// `α` of each fan in each layer of the last pass.
    pub fn attention(&self) -> impl Iterator<Item = &[f32]> {
        self.kept.iter().map(|kept| &kept.alpha[..])
    }

    /// Adds to `grads`, given the gradient of the last pass's scores.
    pub fn backward(&mut self, pass: Pass, reach: &Reach, d_scores: View, grads: &mut Params) {
        let (pass, last) = (Pass { nodes: reach.keys(), ..pass }, self.states.pop());
        let mut d_next = self.readout.back(
            pass,
            last.expect("a pass comes first").view(),
            d_scores,
            grads,
            None,
        );
        let layers = self.hops.iter_mut().zip(self.states.drain(..)).zip(self.kept.drain(..));
        for ((hop, x), Kept { own, terms, alpha, s, m, gates }) in layers.rev() {
            let [mut d_m, mut d_x] =
                self.gru.backward(pass, [m.view(), x.view()], gates, d_next.view(), grads);
            epilogue_backward(d_m.view_mut(), m.view(), pass.finish(self.activation, hop.dropout));
            let d_s = hop.w.back(pass, s.view(), d_m.view(), grads, None);

            let fans = hop.fans(pass, reach, x.view(), [&own, &terms]);
            let [mut d_z, mut d_own, mut d_terms] = [fans.z, own.view(), terms.view()]
                .map(|it| pass.buffers.zeros(it.nrows(), it.ncols()));
            let d = FanGradients {
                x: d_x.view_mut(),
                z: d_z.view_mut(),
                own: d_own.values_mut(),
                terms: d_terms.values_mut(),
                gate: grads.slice_mut(hop.gate),
            };
            send_backward(d, fans, &alpha, d_s.view());
            let d_z = hop.terms.back(pass, fans.z, d_terms.view(), grads, Some(d_z));
            copy(grads.view_mut(hop.z), Add, d_z.view(), Epilogue::NONE);
            d_next = hop.own.back(pass, x.view(), d_own.view(), grads, Some(d_x));
        }
    }
}

impl Hop {
    fn fans<'a>(
        self,
        pass: Pass<'a>,
        reach: &'a Reach,
        x: View<'a>,
        [own, terms]: [&'a Matrix; 2],
    ) -> Fans<'a> {
        let (z, gate) = (pass.params.view(self.z), pass.params.slice(self.gate));
        Fans { reach, x, z, own: own.values(), terms: terms.values(), gate }
    }
}
