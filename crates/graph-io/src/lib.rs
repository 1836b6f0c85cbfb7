//! Users' files and named datasets in, result tables out.
