//! The processes that share a graph.

/// What training needs of MPI. Every process must make the same calls in the same order.
pub trait Group: Sync {
    /// The number of this process, from 0.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn size(&self) -> usize;

    /// Sends each process its piece of `sent`, and fills `received` with a piece from each. Both
    /// come with the lengths of their pieces.
    fn exchange(&self, sent: (&[u32], &[usize]), received: (&mut [u32], &[usize]));

    /// Replaces each value by its sum over the processes.
    fn sum(&self, values: &mut [f32]);

    /// Whether `flag` holds in any process.
    fn any(&self, flag: bool) -> bool {
        let mut count = [f32::from(flag)];
        self.sum(&mut count);
        count[0] > 0.0
    }
}

/// A group of one.
#[derive(Clone, Copy, Debug)]
pub struct Alone;

impl Group for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn exchange(&self, (sent, _): (&[u32], &[usize]), (received, _): (&mut [u32], &[usize])) {
        received.copy_from_slice(sent);
    }

    fn sum(&self, _: &mut [f32]) {}
}
