//! What all plots share: size, colours, type and the frame.

use plotters::{
    coord::Shift,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use super::axis::Scale;

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Scale, Scale>>;
pub type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

// Twice the size on a page, because plotters rounds every point to a whole pixel.
pub const WIDTH: u32 = 1440;
pub const HEIGHT: u32 = 800;
/// The room for an axis's ticks and title.
pub const GUTTER: u32 = 130;
/// The width of a narrow character, on the generous side.
const CHARACTER: u32 = 15;

pub const INK: RGBColor = RGBColor(31, 41, 51);
pub const MUTED: RGBColor = RGBColor(123, 135, 148);
const GRID: RGBColor = RGBColor(229, 232, 236);

/// Okabe and Ito's colours, which colour-blind readers can tell apart, less the faint yellow.
pub fn color(index: usize) -> RGBColor {
    const COLORS: [u32; 7] = [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0];
    let [_, red, green, blue] = COLORS[index % COLORS.len()].to_be_bytes();
    RGBColor(red, green, blue)
}

pub fn svg(height: u32, draw: impl FnOnce(&Area) -> Drawn) -> String {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    area.fill(&WHITE).and_then(|()| draw(&area)).expect("drawing to a string cannot fail");
    drop(area);
    svg
}

/// A chart with its grid and labelled axes; `left` is the room for the vertical one.
pub fn frame<'a, 'b>(area: &'a Area<'b>, x: Scale, y: Scale, left: u32) -> Drawn<Chart<'a, 'b>> {
    let mut chart = ChartBuilder::on(area)
        .margin_top(20)
        .margin_right(50)
        .x_label_area_size(if x.title().is_empty() { GUTTER / 2 } else { GUTTER * 3 / 4 })
        .y_label_area_size(left)
        .build_cartesian_2d(x.clone(), y.clone())?;
    let mut mesh = chart.configure_mesh();
    if x.is_named() {
        mesh.disable_x_mesh();
    }
    if y.is_named() {
        mesh.disable_y_mesh();
    }
    mesh.max_light_lines(0)
        .bold_line_style(GRID.stroke_width(2))
        .axis_style(MUTED.stroke_width(2))
        .set_all_tick_mark_size(8)
        .label_style(font())
        .x_desc(x.title())
        .y_desc(y.title())
        .draw()?;
    Ok(chart)
}

/// Draws the name of each colour in rows at the top, where they hide no data. Returns the rest.
pub fn legend<'a, 'b>(area: &Area<'a>, names: impl Iterator<Item = &'b String>) -> Drawn<Area<'a>> {
    const ROW: u32 = 44;
    const SWATCH: i32 = 36;
    let (mut left, mut bottom) = (GUTTER, ROW);
    for (index, name) in names.enumerate() {
        let name = fitted(name, WIDTH / 2);
        let width = text_width(&name) + 2 * SWATCH as u32;
        if left + width > WIDTH {
            (left, bottom) = (GUTTER, bottom + ROW);
        }
        let entry = EmptyElement::at((left as i32, (bottom - ROW / 2) as i32))
            + PathElement::new([(0, 0), (SWATCH, 0)], color(index).stroke_width(8))
            + Text::new(name, (SWATCH + 10, 0), label_font());
        area.draw(&entry)?;
        left += width;
    }
    Ok(area.margin(bottom, 0, 0, 0))
}

/// Smaller type, placed by its side or centre.
pub fn small_font(place: HPos) -> TextStyle<'static> {
    ("system-ui, sans-serif", 28).into_font().color(&INK).pos(Pos::new(place, VPos::Center))
}

fn font() -> TextStyle<'static> {
    ("system-ui, sans-serif", 32).into_font().color(&INK)
}

/// Type for a label that starts at its point.
pub fn label_font() -> TextStyle<'static> {
    font().pos(Pos::new(HPos::Left, VPos::Center))
}

/// An estimate, since the font is the viewer's.
pub fn text_width(text: &str) -> u32 {
    text.width() as u32 * CHARACTER
}

/// `text`, cut with an ellipsis if it is wider than `room`.
pub fn fitted(text: &str, room: u32) -> String {
    if text_width(text) <= room {
        return text.to_owned();
    }
    format!("{}…", text.unicode_truncate((room / CHARACTER).saturating_sub(1) as usize).0)
}
