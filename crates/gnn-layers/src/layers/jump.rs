//! Jumping knowledge.

use gnn_kernels::{Epilogue, Matrix, Set, View, ViewMut, copy, for_parts};
use ndarray::{Axis, Zip};
use serde::{Deserialize, Serialize};

use crate::{Grads, Held, Input, Layer, Pass};

/// How [`Jump`] joins two representations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Join {
    /// Side by side.
    Concat,
    /// The larger in each column; the earlier of equals gets the gradient.
    Max,
}

/// `Y = join(X, inner(X))` on the destination rows. Nesting one in the `inner` of another, once for
/// each layer, lets the output see every depth (Xu et al. 2018).
pub struct Jump {
    inner: Box<dyn Layer>,
    join: Join,
    t: Option<Matrix>, // inner(X), if the maximum was taken
}

impl Jump {
    /// For [`Join::Max`], `inner` must keep the width.
    pub fn new(inner: impl Layer + 'static, join: Join) -> Self {
        Self { inner: Box::new(inner), join, t: None }
    }
}

impl Layer for Jump {
    fn hops(&self) -> usize {
        self.inner.hops()
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let t = self.inner.forward(pass, x, Epilogue::NONE);
        let x = x.top(t.nrows()).dense(pass.buffers);
        let before = if self.join == Join::Concat { x.view().ncols() } else { 0 };
        let mut y = pass.buffers.matrix(t.nrows(), before + t.ncols());
        if self.join == Join::Concat {
            let (left, right) = y.view_mut().split_at(Axis(1), before);
            copy(left, Set, x.view(), Epilogue::NONE);
            copy(right, Set, t.view(), Epilogue::NONE);
        } else {
            map(y.view_mut(), [x.view(), t.view(), t.view()], |x, t, _| x.max(t));
            self.t = pass.keep(t);
        }
        epilogue.apply(y.view_mut());
        y
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let rows = pass.destinations(x);
        let (d_own, d_t) = match self.join {
            Join::Concat => {
                let (left, right) = d_y.view().split_at(Axis(1), x.ncols());
                (Held::Borrowed(left), Held::Borrowed(right))
            }
            Join::Max => {
                let t = self.t.take().expect("a training pass comes first");
                let own = x.top(rows).dense(pass.buffers);
                let share = |of_own: bool| {
                    let mut share = pass.buffers.matrix(rows, t.ncols());
                    let routed =
                        |x: f32, t: f32, d_y: f32| if (x >= t) == of_own { d_y } else { 0.0 };
                    map(share.view_mut(), [own.view(), t.view(), d_y.view()], routed);
                    Held::Owned(share)
                };
                (share(true), share(false))
            }
        };
        self.inner.backward(pass, x, d_t, d);
        if let Some((d_x, write)) = d.input(rows) {
            copy(d_x, write, d_own.view(), Epilogue::NONE);
        }
    }
}

/// `Y = f(A, B, C)`, value by value.
fn map(y: ViewMut, inputs: [View; 3], f: impl Fn(f32, f32, f32) -> f32 + Sync) {
    for_parts(y.nrows(), y.len(), y, &mut [], |rows, y, _| {
        let [a, b, c] = inputs.each_ref().map(|x| x.slice_axis(Axis(0), rows.clone().into()));
        Zip::from(y).and(a).and(b).and(c).for_each(|y, &a, &b, &c| *y = f(a, b, c));
    });
}
