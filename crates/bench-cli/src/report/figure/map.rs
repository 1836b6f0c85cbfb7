//! Dots in a plane: a map of vectors, or a drawing of a graph.

use plotters::{prelude::*, style::text_anchor::HPos};
use serde::{Deserialize, Serialize};

use super::canvas::{Area, Drawn, INK, MUTED, color, fitted, legend, small_font};
use crate::report::one_line;

pub const HEIGHT: u32 = 1100;
const MARGIN: (f64, f64) = (110.0, 50.0);

/// One node on a map.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dot {
    /// In any unit.
    pub place: [f32; 2],
    /// Its colour; grey if `None`.
    pub group: Option<usize>,
    /// Whether it is ringed.
    pub is_marked: bool,
    /// Written under it.
    pub name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Map {
    groups: Vec<String>,
    dots: Vec<Dot>,
    links: Vec<(usize, usize)>,
}

impl Map {
    pub fn new(groups: Vec<String>, dots: Vec<Dot>, links: Vec<(usize, usize)>) -> Self {
        Self { groups: groups.iter().map(one_line).collect(), dots, links }
    }

    pub fn draw(&self, area: &Area) -> Drawn {
        let area = legend(area, self.groups.iter())?;
        let (width, height) = area.dim_in_pixel();
        let pixels = |axis: usize, room: u32, margin: f64| {
            let values = self.dots.iter().map(move |dot| f64::from(dot.place[axis]));
            let (low, high) =
                (values.clone().fold(f64::MAX, f64::min), values.clone().fold(f64::MIN, f64::max));
            let share =
                move |value: f64| if high > low { (value - low) / (high - low) } else { 0.5 };
            values
                .map(move |value| (margin + share(value) * (f64::from(room) - 2.0 * margin)) as i32)
        };
        let places: Vec<_> = pixels(0, width, MARGIN.0).zip(pixels(1, height, MARGIN.1)).collect();
        for &(a, b) in &self.links {
            area.draw(&PathElement::new([places[a], places[b]], MUTED.mix(0.4).stroke_width(2)))?;
        }
        let radius = if self.dots.len() > 200 { 6 } else { 13 };
        for (dot, &place) in self.dots.iter().zip(&places) {
            area.draw(&Circle::new(
                place,
                radius,
                dot.group.map_or(MUTED, color).mix(0.85).filled(),
            ))?;
            if dot.is_marked {
                area.draw(&Circle::new(place, radius + 2, INK.stroke_width(radius / 3)))?;
            }
        }
        for (dot, &(x, y)) in self.dots.iter().zip(&places) {
            if let Some(name) = &dot.name {
                area.draw(&Text::new(
                    fitted(&one_line(name), 210),
                    (x, y + 34),
                    small_font(HPos::Center),
                ))?;
            }
        }
        Ok(())
    }
}
