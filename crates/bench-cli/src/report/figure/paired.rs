//! Paired plots, which show whether one method wins trial by trial or only on average.

use plotters::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Axis,
    axis::Scale,
    canvas::{
        Area, Drawn, GUTTER, INK, MUTED, WIDTH, color, fitted, frame, label_font, text_width,
    },
};
use crate::report::{one_line, three_digits};

/// Trials fan out over this share of a method's column, so that equal scores stay visible.
const FAN: f64 = 0.12;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Paired {
    y: Axis,
    names: Vec<String>,
    /// Methods × trials.
    scores: Vec<Vec<Option<f64>>>,
}

impl Paired {
    pub fn new(y: Axis, methods: impl IntoIterator<Item = (impl AsRef<str>, Vec<f64>)>) -> Self {
        let shown = |scores: Vec<f64>| scores.iter().map(|&s| y.shows(s).then_some(s)).collect();
        let (names, scores) =
            methods.into_iter().map(|(name, scores)| (one_line(name), shown(scores))).unzip();
        Self { y, names, scores }
    }

    pub fn draw(&self, area: &Area) -> Drawn {
        let column = (WIDTH - GUTTER) / self.names.len().max(1) as u32;
        let x = Scale::named(self.names.iter().map(|name| fitted(name, column)));
        let y = self.y.fit(self.scores.iter().flatten().flatten().copied(), [0.06; 2]);
        let mut chart = frame(area, x, y, GUTTER)?;

        let trials = self.scores.iter().map(Vec::len).max().unwrap_or(0);
        let opacity = (2.5 / (trials as f64).sqrt()).clamp(0.05, 0.7);
        for trial in 0..trials {
            let shift = FAN * ((trial as f64 + 0.5) / trials as f64 - 0.5);
            let points = self.points(|scores| *scores.get(trial)?, shift);
            let line: Vec<_> = points.iter().map(|point| point.1).collect();
            chart.draw_series([PathElement::new(line, MUTED.mix(opacity).stroke_width(2))])?;
            let dot = |&(method, at)| Circle::new(at, 7, color(method).mix(opacity).filled());
            chart.draw_series(points.iter().map(dot))?;
        }

        let means = self.points(mean, 0.0);
        let line: Vec<_> = means.iter().map(|point| point.1).collect();
        chart.draw_series([PathElement::new(line, INK.stroke_width(5))])?;
        let clearance = (FAN / 2.0 * f64::from(column)) as i32 + 20;
        chart.draw_series(means.iter().map(|&(method, at)| {
            let label = three_digits(at.1);
            let width = text_width(&label) as i32;
            let left = if method == 0 { -clearance - width } else { clearance };
            let backing = [(left - 6, -20), (left + width + 6, 20)];
            EmptyElement::at(at)
                + Circle::new((0, 0), 11, INK.filled())
                + Rectangle::new(backing, WHITE.mix(0.9).filled())
                + Text::new(label, (left, 0), label_font())
        }))?;
        Ok(())
    }

    /// Each method for which `pick` finds a value, with that value's point.
    fn points(
        &self,
        pick: impl Fn(&[Option<f64>]) -> Option<f64>,
        shift: f64,
    ) -> Vec<(usize, (f64, f64))> {
        let point = |method: usize| Some((method as f64 + shift, pick(&self.scores[method])?));
        (0..self.scores.len()).filter_map(|method| Some((method, point(method)?))).collect()
    }
}

fn mean(scores: &[Option<f64>]) -> Option<f64> {
    let count = scores.iter().flatten().count();
    (count > 0).then(|| scores.iter().flatten().sum::<f64>() / count as f64)
}
