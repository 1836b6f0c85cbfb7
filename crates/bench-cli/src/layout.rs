//! Places in the plane, for vectors and for the nodes of a graph.

use graph_core::{Graph, mix};
use ndarray::Array2;
use rayon::prelude::*;

const STEPS: usize = 350;

/// t-SNE (van der Maaten & Hinton 2008) of the rows of `vectors`, by their angles. Time `O(n²)`.
pub fn of_vectors(vectors: &Array2<f32>) -> Vec<[f32; 2]> {
    let dots = vectors.dot(&vectors.t());
    let length = dots.diag().mapv(|square| square.sqrt().max(1e-12));
    let squares = Array2::from_shape_fn(dots.dim(), |(i, j)| {
        2.0 - 2.0 * dots[[i, j]] / (length[i] * length[j])
    });
    let p = affinities(squares, (vectors.nrows() as f32 / 4.0).clamp(1.0, 30.0));
    let mut places = scattered(p.nrows(), 1e-3);
    let (mut speeds, rate) = (vec![[0.0; 2]; p.nrows()], p.nrows() as f32 / 4.0);
    for step in 0..STEPS {
        // At first the attraction is exaggerated, so that clusters form before they spread.
        let (pull, inertia) = if step < STEPS / 4 { (4.0, 0.5) } else { (1.0, 0.85) };
        let forces = |i: usize| {
            let (mut attraction, mut repulsion, mut total) = ([0.0; 2], [0.0; 2], -1.0);
            for (other, p) in places.iter().zip(p.row(i)) {
                let apart = [0, 1].map(|axis| places[i][axis] - other[axis]);
                let q = (1.0 + apart[0] * apart[0] + apart[1] * apart[1]).recip();
                total += q;
                for axis in 0..2 {
                    attraction[axis] += p * q * apart[axis];
                    repulsion[axis] += q * q * apart[axis];
                }
            }
            (attraction, repulsion, total)
        };
        let forces: Vec<_> = (0..places.len()).into_par_iter().map(forces).collect();
        let total = forces.iter().map(|force| force.2).sum::<f32>().max(1e-12);
        for ((place, speed), (attraction, repulsion, _)) in
            places.iter_mut().zip(&mut speeds).zip(forces)
        {
            for axis in 0..2 {
                speed[axis] = inertia * speed[axis]
                    - rate * (pull * attraction[axis] - repulsion[axis] / total);
                place[axis] += speed[axis];
            }
        }
    }
    places
}

/// From squared distances, symmetric chances of being neighbours that sum to 1.
fn affinities(mut squares: Array2<f32>, perplexity: f32) -> Array2<f32> {
    for (i, mut row) in squares.rows_mut().into_iter().enumerate() {
        row[i] = f32::MAX;
        let nearest = row.fold(f32::MAX, |least, &square| least.min(square));
        let chances = |sharpness: f32| {
            let weights = row.mapv(|square| (-sharpness * (square - nearest)).exp());
            &weights / weights.sum()
        };
        let (mut low, mut high) = (1e-2f32, 1e6f32);
        for _ in 0..12 {
            let middle = (low * high).sqrt();
            let entropy: f32 =
                chances(middle).iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum();
            *if entropy > perplexity.ln() { &mut low } else { &mut high } = middle;
        }
        let chances = chances(low);
        row.assign(&chances);
    }
    (&squares + &squares.t()) / (2 * squares.nrows()) as f32
}

/// Places at which nodes are about as far apart as they are in hops, by stochastic descent on the
/// stress (Zheng et al. 2018). Time `O(n³)`, for an undirected `graph` that is small enough to draw.
pub fn of_graph(graph: &Graph) -> Vec<[f32; 2]> {
    let n = graph.node_count();
    let mut hops =
        Array2::from_shape_fn((n, n), |(i, j)| match graph.has_edge(i as u32, j as u32) {
            _ if i == j => 0.0,
            true => 1.0,
            false => f32::INFINITY,
        });
    for (via, (i, j)) in
        (0..n).flat_map(|via| ndarray::indices((n, n)).into_iter().map(move |at| (via, at)))
    {
        hops[[i, j]] = hops[[i, j]].min(hops[[i, via]] + hops[[via, j]]);
    }
    let apart =
        1.0 + hops.iter().filter(|hops| hops.is_finite()).fold(1.0f32, |most, &it| most.max(it));
    let mut pairs: Vec<(usize, usize)> = (0..n).flat_map(|i| (0..i).map(move |j| (i, j))).collect();
    let mut places = scattered(n, 1.0);
    for round in 0..40 {
        let rate = apart * apart * (0.03 / (apart * apart)).powf(round as f32 / 39.0);
        pairs.sort_by_key(|&(i, j)| mix((round * n * n + i * n + j) as u64));
        for &(i, j) in &pairs {
            let (wanted, between) =
                (hops[[i, j]].min(apart), [0, 1].map(|axis| places[i][axis] - places[j][axis]));
            let length = between[0].hypot(between[1]).max(1e-6);
            let share = (rate / (wanted * wanted)).min(1.0) * (length - wanted) / (2.0 * length);
            for axis in 0..2 {
                places[i][axis] -= share * between[axis];
                places[j][axis] += share * between[axis];
            }
        }
    }
    places
}

/// The same starting places on every run.
fn scattered(count: usize, size: f32) -> Vec<[f32; 2]> {
    let coordinate = |at: u64| size * ((mix(at) >> 40) as f32 / (1 << 24) as f32 - 0.5);
    (0..count as u64).map(|node| [coordinate(2 * node), coordinate(2 * node + 1)]).collect()
}
