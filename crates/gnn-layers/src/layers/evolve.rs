//! One step of time for the states of all entities and relations.

use gnn_kernels::{
    Activation, Add, Epilogue, Matrix, Set, View, aggregate, copy, epilogue_backward, gather,
    scatter, time_gate, time_gate_backward, unit_rows, unit_rows_backward,
};
use graph_core::{Csr, Triplet};
use ndarray::{Axis, s};

use crate::{Gates, Gru, Layer, Layout, Linear, Noise, Params, Pass, Shape};

/// The facts of one time, as means over the entities that they name. Each matrix has its transpose.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// Those entities, in ascending order.
    active: Vec<u32>,
    /// Relations × active: the entities that each relation touches.
    touched: [Csr; 2],
    /// Active × active, and active × relations: the edges into each.
    senders: [Csr; 2],
    relations: [Csr; 2],
}

impl Snapshot {
    /// `edges` holds each fact and its inverse, and `relations` counts the inverses too.
    pub fn new(edges: &[Triplet], relations: usize) -> Self {
        let mut active: Vec<u32> = edges.iter().map(|edge| edge.tail).collect();
        active.sort_unstable();
        active.dedup();
        let place = |entity| active.binary_search(&entity).expect("the tail of an inverse") as u32;
        let edges: Vec<_> =
            edges.iter().map(|it| (place(it.head), it.relation, place(it.tail))).collect();
        let means = |mut ones: Csr| {
            for row in 0..ones.height() {
                let values = ones.values_of_mut(row);
                values.fill((values.len() as f32).recip());
            }
            let transposed = ones.view().transposed();
            [ones, transposed]
        };
        let (count, edges) = (active.len(), edges.iter());
        let ends = edges.clone().flat_map(|&(s, r, o)| [(r, s, 1.0), (r, o, 1.0)]);
        Self {
            touched: means(Csr::from_entries(relations, count, ends).sorted()),
            senders: means(Csr::from_entries(
                count,
                count,
                edges.clone().map(|&(s, _, o)| (o, s, 1.0)),
            )),
            relations: means(Csr::from_entries(
                count,
                relations,
                edges.map(|&(_, r, o)| (o, r, 1.0)),
            )),
            active,
        }
    }
}

/// The evolution unit of RE-GCN (Li et al. 2021), from the states `H` of the entities and `Z` of
/// the relations, and the relations' own table `Z₀`:
///
/// ```text
/// (1) Z ← unit(GRU([Z₀, P], Z))      P_r: the mean of H over the entities that r touches
/// (2) G = H; in each layer  G_o ← drop(leaky([mean(G_s + Z_r), G_o] W))   if o has edges (s, r, o)
///                           G_o ← drop(leaky(G_o W′))                     if not
/// (3) H ← H + σ(H W_g + b) (unit(G) − H)
/// ```
/// One unit serves every step, since the caller keeps what each has [`Evolved`].
#[derive(Clone, Debug)]
pub struct Evolve {
    gru: Gru,
    /// `W`, `W′` and the dropout of each layer.
    layers: Vec<(Linear, Linear, Noise)>,
    gate: Linear,
}

/// The states after one step, with what its gradient needs.
#[derive(Debug)]
pub struct Evolved {
    /// `H`.
    pub entities: Matrix,
    /// `Z`.
    pub relations: Matrix,
    /// The input of the GRU, its gates and its result.
    recurrent: (Matrix, Gates, Matrix),
    /// For each layer, what the active rows heard, and `G` after it.
    layers: Vec<(Matrix, Matrix)>,
    gate: Matrix,
}

impl Evolve {
    /// Declares `gru.…`, `layer1.…` and so on, and `gate.…`.
    pub fn new(layout: &mut Layout, layers: usize, width: usize, dropout: f32) -> Self {
        let mut layer = |number: usize| {
            let [active, idle] = [("active", 2 * width), ("idle", width)].map(|(part, input)| {
                Linear::new(
                    layout,
                    &format!("layer{number}.{part}"),
                    Shape::new(input, width).unbiased(),
                )
            });
            (active, idle, layout.dropout(dropout))
        };
        Self {
            layers: (1..=layers).map(&mut layer).collect(),
            gru: Gru::new(layout, "gru", 2 * width, width),
            gate: Linear::new(layout, "gate", Shape::new(width, width)),
        }
    }

    /// From `[H, Z, Z₀]`. [`Pass::nodes`] numbers the entities.
    pub fn forward(&mut self, pass: Pass, facts: &Snapshot, [h, z, z_0]: [View; 3]) -> Evolved {
        let (buffers, width, none) = (pass.buffers, h.ncols(), Epilogue::NONE);
        let mut input = buffers.matrix(z.nrows(), 2 * width);
        let (own, p) = input.view_mut().split_at(Axis(1), width);
        copy(own, Set, z_0, none);
        aggregate(p, Set, facts.touched[0].view(), buffers.gathered(h, &facts.active).view(), none);
        let (raw, gates) = self.gru.forward(pass, input.view(), z);
        let mut relations = buffers.matrix(z.nrows(), width);
        unit_rows(relations.view_mut(), raw.view(), none); // (1)

        let mut layers: Vec<(Matrix, Matrix)> = Vec::new();
        for (active, idle, dropout) in &mut self.layers {
            let g = layers.last().map_or(h.view(), |(_, g)| g.view());
            let mut heard = buffers.matrix(facts.active.len(), 2 * width);
            let (mut mean, mut own) = heard.view_mut().split_at(Axis(1), width);
            gather(own.view_mut(), g, &facts.active);
            aggregate(mean.view_mut(), Set, facts.senders[0].view(), own.view(), none);
            aggregate(mean, Add, facts.relations[0].view(), relations.view(), none);
            let finish = |nodes| Pass { nodes, ..pass }.finish(Activation::Leaky, *dropout);
            let mut next = idle.forward(pass, g.into(), finish(pass.nodes)); // (2)
            let changed = active.forward(pass, heard.view().into(), finish(&facts.active));
            facts.clear_rows(&mut next);
            scatter(next.view_mut(), &facts.active, changed.view());
            layers.push((heard, next));
        }

        let (mut entities, mut gate) =
            (buffers.matrix(h.nrows(), width), self.gate.forward(pass, h.into(), none));
        let (_, g) = layers.last().expect("at least one layer");
        time_gate(entities.view_mut(), gate.view_mut(), g.view(), h); // (3)
        Evolved { entities, relations, recurrent: (input, gates, raw), layers, gate }
    }

    /// `[∂H, ∂Z, ∂Z₀]` before the step, from `[∂H, ∂Z]` after it.
    pub fn backward(
        &mut self,
        pass: Pass,
        (facts, [h, z]): (&Snapshot, [View; 2]),
        Evolved { recurrent: (input, gates, raw), mut layers, mut gate, .. }: Evolved,
        [mut d_h, mut d_z]: [Matrix; 2],
        grads: &mut Params,
    ) -> [Matrix; 3] {
        let (buffers, width, none) = (pass.buffers, h.ncols(), Epilogue::NONE);
        let (mut d_g, (_, g)) =
            (buffers.matrix(h.nrows(), width), layers.last().expect("at least one layer"));
        time_gate_backward([d_g.view_mut(), gate.view_mut(), d_h.view_mut()], g.view(), h);
        let mut direct = Some(self.gate.back(pass, h, gate.view(), grads, Some(d_h)));

        for (active, idle, dropout) in self.layers.iter_mut().rev() {
            let (heard, next) = layers.pop().expect("one for each layer");
            epilogue_backward(
                d_g.view_mut(),
                next.view(),
                pass.finish(Activation::Leaky, *dropout),
            );
            let d_changed = buffers.gathered(d_g.view(), &facts.active);
            facts.clear_rows(&mut d_g);
            let g = layers.last().map_or(h.view(), |(_, g)| g.view());
            d_g = idle.back(pass, g, d_g.view(), grads, direct.take_if(|_| layers.is_empty()));
            let mut d_heard = active.back(pass, heard.view(), d_changed.view(), grads, None);
            let (d_mean, mut d_own) = d_heard.view_mut().split_at(Axis(1), width);
            aggregate(d_z.view_mut(), Add, facts.relations[1].view(), d_mean.view(), none);
            aggregate(d_own.view_mut(), Add, facts.senders[1].view(), d_mean.view(), none);
            scatter(d_g.view_mut(), &facts.active, d_own.view());
        }

        unit_rows_backward(d_z.view_mut(), raw.view());
        let [d_input, d_z] =
            self.gru.backward(pass, [input.view(), z.view()], gates, d_z.view(), grads);
        let [mut d_z_0, mut d_active] =
            [z.nrows(), facts.active.len()].map(|rows| buffers.matrix(rows, width));
        copy(d_z_0.view_mut(), Set, d_input.view().slice(s![.., ..width]), none);
        aggregate(
            d_active.view_mut(),
            Set,
            facts.touched[1].view(),
            d_input.view().slice(s![.., width..]),
            none,
        );
        scatter(d_g.view_mut(), &facts.active, d_active.view());
        [d_g, d_z, d_z_0]
    }
}

impl Snapshot {
    fn clear_rows(&self, all: &mut Matrix) {
        let mut all = all.view_mut();
        self.active.iter().for_each(|&entity| all.row_mut(entity as usize).fill(0.0));
    }
}
