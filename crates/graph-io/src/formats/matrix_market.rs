//! MatrixMarket matrices, as coordinates or as dense arrays.

use super::arrays::Sparse;
use crate::{error::Result, source::Source, text::Text, wording::quoted};

pub(crate) const SIGNATURE: &str = "%%MatrixMarket";

pub(crate) fn read(source: Source) -> Result<Sparse> {
    let mut text = Text::new(source)?;
    let place = text.place.clone();
    let damaged = |line, cause: &str| place.at(line).damaged("MatrixMarket", cause);

    let banner = text.next_line()?.map_or(String::new(), |(_, line)| line.to_lowercase());
    let (is_dense, has_values, is_symmetric) = match banner.split_whitespace().collect::<Vec<_>>()[..]
    {
        [
            _,
            "matrix",
            layout @ ("coordinate" | "array"),
            field @ ("real" | "double" | "integer" | "pattern"),
            symmetry @ ("general" | "symmetric"),
        ] => (layout == "array", field != "pattern", symmetry == "symmetric"),
        _ => {
            return Err(damaged(
                1,
                "the first line must declare a real, general or symmetric matrix",
            ));
        }
    };
    let mut next_numbers = |numbers: &mut Vec<f64>| loop {
        let Some((line, content)) = text.next_line()? else { return Ok(None) };
        if !content.starts_with('%') {
            numbers.clear();
            for word in content.split_whitespace() {
                numbers
                    .push(word.parse().map_err(|_| {
                        damaged(line, &format!("{} is not a number", quoted(word)))
                    })?);
            }
            return Ok(Some(line));
        }
    };

    let mut numbers = Vec::new();
    let line = next_numbers(&mut numbers)?.unwrap_or(1);
    let sizes: Option<Vec<usize>> =
        numbers.iter().map(|&size| whole(size).map(|it| it as usize)).collect();
    let (rows, columns, declared) = match (sizes.as_deref(), is_dense) {
        (Some(&[rows, columns, ..]), _) if is_symmetric && rows != columns => {
            return Err(damaged(line, "a symmetric matrix must be square"));
        }
        (Some(&[rows, columns, count]), false) => (rows, columns, count),
        (Some(&[rows, columns]), true) if is_symmetric => (rows, columns, rows * (rows + 1) / 2),
        (Some(&[rows, columns]), true) => (rows, columns, rows * columns),
        _ => return Err(damaged(line, "no line of sizes")),
    };

    // A dense matrix is listed column by column, a symmetric one from the diagonal down.
    let mut cells = (0..columns as u32)
        .flat_map(|j| (if is_symmetric { j } else { 0 }..rows as u32).map(move |i| (i, j)));
    let (mut entries, mut count) = (Vec::new(), 0);
    while let Some(line) = next_numbers(&mut numbers)? {
        let position = |i, j| Some((whole(i)?.checked_sub(1)?, whole(j)?.checked_sub(1)?));
        let entry = match numbers[..] {
            _ if count == declared => {
                return Err(damaged(line, &format!("more than the {declared} entries declared")));
            }
            [value] if is_dense => cells.next().zip(Some(value)),
            [i, j] if !is_dense && !has_values => position(i, j).zip(Some(1.0)),
            [i, j, value] if !is_dense && has_values => position(i, j).zip(Some(value)),
            _ => None,
        };
        let entry = entry.filter(|&((i, j), _)| (i as usize) < rows && (j as usize) < columns);
        let ((i, j), value) =
            entry.ok_or_else(|| damaged(line, "this is no entry of the declared matrix"))?;
        count += 1;
        if value != 0.0 {
            entries.push((i, j, value as f32));
            entries.extend((is_symmetric && i != j).then_some((j, i, value as f32)));
        }
    }
    if count < declared {
        return Err(
            place.damaged("MatrixMarket", format!("it ends after {count} of {declared} entries"))
        );
    }
    Sparse::new(&place, [rows, columns], entries)
}

fn whole(value: f64) -> Option<u32> {
    Some(value as u32).filter(|&whole| f64::from(whole) == value)
}
