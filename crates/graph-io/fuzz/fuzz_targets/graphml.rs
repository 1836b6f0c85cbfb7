//! GraphML.
#![no_main]

use graph_io::Format;

libfuzzer_sys::fuzz_target!(|data: &[u8]| graph_io_fuzz::read(data, &[Format::GraphMl]));
