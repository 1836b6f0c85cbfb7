//! Confusion matrices.

use plotters::{prelude::*, style::text_anchor::HPos};
use serde::{Deserialize, Serialize};

use super::canvas::{Area, Drawn, WIDTH, color, fitted, small_font, text_width};
use crate::report::one_line;

const ROW: i32 = 64;
const HEADER: i32 = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confusion {
    /// The first of them name the rows too.
    columns: Vec<String>,
    counts: Vec<Vec<usize>>,
}

impl Confusion {
    pub fn new(columns: Vec<String>, counts: Vec<Vec<usize>>) -> Self {
        Self { columns: columns.iter().map(one_line).collect(), counts }
    }

    pub fn height(&self) -> u32 {
        (HEADER + ROW * self.counts.len() as i32 + 10) as u32
    }

    pub fn draw(&self, area: &Area) -> Drawn {
        let names: Vec<String> = self.columns.iter().map(|name| fitted(name, WIDTH / 4)).collect();
        let left = names.iter().map(|name| text_width(name)).max().unwrap_or(0).max(60) as i32 + 20;
        let width = ((WIDTH as i32 - left) / names.len().max(1) as i32).min(240);
        let middle = |column: usize| left + width * column as i32 + width / 2;
        let centred = small_font(HPos::Center);
        area.draw(&Text::new("predicted", (left + width * names.len() as i32 / 2, 24), &centred))?;
        area.draw(&Text::new("true", (left - 16, HEADER - 28), small_font(HPos::Right)))?;
        for (column, name) in self.columns.iter().enumerate() {
            area.draw(&Text::new(
                fitted(name, width as u32),
                (middle(column), HEADER - 28),
                &centred,
            ))?;
        }
        for ((row, counts), name) in (0..).zip(&self.counts).zip(names) {
            let (top, total) = (HEADER + ROW * row, counts.iter().sum::<usize>().max(1));
            area.draw(&Text::new(name, (left - 16, top + ROW / 2), small_font(HPos::Right)))?;
            for (column, &count) in counts.iter().enumerate() {
                let (x, share) = (middle(column), count as f64 / total as f64);
                let corners = [(x - width / 2 + 2, top + 2), (x + width / 2 - 2, top + ROW - 2)];
                let shade =
                    color(usize::from(column != row as usize)).mix(0.04 + 0.56 * share.sqrt());
                area.draw(&Rectangle::new(corners, shade.filled()))?;
                area.draw(&Text::new(count.to_string(), (x, top + ROW / 2), &centred))?;
            }
        }
        Ok(())
    }
}
