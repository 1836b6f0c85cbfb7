//! What a case measured, and how that stands against its targets.

use serde::{Deserialize, Serialize};

use super::cases::Peer;

/// Where dense products are most of the work, being this close to their floor is the bar.
pub const NEAR_FLOOR: f64 = 1.5;

/// Both sides of one case, from one run.
#[derive(Deserialize, Serialize)]
pub struct Outcome {
    pub size: Size,
    pub threads: usize,
    /// The machine's arithmetic peak, in operations per second.
    pub peak_flops: f64,
    pub ours: Measured,
    /// With every node in every layer, as the peers run; `None` where that is no different.
    pub ours_on_whole_graph: Option<Measured>,
    pub peers: Vec<(Peer, Measured)>,
}

#[derive(Deserialize, Serialize)]
pub struct Size {
    pub nodes: usize,
    pub edges: usize,
    /// The share of the nodes that are for training or validation.
    pub labelled: f64,
}

#[derive(Deserialize, Serialize)]
pub struct Measured {
    pub timing: Timing,
    pub megabytes: Option<f64>,
}

/// What either side's process prints.
#[derive(Deserialize, Serialize)]
pub struct Timing {
    /// Of each repeat.
    pub seconds: Vec<f64>,
    /// On the test nodes, after the last repeat.
    pub accuracy: f64,
    pub dense: Option<Dense>,
}

/// The dense products in one repeat of a peer.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Dense {
    pub flops: f64,
    /// Of its time.
    pub share: f64,
}

/// How a speed stands against a target.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Verdict {
    #[strum(to_string = "met")]
    Met,
    #[strum(to_string = "near the floor")]
    NearFloor,
    #[strum(to_string = "missed")]
    Missed,
}

impl Measured {
    /// The median of the later half of the repeats, by when heaps and caches have settled.
    pub fn seconds(&self) -> f64 {
        let all = &self.timing.seconds;
        let mut later = all[all.len() / 2..].to_vec();
        later.sort_by(f64::total_cmp);
        later[(later.len() - 1) / 2].midpoint(later[later.len() / 2])
    }
}

impl Outcome {
    /// The fastest of the peers that `among` admits.
    pub fn fastest(&self, among: impl Fn(Peer) -> bool) -> Option<&(Peer, Measured)> {
        let admitted = self.peers.iter().filter(|(peer, _)| among(*peer));
        admitted.min_by(|a, b| a.1.seconds().total_cmp(&b.1.seconds()))
    }

    /// How many times faster ahat is than `peer`.
    pub fn ratio(&self, peer: &Measured) -> f64 {
        peer.seconds() / self.ours.seconds()
    }

    /// If dense products take over half of `peer`'s time, the seconds that they need at peak.
    pub fn floor(&self, peer: &Measured) -> Option<f64> {
        let dominant = peer.timing.dense.filter(|dense| dense.share > 0.5)?;
        Some(dominant.flops / self.peak_flops)
    }

    pub fn verdict(&self, peer: &Measured, target: f64) -> Verdict {
        match self.floor(peer) {
            _ if self.ratio(peer) >= target => Verdict::Met,
            Some(floor) if self.ours.seconds() <= NEAR_FLOOR * floor => Verdict::NearFloor,
            _ => Verdict::Missed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measured(seconds: &[f64], dense: Option<Dense>) -> Measured {
        let timing = Timing { seconds: seconds.to_vec(), accuracy: 0.5, dense };
        Measured { timing, megabytes: None }
    }

    #[test]
    fn only_the_later_half_of_the_repeats_counts() {
        assert_eq!(measured(&[9.0, 9.0, 9.0, 1.0, 7.0, 2.0], None).seconds(), 2.0);
        assert_eq!(measured(&[9.0, 9.0, 1.0, 2.0], None).seconds(), 1.5);
    }

    #[test]
    fn the_floor_excuses_only_work_that_is_mostly_dense_and_nearly_at_peak() {
        let outcome = Outcome {
            size: Size { nodes: 1, edges: 0, labelled: 1.0 },
            threads: 1,
            peak_flops: 100.0,
            ours: measured(&[1.0], None),
            ours_on_whole_graph: None,
            peers: Vec::new(),
        };
        let verdict = |total, share, flops| {
            outcome.verdict(&measured(&[total], Some(Dense { flops, share })), 2.0)
        };
        assert_eq!(verdict(2.0, 0.0, 0.0), Verdict::Met);
        assert_eq!(verdict(1.8, 0.6, 70.0), Verdict::NearFloor);
        assert_eq!(verdict(1.8, 0.4, 70.0), Verdict::Missed);
        assert_eq!(verdict(1.8, 0.6, 60.0), Verdict::Missed);
    }
}
