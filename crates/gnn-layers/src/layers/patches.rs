//! The two reshapings that make a convolution of a linear layer.

use gnn_kernels::{Epilogue, Matrix, Set, View, for_parts};
use ndarray::Axis;

use crate::{Grads, Held, Input, Layer, Linear, Pass};

/// Reads each row as an image, and gives a row for each patch of it. A [`Linear`](crate::Linear) on
/// those is a convolution.
#[derive(Clone, Copy, Debug)]
pub struct Patches {
    /// Its rows and columns.
    pub image: (usize, usize),
    /// Those of a patch.
    pub patch: (usize, usize),
    /// The columns of zeros to its left and right.
    pub padding: usize,
}

impl Patches {
    fn corners(self) -> (usize, usize) {
        (self.image.0 + 1 - self.patch.0, self.image.1 + 2 * self.padding + 1 - self.patch.1)
    }

    /// The patches in an image.
    pub fn count(self) -> usize {
        self.corners().0 * self.corners().1
    }

    /// The values in a patch.
    pub fn size(self) -> usize {
        self.patch.0 * self.patch.1
    }

    /// The pixel behind each value of an image's patches; past the image for padding.
    fn pixels(self) -> Vec<usize> {
        let pixel = |value: usize| {
            let (corner, within) = (value / self.size(), value % self.size());
            let y = corner / self.corners().1 + within / self.patch.1;
            let x = (corner % self.corners().1 + within % self.patch.1).wrapping_sub(self.padding);
            if x < self.image.1 { y * self.image.1 + x } else { usize::MAX }
        };
        (0..self.count() * self.size()).map(pixel).collect()
    }
}

impl Layer for Patches {
    fn hops(&self) -> usize {
        0
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let (pixels, n, x) = (self.pixels(), x.nrows(), x.dense(pass.buffers));
        let mut y = pass.buffers.matrix(n * self.count(), self.size());
        let by_image =
            y.view_mut().into_shape_with_order((n, pixels.len())).expect("a whole matrix");
        for_parts(n, 2 * n * pixels.len(), by_image, &mut [], |images, mut y, _| {
            for (y, i) in y.rows_mut().into_iter().zip(images) {
                let (y, x) =
                    (y.into_slice().expect("plain rows"), x.view().index_axis_move(Axis(0), i));
                let x = x.to_slice().expect("plain rows");
                y.iter_mut()
                    .zip(&pixels)
                    .for_each(|(y, &pixel)| *y = x.get(pixel).copied().unwrap_or(0.0));
            }
        });
        epilogue.apply(y.view_mut());
        y
    }

    fn backward(&mut self, _: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let Some((d_x, write)) = d.input(x.nrows()) else { return };
        let (pixels, d_y) = (self.pixels(), d_y.view().to_slice().expect("a whole matrix"));
        for_parts(x.nrows(), 2 * d_y.len(), d_x, &mut [], |images, mut d_x, _| {
            for (d_x, i) in d_x.rows_mut().into_iter().zip(images) {
                let d_x = d_x.into_slice().expect("plain rows");
                if write == Set {
                    d_x.fill(0.0);
                }
                for (&pixel, d_y) in pixels.iter().zip(&d_y[i * pixels.len()..]) {
                    d_x.get_mut(pixel).into_iter().for_each(|d_x| *d_x += d_y);
                }
            }
        });
    }
}

/// A linear layer that reads as many rows at a time as make up its input width.
#[derive(Clone, Copy, Debug)]
pub struct Regrouped(pub Linear);

impl Regrouped {
    fn joined<'a>(&self, x: View<'a>) -> View<'a> {
        reshaped(x, (x.len() / self.0.widths().0, self.0.widths().0))
    }
}

impl Layer for Regrouped {
    fn hops(&self) -> usize {
        0
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let x = x.dense(pass.buffers);
        self.0.forward(pass, self.joined(x.view()).into(), epilogue)
    }

    fn backward(&mut self, pass: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let x = x.dense(pass.buffers);
        let d_x = self.0.back(pass, self.joined(x.view()), d_y.view(), d.params, None);
        d.add_input(d_x);
    }
}

pub(super) fn reshaped(x: View, shape: (usize, usize)) -> View {
    x.into_shape_with_order(shape).expect("a whole matrix of as many values")
}
