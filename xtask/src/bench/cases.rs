//! What is timed, as listed in `xtask/cases.toml`.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::{task::Task, workspace};

/// The whole list.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cases {
    #[serde(rename = "case")]
    pub races: Vec<Case>,
    #[serde(rename = "program")]
    pub programs: Vec<Program>,
    #[serde(rename = "loading")]
    pub loadings: Vec<super::loading::Loading>,
    pub links: Vec<super::links::LinkRace>,
    pub scales: Vec<super::scaling::Scaling>,
    pub steps: Vec<super::steps::StepRace>,
}

/// One piece of work, done by ahat and by its peers.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    #[serde(flatten)]
    pub task: Task,
    #[serde(default)]
    pub work: Work,
    /// How often the work is done. The median of the later half counts.
    pub repeats: usize,
    pub peers: Vec<Peer>,
    /// Too slow to run without `--all`.
    #[serde(default)]
    pub slow_peers: Vec<Peer>,
    /// How many times faster than the fastest peer ahat should be.
    pub target: Option<f64>,
    /// The peer whose memory is measured, which takes a run of its own.
    pub memory_peer: Option<Peer>,
    /// The most memory that ahat should take, as a share of that peer's.
    pub memory_target: Option<f64>,
}

/// What one repeat does.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Work {
    /// A training step and a validation pass.
    #[default]
    Epoch,
    /// A training step alone.
    Step,
    /// All steps of label spreading.
    Propagation,
    /// Both stages of Correct & Smooth at the recipe's `smoothing`, after its model is fitted.
    CorrectAndSmooth,
}

/// A set-up of `xtask/peers/run.py`.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, ValueEnum, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Peer {
    Pyg,
    PygDocumented,
    Dgl,
    DglDocumented,
    Handwritten,
}

/// A run of the real `ahat` program, loading and writing included.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    pub name: String,
    /// Separated by spaces.
    pub arguments: String,
    pub target_megabytes: f64,
}

impl Cases {
    pub fn read() -> Result<Self> {
        workspace::read_toml("xtask/cases.toml")
    }

    /// Keeps the cases that any of `wanted` picks; with none, all.
    pub fn select(&mut self, wanted: &[String]) -> Result<()> {
        let names: Vec<String> = self.names().cloned().collect();
        // A word that is itself a name picks only that case.
        let picks = |word: &String, name: &String| match names.contains(word) {
            true => name == word,
            false => format!("-{name}-").contains(&format!("-{word}-")),
        };
        for word in wanted {
            let known = names.iter().any(|name| picks(word, name));
            ensure!(known, "no case matches {word:?}; the cases are {}", names.join(", "));
        }
        let keep = |name| wanted.is_empty() || wanted.iter().any(|word| picks(word, name));
        let kept: Vec<&String> = names.iter().filter(|name| keep(name)).collect();
        self.races.retain(|case| kept.contains(&&case.name));
        self.loadings.retain(|loading| kept.contains(&&loading.name));
        self.links.retain(|race| kept.contains(&&race.name));
        self.scales.retain(|it| kept.contains(&&it.name));
        self.steps.retain(|race| kept.contains(&&race.name));
        self.programs.retain(|program| kept.contains(&&program.name));
        Ok(())
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        let programs = self.programs.iter().map(|program| &program.name);
        self.races
            .iter()
            .map(|case| &case.name)
            .chain(programs)
            .chain(self.links.iter().map(|race| &race.name))
            .chain(self.scales.iter().map(|it| &it.name))
            .chain(self.steps.iter().map(|race| &race.name))
            .chain(self.loadings.iter().map(|loading| &loading.name))
    }
}

impl Case {
    /// The same case at another width, for which no target is set.
    pub fn set_hidden(&mut self, hidden: u16) {
        self.name = format!("{} --hidden {hidden}", self.name);
        self.task.set.insert("hidden".to_owned(), i64::from(hidden).into());
        (self.target, self.memory_target) = (None, None);
    }
}

impl Work {
    pub fn trains(self) -> bool {
        matches!(self, Self::Epoch | Self::Step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(word: &str) -> Result<Vec<String>> {
        let mut cases = Cases::read()?;
        cases.select(&[word.to_owned()])?;
        Ok(cases.names().cloned().collect())
    }

    #[test]
    fn every_case_has_a_name_of_its_own_a_recipe_and_ten_repeats() {
        for case in Cases::read().unwrap().races {
            assert_eq!(selected(&case.name).unwrap(), [case.name.as_str()]);
            assert!(case.repeats >= 10, "{}", case.name);
            assert!(
                case.memory_peer.is_none_or(|peer| case.peers.contains(&peer)),
                "{}",
                case.name
            );
            case.task.recipe().unwrap();
        }
    }

    #[test]
    fn a_word_picks_the_cases_whose_names_hold_it() {
        assert_eq!(selected("mlp").unwrap(), ["mlp-cora", "mlp-arxiv"]);
        assert!(selected("ml").unwrap_err().to_string().starts_with("no case matches \"ml\""));
    }
}
