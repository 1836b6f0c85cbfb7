//! Bar charts.

use plotters::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Axis,
    axis::Scale,
    canvas::{Area, Drawn, GUTTER, INK, WIDTH, color, fitted, frame, label_font, text_width},
};
use crate::report::{one_line, three_digits};

/// The height of a bar and its gap.
const PITCH: u32 = 56;

/// One named value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    name: String,
    value: f64,
    spread: f64,
}

impl Bar {
    /// A bar of length `value`.
    pub fn new(name: impl AsRef<str>, value: f64) -> Self {
        Self { name: one_line(name), value, spread: 0.0 }
    }

    /// Adds a whisker over `value ± spread`.
    pub fn with_spread(self, spread: f64) -> Self {
        Self { spread: if spread.is_finite() { spread } else { 0.0 }, ..self }
    }

    fn whisker(&self) -> [f64; 2] {
        [self.value - self.spread, self.value + self.spread]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bars {
    x: Axis,
    bars: Vec<Bar>,
}

impl Bars {
    pub fn new(x: Axis, bars: impl IntoIterator<Item = Bar>) -> Self {
        let bars = bars.into_iter().filter(|bar| x.shows(bar.value)).collect();
        Self { x, bars }
    }

    pub fn height(&self) -> u32 {
        PITCH * self.bars.len().max(1) as u32 + GUTTER
    }

    pub fn draw(&self, area: &Area) -> Drawn {
        // A logarithmic axis has no 0, so its bars are ratios that start at 1.
        let base = if self.x.shows(0.0) { 0.0 } else { 1.0 };
        let x = self.x.fit(self.bars.iter().flat_map(Bar::whisker).chain([base]), [0.0, 0.12]);
        let names = self.bars.iter().rev().map(|bar| fitted(&bar.name, WIDTH / 3));
        let left = names.clone().map(|name| text_width(&name)).max().unwrap_or(0) + 30;
        let mut chart = frame(area, x, Scale::named(names), left)?;

        for (row, bar) in self.bars.iter().rev().enumerate() {
            let y = row as f64;
            let corners = [(base, y - 0.34), (bar.value, y + 0.34)];
            chart.draw_series([Rectangle::new(corners, color(0).filled())])?;
            let whisker = bar.whisker().map(|x| (x, y));
            chart.draw_series([PathElement::new(whisker, INK.stroke_width(3))])?;
            let label = Text::new(three_digits(bar.value), (12, 0), label_font());
            chart.draw_series([EmptyElement::at((whisker[1].0.max(base), y)) + label])?;
        }
        Ok(())
    }
}
