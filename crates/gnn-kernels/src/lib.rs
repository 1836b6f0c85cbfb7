//! Vectorised, threaded kernels for graph learning.
