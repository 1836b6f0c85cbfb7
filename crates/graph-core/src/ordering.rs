//! An order of the nodes in which sparse products run fast.

use crate::Graph;

/// Few enough that their rows stay in cache together.
const WINDOW: usize = 2_048;

impl Graph {
    /// Every node once, with neighbours close together (a depth-first walk), and within each short
    /// stretch by degree, so that the processor can predict where a row ends.
    pub fn cache_friendly_order(&self) -> Vec<u32> {
        let mut order = Vec::with_capacity(self.node_count());
        let (mut placed, mut waiting) = (vec![false; self.node_count()], Vec::new());
        for root in 0..self.node_count() as u32 {
            let mut found = &[root][..];
            loop {
                let first = order.len();
                order.extend(
                    found
                        .iter()
                        .filter(|&&node| !std::mem::replace(&mut placed[node as usize], true)),
                );
                waiting.extend_from_slice(&order[first..]);
                let Some(node) = waiting.pop() else { break };
                found = self.neighbors(node);
            }
        }
        for window in order.chunks_mut(WINDOW) {
            window.sort_by_key(|&node| self.neighbors(node).len());
        }
        order
    }
}
