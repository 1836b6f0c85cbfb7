//! Adding a layer's input to its output.

use gnn_kernels::{Epilogue, Matrix};

use crate::{Grads, Held, Identity, Input, Layer, Linear, Pass};

/// `Y = inner(X) + X`, or `inner(X) + linear(X)`, on the destination rows (He et al. 2016).
pub struct Residual {
    inner: Box<dyn Layer>,
    skip: Box<dyn Layer>,
}

impl Residual {
    /// Without a `linear` map, `inner` must keep the width.
    pub fn new(inner: impl Layer + 'static, linear: Option<Linear>) -> Self {
        let skip: Box<dyn Layer> = match linear {
            Some(linear) => Box::new(linear),
            None => Box::new(Identity),
        };
        Self { inner: Box::new(inner), skip }
    }
}

impl Layer for Residual {
    fn hops(&self) -> usize {
        self.inner.hops()
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let t = self.inner.forward(pass, x, Epilogue::NONE);
        self.skip.forward(pass, x.top(t.nrows()), epilogue.after_blend(1.0, 1.0, t.view()))
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        self.inner.backward(pass, x, d_y.lend(), d);
        self.skip.backward(pass, x.top(pass.destinations(x)), d_y, d);
    }
}
