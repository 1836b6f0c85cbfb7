//! Reads a graph and says what is in it: `cargo run -p graph-io --example read_graph [EDGES [LABELS]]`.
//! Without files, it reads the karate club.

use std::path::PathBuf;

use graph_io::{Input, TableWriter};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let input = match paths.next() {
        None => Input { dataset: Some("karate".to_owned()), ..Input::default() },
        edges => Input { edges, labels: paths.next(), ..Input::default() },
    };
    let loaded = input.load()?;
    loaded.notes.iter().for_each(|note| eprintln!("{note}"));

    let mut table = TableWriter::new(std::io::stdout().lock(), false);
    table.row(["node", "neighbours"])?;
    for (node, name) in (0..).zip(loaded.dataset.names.iter()) {
        table.row([name, &loaded.dataset.graph.neighbors(node).len().to_string()])?;
    }
    table.finish()?.iter().for_each(|note| eprintln!("{note}"));
    Ok(())
}
