//! Strict parsers for the values of flags. C's `atoi` would read `1M` and `1e6` as 1.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::data::{Datatype, Init};
use crate::engine::Percent;

/// The argument of `-m`. An end left out keeps the benchmark's default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SizeRange {
    pub min: Option<usize>,
    pub max: Option<usize>,
}

/// A whole number, also as `1e6` or `2.5e3`.
fn whole_number(text: &str) -> Option<u64> {
    if !text.starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
    text.parse().ok().or_else(|| {
        // Without an exponent, `1.000` could as well mean a thousand.
        let value = text
            .parse::<f64>()
            .ok()
            .filter(|_| text.contains(['e', 'E']))?;
        (value.fract() == 0.0 && value < 2f64.powi(53)).then_some(value as u64)
    })
}

pub fn count(allowed: RangeInclusive<u32>) -> impl Fn(&str) -> Result<u32, String> + Clone {
    move |text| {
        whole_number(text)
            .and_then(|number| u32::try_from(number).ok())
            .filter(|number| allowed.contains(number))
            .ok_or_else(|| {
                format!(
                    "expected a whole number from {} to {}",
                    allowed.start(),
                    allowed.end()
                )
            })
    }
}

/// Bytes, with K, M or G for powers of 1024.
pub fn size(text: &str) -> Result<usize, String> {
    /// Far beyond any memory, yet small enough that sums of sizes cannot overflow.
    const LARGEST: u64 = 1 << 42;
    let units = [
        (['k', 'K'], 1 << 10),
        (['m', 'M'], 1 << 20),
        (['g', 'G'], 1 << 30),
    ];
    let (digits, unit) = units
        .iter()
        .find_map(|&(letters, unit)| Some((text.strip_suffix(letters)?, unit)))
        .unwrap_or((text, 1));
    let number = whole_number(digits).ok_or_else(|| {
        format!("'{text}' is not a size: expected a whole number of bytes, or of K, M or G")
    })?;
    let bytes = number
        .checked_mul(unit)
        .filter(|bytes| *bytes <= LARGEST)
        .and_then(|b| b.try_into().ok());
    bytes.ok_or_else(|| format!("'{text}' is above the limit of {}G", LARGEST >> 30))
}

pub fn size_range(text: &str) -> Result<SizeRange, String> {
    let (min, max) = text.split_once(':').unwrap_or(("", text));
    if max.contains(':') || min.is_empty() && max.is_empty() {
        return Err("expected MAX, MIN: or MIN:MAX".into());
    }
    let end = |text: &str| (!text.is_empty()).then(|| size(text)).transpose();
    match (end(min)?, end(max)?) {
        (Some(min), Some(max)) if min > max => Err("the minimum is above the maximum".into()),
        (min, max) => Ok(SizeRange { min, max }),
    }
}

/// One entry of `-T`, which `all` makes several types.
#[derive(Debug, Clone)]
pub struct Datatypes(pub Vec<Datatype>);

pub fn datatypes(text: &str) -> Result<Datatypes, String> {
    if text.eq_ignore_ascii_case("all") {
        return Ok(Datatypes(vec![
            Datatype::Char,
            Datatype::Int,
            Datatype::Float,
        ]));
    }
    let named = Datatype::ALL
        .into_iter()
        .find(|datatype| datatype.name().eq_ignore_ascii_case(text));
    let named = named.ok_or("expected mpi_char, mpi_int, mpi_float, mpi_double or all")?;
    Ok(Datatypes(vec![named]))
}

pub fn init(text: &str) -> Result<Init, String> {
    let named = Init::CHOICES
        .into_iter()
        .find(|init| init.name().eq_ignore_ascii_case(text));
    named.ok_or_else(|| "expected untouched, zero, ones, pattern or random".into())
}

pub fn percentile(text: &str) -> Result<Percent, String> {
    let percent = text.parse().ok().and_then(Percent::new);
    percent.ok_or_else(|| "expected a percentile from 0 to 100, with at most six decimals".into())
}

pub fn precision(text: &str) -> Result<f64, String> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent
        .filter(|percent| *percent > 0.0 && *percent <= 100.0)
        .ok_or_else(|| "expected a percentage above 0, at most 100".into())
}

pub fn factor(text: &str) -> Result<f64, String> {
    let factor = text
        .parse()
        .ok()
        .filter(|factor| *factor > 1.0 && *factor <= 1e9);
    factor.ok_or_else(|| "expected a number above 1".into())
}

/// Seconds, or a number with a unit.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let units = [
        ("ms", 1e-3),
        ("s", 1.0),
        ("m", 60.0),
        ("h", 3600.0),
        ("d", 86400.0),
    ];
    let (number, unit) = units
        .iter()
        .find_map(|&(name, unit)| Some((text.strip_suffix(name)?, unit)))
        .unwrap_or((text, 1.0));
    let seconds = number.parse().ok().map(|number: f64| number * unit);
    seconds
        .filter(|seconds| (1e-6..=1e9).contains(seconds))
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "expected a positive number of seconds, or of ms, m, h or d".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_ranges_mean_what_they_say() {
        let ends = |text| size_range(text).map(|range| (range.min, range.max));
        assert_eq!(ends("1K:4m"), Ok((Some(1024), Some(4 << 20))));
        assert_eq!(ends("8"), Ok((None, Some(8))));
        assert_eq!(ends(":8"), Ok((None, Some(8))));
        assert_eq!(ends("2G:"), Ok((Some(2 << 30), None)));
        assert_eq!(ends("0:1e3"), Ok((Some(0), Some(1000))));
        for bad in [
            "",
            ":",
            "abc",
            "8x",
            "-5:8",
            "1024:8",
            "1:2:3",
            "1.5K",
            "K",
            "99999999999G",
        ] {
            assert!(ends(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn times_take_a_unit() {
        let times = ["2", "250ms", "1.5s", "30m", "8h", "1d"]
            .map(|text| seconds(text).unwrap().as_secs_f64());
        assert_eq!(times, [2.0, 0.25, 1.5, 1800.0, 28800.0, 86400.0]);
        for bad in ["", "m", "0", "-1s", "1h30m", "5 min", "inf", "nan"] {
            assert!(seconds(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn counts_are_never_cut_short() {
        let parse = count(1..=u32::MAX);
        assert_eq!(parse("1e6"), Ok(1_000_000));
        assert_eq!(parse("2.5e3"), Ok(2500));
        for bad in [
            "0",
            "-1",
            "4294967297",
            "1.5",
            "1.000",
            "1,000",
            "10x",
            "1e-1",
            "inf",
            "",
        ] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }
}
