//! GraphML.
#![no_main]

use graph_io::Format;
use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|data: &[u8]| -> Corpus { graph_io_fuzz::read(data, &[Format::GraphMl]) });
