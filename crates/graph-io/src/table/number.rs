//! Numbers as people and spreadsheets spell them.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::Decimal;

/// How one table spells its numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spelling {
    /// The decimal mark, if it was given or some number shows it.
    pub decimal: Option<Decimal>,
    /// Semicolons between cells come from places where `1.234` is over a thousand.
    pub doubts_points: bool,
}

/// Why a cell has no one value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unreadable {
    NotANumber,
    /// As `1,234` is, where nothing shows the decimal mark.
    Ambiguous,
}

impl Spelling {
    #[inline]
    pub fn parse(self, cell: &str) -> Result<f64, Unreadable> {
        let trusts_points = self.decimal.map_or(!self.doubts_points, |it| it == Decimal::Point);
        if let Ok(value) = cell.parse()
            && (trusts_points || !cell.contains('.'))
        {
            return Ok(value);
        }
        match (readings(cell), self.decimal) {
            ([None, None], _) => Err(Unreadable::NotANumber),
            ([Some(value), None] | [None, Some(value)], _)
            | ([Some(value), _], Some(Decimal::Point))
            | ([_, Some(value)], Some(Decimal::Comma)) => Ok(value),
            ([Some(point), Some(comma)], None) if point == comma => Ok(point),
            _ => Err(Unreadable::Ambiguous),
        }
    }
}

/// Whether `cell` is a number in any spelling. The words `nan` and `inf` are not.
pub(crate) fn is_one(cell: &str) -> bool {
    cell.contains(char::is_numeric) && (cell.parse::<f64>().is_ok() || readings(cell) != [None; 2])
}

/// The decimal mark that `cell` must have, if it reads only one way.
pub(super) fn mark_shown_by(cell: &str) -> Option<Decimal> {
    match cell.contains(['.', ',']).then(|| readings(cell))? {
        [Some(_), None] => Some(Decimal::Point),
        [None, Some(_)] => Some(Decimal::Comma),
        _ => None,
    }
}

/// `4` for `4.0` or NumPy's `4.000e+00`: a whole number that has been through floating point.
pub(crate) fn without_zero_fraction(cell: &str) -> Cow<'_, str> {
    let Some((whole, fraction)) = cell.split_once(['.', ',']) else { return cell.into() };
    if fraction.contains(['e', 'E']) {
        let value = cell.parse::<f64>().ok().filter(|it| it.fract() == 0.0 && it.abs() < 1e9);
        return value.map_or(cell.into(), |value| value.to_string().into());
    }
    // `1.000` may be a thousand.
    let is_zero = fraction.len() != 3 && fraction.bytes().all(|digit| digit == b'0');
    if is_zero && whole.parse::<i64>().is_ok() { whole } else { cell }.into()
}

/// Whether there are several cells, and they are integers that go up by one.
pub(crate) fn counts_up<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let numbers: Option<Vec<u64>> = cells.map(|cell| cell.parse().ok()).collect();
    numbers.is_some_and(|it| it.len() > 1 && it.is_sorted_by(|a, b| b.checked_sub(*a) == Some(1)))
}

/// Sorts words by their letters, and then integers by their values.
pub(crate) fn sorted<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut texts = Vec::from_iter(texts);
    texts.sort_by_cached_key(|&text| (text.parse::<i64>().ok(), text));
    texts
}

/// The value of `cell` with a decimal point, and with a decimal comma.
fn readings(cell: &str) -> [Option<f64>; 2] {
    // Compatibility forms turn full-width digits and no-break spaces into plain ones.
    let plain = cell.nfkc().map(|c| if matches!(c, '−' | '–') { '-' } else { c });
    let plain: String = plain.filter(|c| !matches!(c, '$' | '€' | '£' | '¥')).collect();
    let (plain, unit) = plain.strip_suffix('%').map_or((&*plain, 1.0), |share| (share, 0.01));
    let plain = plain.trim();
    let negative = (plain.strip_prefix('-').or_else(|| plain.strip_suffix('-')))
        .or_else(|| plain.strip_prefix('(')?.strip_suffix(')'));
    let (digits, factor) = match negative {
        Some(digits) => (digits, -unit),
        None => (plain.trim_start_matches('+'), unit),
    };
    [('.', ','), (',', '.')].map(|marks| Some(factor * unsigned(digits, marks)?))
}

fn unsigned(text: &str, (decimal, thousands): (char, char)) -> Option<f64> {
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let groups: Vec<&str> = whole.split([thousands, ' ', '\'', '’']).collect();
    let is_grouped = matches!(groups[0].as_bytes(), [b'1'..=b'9', ..] if groups[0].len() <= 3)
        && groups[1..].iter().all(|group| group.len() == 3);
    if (groups.len() > 1 && !is_grouped) || text.starts_with(['-', '+']) {
        return None;
    }
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{}{point}{fraction}", groups.concat()).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNKNOWN: Spelling = Spelling { decimal: None, doubts_points: false };

    #[test]
    fn every_usual_spelling_has_its_value() {
        for cell in ["-1234.5", "-1,234.5", "−1.234,5", "(1\u{a0}234,5)", "1'234.5-", "-$1,234.50"]
        {
            assert_eq!(UNKNOWN.parse(cell), Ok(-1234.5), "{cell}");
        }
        for cell in ["0,5", "5e-1", "5,0E-01", "50%", "０.５", ".5", "0,500"] {
            assert_eq!(UNKNOWN.parse(cell), Ok(0.5), "{cell}");
        }
    }

    #[test]
    fn three_digits_after_a_mark_need_evidence() {
        assert_eq!(UNKNOWN.parse("1,234"), Err(Unreadable::Ambiguous));
        assert_eq!(UNKNOWN.parse("1.234"), Ok(1.234));
        let semicolons = Spelling { doubts_points: true, ..UNKNOWN };
        assert_eq!(semicolons.parse("1.234"), Err(Unreadable::Ambiguous));
        assert_eq!(
            Spelling { decimal: Some(Decimal::Comma), ..UNKNOWN }.parse("1.234"),
            Ok(1234.0)
        );
    }

    #[test]
    fn lists_dates_and_words_are_not_numbers() {
        for cell in ["1,2,3", "2024-01-05", "1.2.2024", "12 kg", "-", "--1", "nan", ""] {
            assert!(!is_one(cell), "{cell}");
        }
    }
}
