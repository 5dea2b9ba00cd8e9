//! Strict parsers for the sizes and times that users type. C's `atoi` would read `1M` and `1e6` as 1.

use std::ops::RangeInclusive;
use std::time::Duration;

/// Each unit's letter and its power of two, from the largest down.
pub(crate) const SIZE_UNITS: [(char, u32); 3] = [('G', 30), ('M', 20), ('K', 10)];

/// A whole number, also as `1e6` or `2.5e3`.
pub fn whole_number(text: &str) -> Option<u64> {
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

/// Bytes, with K, M or G in either case for powers of 1024.
pub fn size(text: &str) -> Result<u64, String> {
    size_within(text, u64::MAX)
}

/// A [`size`] of something that is to be allocated.
pub fn buffer_size(text: &str) -> Result<usize, String> {
    /// Far beyond any memory, yet small enough that sums of sizes cannot overflow.
    const LARGEST: u64 = 1 << 42;
    size_within(text, LARGEST.min(usize::MAX as u64)).map(|bytes| bytes as usize)
}

fn size_within(text: &str, largest: u64) -> Result<u64, String> {
    let upper = text.strip_prefix('+').unwrap_or(text).to_ascii_uppercase();
    let (digits, shift) = SIZE_UNITS
        .iter()
        .find_map(|&(letter, shift)| Some((upper.strip_suffix(letter)?, shift)))
        .unwrap_or((&upper, 0));
    let number = whole_number(digits).ok_or_else(|| {
        format!(
            "'{text}' is not a size: expected a whole number of bytes, or of K, M or G, such as 64K"
        )
    })?;
    let bytes = number.checked_mul(1 << shift);
    bytes
        .filter(|bytes| *bytes <= largest)
        .ok_or_else(|| format!("'{text}' is above the limit of {}G", largest >> 30))
}

/// The least and the greatest size to measure, as `-m` takes them: `1K:1M`, `64K:` or `:8K`.
/// As in OMB, `8K` alone means up to 8K. An end that is left out is `None`.
pub fn sizes_to_measure(text: &str) -> Result<[Option<usize>; 2], String> {
    let (min, max) = text.split_once(':').unwrap_or(("", text));
    if max.contains(':') || min.is_empty() && max.is_empty() {
        return Err("expected MAX, MIN: or MIN:MAX".into());
    }
    ends(min, max, buffer_size)
}

/// The sizes to pick from results: `1K:1M`, `64K:` or `:8K`. Here `8K` alone means exactly 8K.
pub fn sizes_to_select(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (min, max) = text.split_once(':').unwrap_or((text, text));
    let [min, max] = ends(min, max, size)?;
    Ok(min.unwrap_or(0)..=max.unwrap_or(u64::MAX))
}

fn ends<T: Ord>(
    min: &str,
    max: &str,
    size: fn(&str) -> Result<T, String>,
) -> Result<[Option<T>; 2], String> {
    let end = |text: &str| (!text.is_empty()).then(|| size(text)).transpose();
    match [end(min)?, end(max)?] {
        [Some(min), Some(max)] if min > max => Err("the minimum is above the maximum".into()),
        ends => Ok(ends),
    }
}

/// Seconds, or a number with one of the units `ms`, `s`, `m`, `h` and `d`.
pub fn duration(text: &str) -> Result<Duration, String> {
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
    fn sizes_take_a_unit_or_an_exponent() {
        let sizes = ["0", "+8", "64k", "4M", "2.5e3", "8192G"].map(|text| size(text).unwrap());
        assert_eq!(sizes, [0, 8, 64 << 10, 4 << 20, 2500, 1 << 43]);
        for bad in ["", "K", "8x", "-1", "1.5M", "1.000", "99999999999G"] {
            assert!(size(bad).is_err(), "{bad}");
        }
        assert!(
            buffer_size("8192G")
                .unwrap_err()
                .contains("above the limit")
        );
    }

    #[test]
    fn a_lone_size_is_a_maximum_to_measure_but_the_only_one_to_select() {
        assert_eq!(sizes_to_measure("8K"), Ok([None, Some(8192)]));
        assert_eq!(sizes_to_select("8K"), Ok(8192..=8192));
        assert_eq!(sizes_to_measure("0:1e3"), Ok([Some(0), Some(1000)]));
        assert_eq!(sizes_to_measure("1k:"), Ok([Some(1024), None]));
        assert_eq!(sizes_to_select("1k:"), Ok(1024..=u64::MAX));
        for bad in ["abc", "-5:8", "1024:8", "1:2:3"] {
            assert!(sizes_to_measure(bad).is_err(), "{bad}");
            assert!(sizes_to_select(bad).is_err(), "{bad}");
        }
        assert!(sizes_to_measure(":").is_err());
    }

    #[test]
    fn times_take_a_unit() {
        let times = ["2", "250ms", "1.5s", "30m", "8h", "1d"]
            .map(|text| duration(text).unwrap().as_secs_f64());
        assert_eq!(times, [2.0, 0.25, 1.5, 1800.0, 28800.0, 86400.0]);
        for bad in ["", "m", "0", "-1s", "1h30m", "5 min", "inf", "nan"] {
            assert!(duration(bad).is_err(), "{bad}");
        }
    }
}
