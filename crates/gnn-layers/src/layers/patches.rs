//! The two reshapings that make a convolution of a linear layer.

use gnn_kernels::{Epilogue, Matrix, Set, View, copy, for_parts};

use crate::{Grads, Held, Input, Layer, Pass};

/// Reads each row as an image of this many rows and columns, and gives a row for each square patch
/// of it. A [`Linear`](crate::Linear) on those is a convolution without padding.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are described above")]
pub struct Patches {
    pub image: (usize, usize),
    pub side: usize,
}

impl Patches {
    /// The patches in an image.
    pub fn count(self) -> usize {
        (self.image.0 + 1 - self.side) * (self.image.1 + 1 - self.side)
    }

    /// The pixel behind each value of an image's patches.
    fn pixels(self) -> Vec<usize> {
        let Self { image: (height, width), side } = self;
        let corners =
            (0..=height - side).flat_map(|y| (0..=width - side).map(move |x| y * width + x));
        corners
            .flat_map(|corner| {
                (0..side * side).map(move |at| corner + at / side * width + at % side)
            })
            .collect()
    }
}

impl Layer for Patches {
    fn hops(&self) -> usize {
        0
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let (pixels, n, x) = (self.pixels(), x.nrows(), x.dense(pass.buffers));
        let mut y = pass.buffers.matrix(n * self.count(), self.side * self.side);
        let by_image =
            y.view_mut().into_shape_with_order((n, pixels.len())).expect("a whole matrix");
        for_parts(n, 2 * n * pixels.len(), by_image, &mut [], |images, mut y, _| {
            for (mut y, i) in y.rows_mut().into_iter().zip(images) {
                y.iter_mut().zip(&pixels).for_each(|(y, &pixel)| *y = x.view()[[i, pixel]]);
            }
        });
        epilogue.apply(y.view_mut());
        y
    }

    fn backward(&mut self, _: Pass, x: Input, d_y: Held, d: &mut Grads) {
        let Some((d_x, write)) = d.input(x.nrows()) else { return };
        let (pixels, d_y) = (self.pixels(), d_y.view().to_slice().expect("a whole matrix"));
        for_parts(x.nrows(), 2 * d_y.len(), d_x, &mut [], |images, mut d_x, _| {
            for (mut d_x, i) in d_x.rows_mut().into_iter().zip(images) {
                if write == Set {
                    d_x.fill(0.0);
                }
                pixels
                    .iter()
                    .zip(&d_y[i * pixels.len()..])
                    .for_each(|(&pixel, d_y)| d_x[pixel] += d_y);
            }
        });
    }
}

/// Joins each so many rows into one.
#[derive(Clone, Copy, Debug)]
pub struct Regroup(pub usize);

impl Layer for Regroup {
    fn hops(&self) -> usize {
        0
    }

    fn forward(&mut self, pass: Pass, x: Input, epilogue: Epilogue) -> Matrix {
        let mut y = pass.buffers.matrix(x.nrows() / self.0, x.ncols() * self.0);
        let (shape, x) = (y.view().dim(), x.dense(pass.buffers));
        copy(y.view_mut(), Set, reshaped(x.view(), shape), epilogue);
        y
    }

    fn backward(&mut self, _: Pass, x: Input, d_y: Held, d: &mut Grads) {
        if let Some((d_x, write)) = d.input(x.nrows()) {
            copy(d_x, write, reshaped(d_y.view(), (x.nrows(), x.ncols())), Epilogue::NONE);
        }
    }
}

pub(super) fn reshaped(x: View, shape: (usize, usize)) -> View {
    x.into_shape_with_order(shape).expect("a whole matrix of as many values")
}
