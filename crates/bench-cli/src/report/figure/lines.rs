//! Line plots.

use plotters::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    Axis,
    canvas::{Area, Drawn, GUTTER, color, frame, legend},
};
use crate::report::one_line;

/// Beyond this many points, markers would merge into a thick line.
const MOST_MARKERS: usize = 24;

/// One named line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    name: String,
    /// `(x, y, spread)`
    points: Vec<(f64, f64, f64)>,
}

impl Series {
    /// A line through `(x, y)` points.
    pub fn new(name: impl AsRef<str>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::with_band(name, points.into_iter().map(|(x, y)| (x, y, 0.0)))
    }

    /// A line through `(x, y, spread)` points, inside a band of `y ± spread`.
    pub fn with_band(
        name: impl AsRef<str>,
        points: impl IntoIterator<Item = (f64, f64, f64)>,
    ) -> Self {
        let known = |spread: f64| if spread.is_finite() { spread } else { 0.0 };
        let points = points.into_iter().map(|(x, y, spread)| (x, y, known(spread))).collect();
        Self { name: one_line(name), points }
    }

    fn line(&self) -> impl Iterator<Item = (f64, f64)> {
        self.points.iter().map(|&(x, y, _)| (x, y))
    }

    /// The outline of the band: along its top, and back along its bottom.
    fn band(&self) -> impl Iterator<Item = (f64, f64)> {
        let edge = |sign: f64| self.points.iter().map(move |&(x, y, by)| (x, y + sign * by));
        edge(1.0).chain(edge(-1.0).rev())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lines {
    x: Axis,
    y: Axis,
    series: Vec<Series>,
}

impl Lines {
    pub fn new(x: Axis, y: Axis, series: impl IntoIterator<Item = Series>) -> Self {
        let mut series: Vec<Series> = series.into_iter().collect();
        for one in &mut series {
            one.points.retain(|point| x.shows(point.0) && y.shows(point.1));
        }
        Self { x, y, series }
    }

    pub fn draw(&self, area: &Area) -> Drawn {
        let below_legend = legend(area, self.series.iter().map(|series| &series.name))?;
        let outlines = || self.series.iter().flat_map(Series::band);
        let x = self.x.fit(outlines().map(|(x, _)| x), [0.02; 2]);
        let y = self.y.fit(outlines().map(|(_, y)| y), [0.05; 2]);
        let mut chart = frame(&below_legend, x, y, GUTTER)?;

        let colored = || self.series.iter().zip((0..).map(color));
        chart.draw_series(colored().map(|(series, color)| {
            Polygon::new(series.band().collect::<Vec<_>>(), color.mix(0.15))
        }))?;
        for (series, color) in colored() {
            let line = PathElement::new(series.line().collect::<Vec<_>>(), color.stroke_width(4));
            chart.draw_series([line])?;
            if series.points.len() <= MOST_MARKERS {
                chart.draw_series(series.line().map(|at| Circle::new(at, 7, color.filled())))?;
            }
        }
        Ok(())
    }
}
