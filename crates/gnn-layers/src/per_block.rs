//! Remembering what a layer derives from its block.

use std::sync::Arc;

use graph_core::Block;

/// What was derived from the last two blocks: those of training and of validation.
#[derive(Debug)]
pub struct PerBlock<T>(Vec<(Block, Arc<T>)>);

impl<T> Default for PerBlock<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> PerBlock<T> {
    /// `derive(block)`, unless that is remembered.
    pub fn get(&mut self, block: &Block, derive: impl FnOnce(&Block) -> T) -> Arc<T> {
        let entry = match self.0.iter().position(|(known, _)| known.is(block)) {
            Some(at) => self.0.remove(at),
            None => (block.clone(), Arc::new(derive(block))),
        };
        self.0.truncate(1);
        self.0.insert(0, entry);
        self.0[0].1.clone()
    }
}
