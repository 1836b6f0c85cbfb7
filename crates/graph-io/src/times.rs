//! The times of facts: steps, or dates in their usual spellings.

use std::{fmt, str::FromStr};

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike, format};
use serde::{Deserialize, Serialize};

use crate::{DateOrder, table::number::without_zero_fraction, wording::quoted};

/// Spellings of a date that have one reading. `%B` takes a month's short name too.
const PLAIN_DATES: [&str; 13] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y年%m月%d日",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d-%B-%y",
    "%B %d, %Y",
    "%B %d %Y",
    "%A, %B %d, %Y",
    "%A, %d %B %Y",
];
const DAY_FIRST: [&str; 4] = ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"];
const MONTH_FIRST: [&str; 4] = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"];
/// These stand for the first day.
const MONTHS: [&str; 4] = ["%Y-%m", "%Y/%m", "%Y年%m月", "%B %Y"];
const CLOCKS: [&str; 4] = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
/// From 1973 on, a Unix time has nine digits or more; in milliseconds, twelve.
const UNIX_SECONDS: i64 = 100_000_000;
const DAY: i64 = 86_400;

/// A column of times.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Times {
    /// Plain numbers, or for dates the seconds since 1970 in UTC.
    pub values: Vec<i64>,
    /// Whether they are dates.
    pub is_dated: bool,
}

impl Times {
    /// Reads all `cells` in one way. An error comes with the position of a cell that causes it.
    pub(crate) fn parse(cells: &[&str], order: Option<DateOrder>) -> Result<Self, (usize, String)> {
        let whole = |cell: &&str| without_zero_fraction(cell).parse::<i64>().ok();
        if let Some(numbers) = cells.iter().map(whole).collect::<Option<Vec<i64>>>() {
            let dates: Option<Vec<i64>> =
                numbers.iter().map(|&number| dated_number(number)).collect();
            return Ok(Self { is_dated: dates.is_some(), values: dates.unwrap_or(numbers) });
        }
        let read = |order| {
            let each = cells.iter().enumerate().map(|(at, cell)| seconds(cell, order).ok_or(at));
            each.collect::<Result<Vec<i64>, usize>>()
        };
        let readings =
            [DateOrder::DayFirst, DateOrder::MonthFirst].map(|guess| read(order.unwrap_or(guess)));
        match readings {
            [Ok(first), Ok(second)] if first != second => {
                let at = (0..first.len()).find(|&at| first[at] != second[at]).unwrap_or(0);
                let advice = "pass --date-order day-first or month-first";
                Err((
                    at,
                    format!(
                        "the date {} may have its day or its month first; {advice}",
                        quoted(cells[at])
                    ),
                ))
            }
            [Ok(values), _] | [_, Ok(values)] => Ok(Self { values, is_dated: true }),
            [Err(first), Err(second)] => {
                let (at, advice) = (
                    first.max(second),
                    "write whole numbers throughout, or dates such as 2024-03-31",
                );
                Err((
                    at,
                    format!(
                        "the time {} cannot be read like the others; {advice}",
                        quoted(cells[at])
                    ),
                ))
            }
        }
    }
}

/// A Unix time in seconds or a finer unit, or a date such as 20240331.
fn dated_number(number: i64) -> Option<i64> {
    if number >= UNIX_SECONDS {
        return [1, 1_000, 1_000_000, 1_000_000_000]
            .into_iter()
            .map(|unit| number / unit)
            .find(|&it| it < 1_000 * UNIX_SECONDS);
    }
    let year = i32::try_from(number / 10_000).ok().filter(|year| (1_000..3_000).contains(year))?;
    let date = NaiveDate::from_ymd_opt(year, (number / 100 % 100) as u32, (number % 100) as u32)?;
    Some(date.and_time(NaiveTime::MIN).and_utc().timestamp())
}

fn seconds(cell: &str, order: DateOrder) -> Option<i64> {
    let either = if order == DateOrder::DayFirst { DAY_FIRST } else { MONTH_FIRST };
    let of_day = PLAIN_DATES
        .iter()
        .chain(&either)
        .filter_map(|format| NaiveDate::parse_and_remainder(cell, format).ok());
    let of_month = MONTHS.iter().filter_map(|format| {
        NaiveDate::parse_from_str(&format!("{cell}|1"), &format!("{format}|%d")).ok()
    });
    // `%Y` would take a year of two digits as it stands.
    let mut readings =
        of_day.chain(of_month.map(|date| (date, ""))).filter(|(date, _)| date.year() >= 1_000);
    readings.find_map(|(date, rest)| {
        Some(date.and_time(NaiveTime::MIN).and_utc().timestamp() + since_midnight(rest)?)
    })
}

/// Of what follows a date, in UTC if it has an offset.
fn since_midnight(text: &str) -> Option<i64> {
    if text.is_empty() {
        return Some(0);
    }
    let text = text.strip_prefix(['T', 't', ' ', ','])?.trim_start();
    let (time, zone) =
        CLOCKS.iter().find_map(|format| NaiveTime::parse_and_remainder(text, format).ok())?;
    let mut parsed = format::Parsed::new();
    if !["", "UTC", "GMT"].contains(&zone.trim()) {
        format::parse(&mut parsed, zone.trim(), format::StrftimeItems::new("%#z")).ok()?;
    }
    Some(i64::from(time.num_seconds_from_midnight()) - i64::from(parsed.offset().unwrap_or(0)))
}

/// How long one step of time is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the names say it")]
pub enum TimeStep {
    /// So many units of times that are plain numbers.
    Count(std::num::NonZeroU32),
    Minute,
    Hour,
    Day,
    /// From Monday.
    Week,
    Month,
    Quarter,
    Year,
}

impl TimeStep {
    const OF_DATES: [Self; 7] =
        [Self::Minute, Self::Hour, Self::Day, Self::Week, Self::Month, Self::Quarter, Self::Year];

    /// A day for dates, and 1 for numbers.
    pub fn default_for(times: &Times) -> Self {
        if times.is_dated { Self::Day } else { Self::Count(std::num::NonZeroU32::MIN) }
    }

    /// The step that each time falls in, unless they are of the other kind.
    pub fn steps(self, times: &Times) -> Result<Vec<i64>, String> {
        match (self, times.is_dated) {
            (Self::Count(_), true) => Err("has dates, but a step of time is a number here; give numbers, or train with --time-step day".into()),
            (Self::Count(_), false) | (_, true) => Ok(times.values.iter().map(|&time| self.step(time)).collect()),
            (_, false) => Err(format!("has plain numbers as times, but a step is a {self} here; give dates, or train with --time-step 1")),
        }
    }

    /// The step of one time, as a user writes it.
    pub fn read(self, text: &str, order: Option<DateOrder>) -> Result<i64, String> {
        Ok(self.steps(&Times::parse(&[text.trim()], order).map_err(|(_, problem)| problem)?)?[0])
    }

    /// A step's length and where step 0 starts, in units of the times; or its length in months.
    fn length(self) -> Result<(i64, i64), i64> {
        match self {
            Self::Count(count) => Ok((count.get().into(), 0)),
            Self::Minute => Ok((60, 0)),
            Self::Hour => Ok((3_600, 0)),
            Self::Day => Ok((DAY, 0)),
            Self::Week => Ok((7 * DAY, 4 * DAY)),
            Self::Month => Err(1),
            Self::Quarter => Err(3),
            Self::Year => Err(12),
        }
    }

    fn step(self, time: i64) -> i64 {
        match self.length() {
            Ok((length, start)) => (time - start).div_euclid(length),
            Err(months) => (i64::from(moment(time).year()) * 12 + i64::from(moment(time).month0()))
                .div_euclid(months),
        }
    }

    /// When `step` starts.
    pub fn label(self, step: i64) -> String {
        match self.length().map(|(length, start)| step.saturating_mul(length).saturating_add(start))
        {
            Ok(start) if matches!(self, Self::Count(_)) => start.to_string(),
            Ok(start) if matches!(self, Self::Minute | Self::Hour) => {
                moment(start).format("%Y-%m-%d %H:%M").to_string()
            }
            Ok(start) => moment(start).date().to_string(),
            Err(months) => {
                let first = step.saturating_mul(months);
                format!("{}-{:02}", first.div_euclid(12), first.rem_euclid(12) + 1)
            }
        }
    }
}

fn moment(seconds: i64) -> NaiveDateTime {
    DateTime::from_timestamp(seconds, 0).unwrap_or_default().naive_utc()
}

impl fmt::Display for TimeStep {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Self::Count(count) = self { count.fmt(f) } else { self.serialize(f) }
    }
}

impl FromStr for TimeStep {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = Self::OF_DATES
            .into_iter()
            .find(|it| it.to_string() == text.to_lowercase().trim_end_matches('s'));
        let advice = "write minute, hour, day, week, month, quarter or year, or a whole number for times that are numbers";
        named.or(text.parse().ok().map(Self::Count)).ok_or(advice)
    }
}
