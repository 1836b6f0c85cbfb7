//! The benchmark's results as tables.

use bench_cli::report::{Report, Table, three_digits};

use super::{
    cases::{Case, Peer, Program},
    child::Usage,
    outcome::{Measured, NEAR_FLOOR, Outcome, Verdict},
};

/// Every set-up of one case.
pub fn details(case: &Case, outcome: &Outcome) -> Report {
    let mut table =
        Table::new(["set-up", "ms", "÷ ahat", "peak MB", "accuracy", "in dense products"]);
    let mut add = |name: &str, measured: &Measured| {
        table.row([
            name.to_owned(),
            milliseconds(measured.seconds()),
            times(outcome.ratio(measured)),
            or_blank(measured.megabytes, megabytes),
            percent(measured.timing.accuracy),
            or_blank(measured.timing.dense, |dense| percent(dense.share)),
        ]);
    };
    add("ahat", &outcome.ours);
    outcome.ours_on_whole_graph.iter().for_each(|whole| add("ahat, whole graph", whole));
    outcome.peers.iter().for_each(|(peer, measured)| add(&peer.to_string(), measured));

    let Outcome { size, threads, peak_flops, .. } = outcome;
    let mut report = Report::new(&case.name);
    report.table(table).note(format!(
        "{} nodes, {} edges, {} labelled; time per {}, from {} repeats; {threads} threads, peak {:.0} Gflop/s.",
        size.nodes,
        size.edges,
        percent(size.labelled),
        case.work,
        case.repeats,
        peak_flops / 1e9
    ));
    report
}

/// One line for each case, against its targets.
pub fn summary(races: &[(&Case, Outcome)], programs: &[(&Program, Usage)]) -> Report {
    let mut report = Report::new("Speed");
    let speeds_against =
        |among: fn(Peer) -> bool| Some(speeds(races, among)).filter(Table::has_rows);
    if let Some(table) = speeds_against(|peer| peer != Peer::Handwritten) {
        report.heading("Against PyTorch Geometric and DGL").table(table).note(format!(
            "Each case against the fastest set-up of either library. Accuracies are ahat's and \
             then the peer's, after the same number of repeats. Where dense products take over \
             half of the peer's time, the floor is what they need at the machine's peak, and a \
             time within {NEAR_FLOOR}× of it is near the floor."
        ));
    }
    if let Some(table) = speeds_against(|peer| peer == Peer::Handwritten) {
        report.heading("Against hand-written PyTorch").table(table).note(
            "The same targets against PyTorch with a sparse product and gradient written for this \
             benchmark, which neither library ships.",
        );
    }
    if let Some(table) = Some(memory(races, programs)).filter(Table::has_rows) {
        report.heading("Peak memory").table(table).note(
            "Whole processes, loading included. A peer's memory is measured with the default \
             allocator and its time with a warm one.",
        );
    }
    report
}

fn speeds(races: &[(&Case, Outcome)], among: impl Fn(Peer) -> bool) -> Table {
    let mut table = Table::new([
        "case",
        "labelled",
        "ahat ms",
        "whole graph",
        "peer",
        "peer ms",
        "floor",
        "accuracy %",
        "ratio",
        "target",
        "",
    ]);
    for (case, outcome) in races {
        let Some((peer, theirs)) = outcome.fastest(&among) else { continue };
        let whole = outcome.ours_on_whole_graph.as_ref().map(Measured::seconds);
        let [our_accuracy, their_accuracy] = [&outcome.ours, theirs].map(|m| m.timing.accuracy);
        table.row([
            case.name.clone(),
            percent(outcome.size.labelled),
            milliseconds(outcome.ours.seconds()),
            or_blank(whole, milliseconds),
            peer.to_string(),
            milliseconds(theirs.seconds()),
            or_blank(outcome.floor(theirs), milliseconds),
            format!("{:.1} / {:.1}", 100.0 * our_accuracy, 100.0 * their_accuracy),
            times(outcome.ratio(theirs)),
            or_blank(case.target, |target| format!("{target}×")),
            or_blank(case.target, |target| outcome.verdict(theirs, target).to_string()),
        ]);
    }
    table
}

fn memory(races: &[(&Case, Outcome)], programs: &[(&Program, Usage)]) -> Table {
    let verdict = |met| if met { Verdict::Met } else { Verdict::Missed }.to_string();
    let mut table = Table::new(["case", "ahat MB", "peer", "peer MB", "share", "target", ""]);
    for (case, outcome) in races {
        let weighed = outcome.peers.iter().find(|(peer, _)| case.memory_peer == Some(*peer));
        let Some((peer, Measured { megabytes: Some(theirs), .. })) = weighed else { continue };
        let Some(ours) = outcome.ours.megabytes else { continue };
        table.row([
            case.name.clone(),
            megabytes(ours),
            peer.to_string(),
            megabytes(*theirs),
            percent(ours / theirs),
            or_blank(case.memory_target, percent),
            or_blank(case.memory_target, |target| verdict(ours / theirs <= target)),
        ]);
    }
    for (program, usage) in programs {
        let name = format!("{}, {:.2} s", program.name, usage.seconds);
        let target = format!("{} MB", program.target_megabytes);
        let verdict = verdict(usage.megabytes < program.target_megabytes);
        table.row([&name, &megabytes(usage.megabytes), "", "", "", &target, &verdict]);
    }
    table
}

fn or_blank<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map(show).unwrap_or_default()
}

fn milliseconds(seconds: f64) -> String {
    three_digits(1e3 * seconds)
}

fn times(ratio: f64) -> String {
    format!("{}×", three_digits(ratio))
}

fn megabytes(megabytes: f64) -> String {
    format!("{megabytes:.0}")
}

fn percent(share: f64) -> String {
    format!("{:.1} %", 100.0 * share)
}
