//! The random streams that one seed gives.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// What is being drawn. Each has its own stream, so that one never shifts another.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stream {
    Weights,
    Splits,
    Parts,
    Batches,
}

impl Stream {
    pub(crate) fn of(self, seed: u64) -> ChaCha8Rng {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(self as u64);
        rng
    }
}
