//! The gradient of a step whose parts are independent and small enough for one core's cache.

use gnn_kernels::{Buffers, each_alone, for_parts, zip_values};
use gnn_layers::Params;

/// A fixed number, so that the order of the sums does not depend on the threads.
pub(crate) const LANES: usize = 8;

/// Copies of a network, each with gradients of its own.
pub(crate) struct Lanes<N> {
    lanes: Vec<Lane<N>>,
    /// For each thread.
    buffers: Vec<Buffers>,
}

struct Lane<N> {
    number: usize,
    network: N,
    grads: Option<Params>,
    loss: f32,
}

impl<N: Send> Lanes<N> {
    pub(crate) fn new(network: impl Fn() -> N) -> Self {
        Self {
            lanes: (0..LANES)
                .map(|number| Lane { number, network: network(), grads: None, loss: 0.0 })
                .collect(),
            buffers: (0..rayon::current_num_threads()).map(|_| Buffers::default()).collect(),
        }
    }

    /// Sums the losses that `work` returns for `0..parts`, and adds their gradients to `grads`.
    pub(crate) fn run(
        &mut self,
        parts: usize,
        grads: &mut Params,
        work: impl Fn(&mut N, &Buffers, usize, &mut Params) -> f32 + Sync,
    ) -> f32 {
        let (lanes, buffers) = (&mut self.lanes[..parts.min(LANES)], &self.buffers);
        each_alone(lanes, &|Lane { number, network, grads: own, loss }| {
            let buffers = &buffers[rayon::current_thread_index().unwrap_or(0) % buffers.len()];
            let own = own.get_or_insert_with(|| grads.zeros_like());
            own.flat_mut().fill(0.0);
            *loss =
                (*number..parts).step_by(LANES).map(|part| work(network, buffers, part, own)).sum();
        });
        let (all, len): (Vec<&Params>, _) =
            (lanes.iter().flat_map(|lane| &lane.grads).collect(), grads.flat().len());
        for_parts(len, len * all.len() / 4, grads.flat_mut(), &mut [], |part, sums, _| {
            all.iter().for_each(|own| {
                zip_values(sums, &own.flat()[part.clone()], |sum, more| sum + more)
            });
        });
        lanes.iter().map(|lane| lane.loss).sum()
    }
}
