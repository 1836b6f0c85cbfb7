//! Axes: what the caller asks for, and the scale that is fitted to the data.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use serde::{Deserialize, Serialize};

use crate::report::one_line;

/// About how many ticks an axis gets.
const TICKS: f64 = 7.0;

/// The title and kind of an axis. Its range follows the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    title: String,
    logarithmic: bool,
    included: Vec<f64>,
}

impl Axis {
    /// An axis of equal differences.
    pub fn linear(title: impl AsRef<str>) -> Self {
        Self { title: one_line(title), logarithmic: false, included: Vec::new() }
    }

    /// An axis of equal ratios.
    pub fn log(title: impl AsRef<str>) -> Self {
        Self { logarithmic: true, ..Self::linear(title) }
    }

    /// Widens the range to hold `value`, whatever the data.
    pub fn including(mut self, value: f64) -> Self {
        self.included.extend(self.shows(value).then_some(value));
        self
    }

    pub(super) fn shows(&self, value: f64) -> bool {
        value.is_finite() && (value > 0.0 || !self.logarithmic)
    }

    /// A scale that holds `values`, with margins below and above as shares of their span.
    pub(super) fn fit(&self, values: impl Iterator<Item = f64>, margins: [f64; 2]) -> Scale {
        let mut values: Vec<f64> = values.filter(|&value| self.shows(value)).collect();
        values.extend(&self.included);
        values.sort_by(f64::total_cmp);
        values.dedup();
        let end = |value: Option<&f64>| position(*value.unwrap_or(&1.0), self.logarithmic);
        let (mut low, mut high) = (end(values.first()), end(values.last()));
        if high - low <= 1e-9 * high.abs() {
            let half = if high == 0.0 { 1.0 } else { 0.1 * high.abs() };
            (low, high) = (low - half, high + half);
        }
        let span = low - margins[0] * (high - low)..high + margins[1] * (high - low);

        let whole = values.iter().all(|value| value.fract() == 0.0);
        let ticks = match self.logarithmic {
            true if whole && (2..=TICKS as usize + 1).contains(&values.len()) => values,
            true => log_ticks(&span),
            false => linear_ticks(&span, if whole { 1.0 } else { 0.0 }),
        };
        let ticks = ticks.into_iter().map(|tick| (tick, tick_label(tick))).collect();
        Scale {
            title: self.title.clone(),
            logarithmic: self.logarithmic,
            named: false,
            span,
            ticks,
        }
    }
}

/// An axis with its range and ticks, as plotters takes it.
#[derive(Clone)]
pub struct Scale {
    title: String,
    logarithmic: bool,
    named: bool,
    /// From the left or the bottom, in [`position`]s.
    span: Range<f64>,
    ticks: Vec<(f64, String)>,
}

impl Scale {
    /// The names at 0, 1, 2, …
    pub fn named(names: impl Iterator<Item = String>) -> Self {
        let ticks: Vec<_> = names.enumerate().map(|(at, name)| (at as f64, name)).collect();
        let span = -0.5..ticks.len().max(1) as f64 - 0.5;
        Self { title: String::new(), logarithmic: false, named: true, span, ticks }
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    pub fn is_named(&self) -> bool {
        self.named
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    /// Values beyond either end, such as a band's, are drawn at that end.
    fn map(&self, &value: &f64, (from, to): (i32, i32)) -> i32 {
        let Range { start, end } = self.span;
        let share = (position(value, self.logarithmic) - start) / (end - start);
        from + (share.clamp(0.0, 1.0) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let wanted = |_: &f64| !hint.weight().allow_light_points();
        self.ticks.iter().map(|tick| tick.0).filter(wanted).collect()
    }

    fn range(&self) -> Range<f64> {
        let value = |position: f64| if self.logarithmic { 10f64.powf(position) } else { position };
        value(self.span.start)..value(self.span.end)
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, value: &f64) -> String {
        let tick = self.ticks.iter().find(|tick| tick.0 == *value);
        tick.map(|tick| tick.1.clone()).unwrap_or_default()
    }
}

fn position(value: f64, logarithmic: bool) -> f64 {
    if logarithmic { value.max(f64::MIN_POSITIVE).log10() } else { value }
}

/// The multiples within `span` of a step of 1, 2 or 5 times a power of ten.
fn linear_ticks(span: &Range<f64>, least_step: f64) -> Vec<f64> {
    let rough = ((span.end - span.start) / (TICKS + 1.0)).max(least_step);
    let power = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|&step| step >= rough);
    let step = step.unwrap_or(10.0 * power);
    let multiples = (span.start / step).ceil() as i64..=(span.end / step).floor() as i64;
    multiples.map(|multiple| multiple as f64 * step).collect()
}

/// Powers of ten over a wide span, their doubles and halves too over a narrower one, and even
/// steps within less than a decade.
fn log_ticks(span: &Range<f64>) -> Vec<f64> {
    let values = 10f64.powf(span.start)..10f64.powf(span.end);
    match span.end - span.start {
        ..1.0 => linear_ticks(&values, 0.0),
        ..3.0 => (span.start.floor() as i32..=span.end.floor() as i32)
            .flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)))
            .filter(|tick| values.contains(tick))
            .collect(),
        _ => linear_ticks(span, 1.0).into_iter().map(|power| 10f64.powf(power)).collect(),
    }
}

fn tick_label(tick: f64) -> String {
    // Single precision rounds away the last bits, by which 3 × 0.1 is not 0.3.
    let tick = tick as f32;
    let plain = tick == 0.0 || (1e-3..1e6).contains(&tick.abs());
    if plain { tick.to_string() } else { format!("{tick:e}") }
}
