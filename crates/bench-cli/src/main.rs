//! The `ahat` program.

fn main() -> std::process::ExitCode {
    bench_cli::cli::main()
}
