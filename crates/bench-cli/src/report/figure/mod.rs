//! Figures: the data of a plot, drawn to SVG on demand.
//!
//! Values that an axis cannot show (not finite, or not positive on a logarithmic one) are left out.

mod axis;
mod bars;
mod canvas;
mod chains;
mod confusion;
mod lines;
mod map;
mod paired;

use serde::{Deserialize, Serialize};

pub use self::{
    axis::Axis,
    bars::Bar,
    chains::{Chain, Link},
    lines::Series,
    map::Dot,
};
use self::{bars::Bars, confusion::Confusion, lines::Lines, map::Map, paired::Paired};
use super::one_line;

/// A plot and its caption.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    caption: String,
    plot: Plot,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Plot {
    Lines(Lines),
    Paired(Paired),
    Bars(Bars),
    Confusion(Confusion),
    Map(Map),
    Chains(Vec<Chain>),
}

impl Figure {
    /// One line for each series, with a legend.
    pub fn lines(
        caption: impl AsRef<str>,
        x: Axis,
        y: Axis,
        series: impl IntoIterator<Item = Series>,
    ) -> Self {
        Self { caption: one_line(caption), plot: Plot::Lines(Lines::new(x, y, series)) }
    }

    /// Methods side by side, each with its score in every trial. A thin line joins the scores of
    /// one trial, and a thick one the means.
    pub fn paired(
        caption: impl AsRef<str>,
        y: Axis,
        methods: impl IntoIterator<Item = (impl AsRef<str>, Vec<f64>)>,
    ) -> Self {
        Self { caption: one_line(caption), plot: Plot::Paired(Paired::new(y, methods)) }
    }

    /// Horizontal bars, the first on top, each with its value written beside it.
    pub fn bars(caption: impl AsRef<str>, x: Axis, bars: impl IntoIterator<Item = Bar>) -> Self {
        Self { caption: one_line(caption), plot: Plot::Bars(Bars::new(x, bars)) }
    }

    /// How often each class (row) was answered with each (column). A row may have more columns
    /// than there are rows.
    pub fn confusion(
        caption: impl AsRef<str>,
        columns: Vec<String>,
        counts: Vec<Vec<usize>>,
    ) -> Self {
        Self { caption: one_line(caption), plot: Plot::Confusion(Confusion::new(columns, counts)) }
    }

    /// Dots in a plane without axes, coloured by group, with lines between some pairs of them.
    pub fn map(
        caption: impl AsRef<str>,
        groups: Vec<String>,
        dots: Vec<Dot>,
        links: Vec<(usize, usize)>,
    ) -> Self {
        Self { caption: one_line(caption), plot: Plot::Map(Map::new(groups, dots, links)) }
    }

    /// Paths through a graph, the first on top.
    pub fn chains(caption: impl AsRef<str>, chains: impl IntoIterator<Item = Chain>) -> Self {
        Self { caption: one_line(caption), plot: Plot::Chains(chains.into_iter().collect()) }
    }

    /// What the figure shows.
    pub fn caption(&self) -> &str {
        &self.caption
    }

    /// The plot as an SVG document. Its text stays text, so the viewer's fonts show any script.
    pub fn to_svg(&self) -> String {
        match &self.plot {
            Plot::Lines(lines) => canvas::svg(canvas::HEIGHT, |area| lines.draw(area)),
            Plot::Paired(paired) => canvas::svg(canvas::HEIGHT, |area| paired.draw(area)),
            Plot::Confusion(table) => canvas::svg(table.height(), |area| table.draw(area)),
            Plot::Map(map) => canvas::svg(map::HEIGHT, |area| map.draw(area)),
            Plot::Chains(all) => canvas::svg(chains::height(all), |area| chains::draw(all, area)),
            Plot::Bars(bars) => canvas::svg(bars.height(), |area| bars.draw(area)),
        }
    }
}
