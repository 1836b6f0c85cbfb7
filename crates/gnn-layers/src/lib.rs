//! Graph layers with hand-written gradients, losses and optimisers.
