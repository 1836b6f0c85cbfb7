//! Python pickles.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| graph_io::walk_pickle(data));
