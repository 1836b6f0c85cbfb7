//! Paths through a graph, one under the other.

use std::fmt;

use plotters::{prelude::*, style::text_anchor::HPos};
use serde::{Deserialize, Serialize};

use super::canvas::{Area, Drawn, MUTED, WIDTH, color, fitted, small_font};
use crate::report::one_line;

const ROW: i32 = 150;
/// The first and the last node of each path, and then its value.
const COLUMNS: [i32; 3] = [130, WIDTH as i32 - 250, WIDTH as i32 - 20];
const RADIUS: i32 = 14;

/// A path. It displays as `a —in→ b ←born— c`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    /// The name of its first node.
    pub start: String,
    /// Its edges.
    pub links: Vec<Link>,
    /// Written beside it, and shown by its thickness.
    pub value: f32,
}

/// One edge of a [`Chain`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// Written on it.
    pub name: String,
    /// Whether it points along the path; `None` if it has no direction.
    pub is_forward: Option<bool>,
    /// The name of the next node.
    pub to: String,
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.start)?;
        self.links.iter().try_for_each(|Link { name, is_forward, to }| match is_forward {
            Some(true) => write!(f, " —{name}→ {to}"),
            Some(false) => write!(f, " ←{name}— {to}"),
            None => write!(f, " — {to}"),
        })
    }
}

pub fn height(chains: &[Chain]) -> u32 {
    ROW as u32 * chains.len().max(1) as u32
}

pub fn draw(chains: &[Chain], area: &Area) -> Drawn {
    let largest = chains.iter().fold(f32::MIN_POSITIVE, |most, it| most.max(it.value));
    for (chain, y) in chains.iter().zip((ROW / 2..).step_by(ROW as usize)) {
        let span = (COLUMNS[1] - COLUMNS[0]) / chain.links.len().max(1) as i32;
        let thickness = 2 + (8.0 * chain.value / largest).max(0.0) as u32;
        let text = |name: &str, room: i32, place| {
            Text::new(fitted(&one_line(name), room as u32), place, small_font(HPos::Center))
        };
        for (link, x) in chain.links.iter().zip((COLUMNS[0]..).step_by(span as usize)) {
            let ends = [x + RADIUS + 6, x + span - RADIUS - 6];
            let [from, tip] =
                if link.is_forward == Some(false) { [ends[1], ends[0]] } else { ends };
            let base = tip - if link.is_forward.is_some() { 30 * (tip - from).signum() } else { 0 };
            area.draw(&PathElement::new([(from, y), (base, y)], MUTED.stroke_width(thickness)))?;
            if link.is_forward.is_some() {
                area.draw(&Polygon::new(
                    [(tip, y), (base, y - 14), (base, y + 14)],
                    MUTED.filled(),
                ))?;
                area.draw(&text(&link.name, span - 30, (x + span / 2, y - 34)))?;
            }
        }
        let names = [&chain.start].into_iter().chain(chain.links.iter().map(|link| &link.to));
        for (at, name) in names.enumerate() {
            let (x, is_end) = (COLUMNS[0] + at as i32 * span, at % chain.links.len().max(1) == 0);
            area.draw(&Circle::new((x, y), RADIUS, color(usize::from(!is_end)).filled()))?;
            area.draw(&text(name, (span - 20).min(if is_end { 250 } else { span }), (x, y + 38)))?;
        }
        area.draw(&Text::new(
            format!("{:.2}", chain.value),
            (COLUMNS[2], y),
            small_font(HPos::Right),
        ))?;
    }
    Ok(())
}
