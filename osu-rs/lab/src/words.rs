//! Numbers and users' text as people read them.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::time::{Duration, UNIX_EPOCH};

const SIZE_UNITS: [(char, u32); 3] = [('G', 30), ('M', 20), ('K', 10)];

/// `4 B`, `64 KiB`; a size that is no whole multiple stays in bytes.
pub fn size(bytes: u64) -> String {
    SIZE_UNITS
        .iter()
        .find(|(_, shift)| bytes > 0 && bytes.is_multiple_of(1 << shift))
        .map_or_else(
            || format!("{bytes} B"),
            |(unit, shift)| format!("{} {unit}iB", bytes >> shift),
        )
}

/// A row's size, which a barrier lacks.
pub fn row_size(bytes: Option<u64>) -> String {
    bytes.map_or_else(|| "no size".to_owned(), size)
}

/// Reads `4096`, `4K` or `1m`.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let upper = text.to_ascii_uppercase();
    let (digits, shift) = SIZE_UNITS
        .iter()
        .find_map(|&(unit, shift)| Some((upper.strip_suffix(unit)?, shift)))
        .unwrap_or((&upper, 0));
    let bytes = digits
        .parse::<u64>()
        .ok()
        .and_then(|count| count.checked_mul(1 << shift));
    bytes.ok_or_else(|| format!("`{text}` is not a size, such as 8, 64K or 1M"))
}

/// Reads `8`, `1K:1M` or `64K:`.
pub fn size_range(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (low, high) = text.split_once(':').unwrap_or((text, text));
    let bound = |text: &str, open| {
        if text.is_empty() {
            Ok(open)
        } else {
            parse_size(text)
        }
    };
    let range = bound(low, 0)?..=bound(high, u64::MAX)?;
    if range.is_empty() {
        Err("MIN is above MAX".to_owned())
    } else {
        Ok(range)
    }
}

/// Four significant digits, and every digit before the point.
pub fn figure(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.to_string().replace("inf", "∞");
    }
    let decimals = (3.0 - value.abs().log10().floor()).clamp(0.0, 9.0) as usize;
    format!("{value:.decimals$}")
}

pub fn p_value(p: f64) -> String {
    if p < 0.001 {
        format!("{p:.1e}")
    } else {
        format!("{p:.3}")
    }
}

/// `1 launch`, `2 launches`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 0..100 => format!("{seconds} s"),
        seconds @ 100..6000 => format!("{} min", (seconds + 30) / 60),
        seconds => format!("{:.1} h", seconds as f64 / 3600.0),
    }
}

/// Seconds since 1970 as `2026-01-31T02:00:00Z`.
pub fn moment(unix_time: f64) -> String {
    const LAST_SECOND_OF_9999: u64 = 253_402_300_799;
    let since = Duration::from_secs((unix_time as u64).min(LAST_SECOND_OF_9999));
    humantime::format_rfc3339_seconds(UNIX_EPOCH + since).to_string()
}

/// `0.3120 µs`.
pub fn amount(value: f64, metric: &str) -> String {
    format!("{} {}", figure(value), quantity(metric).1)
        .trim_end()
        .to_owned()
}

/// A metric's quantity and unit: `("latency", "µs")`.
pub fn quantity(metric: &str) -> (String, &'static str) {
    let units = [
        ("_us", "µs"),
        ("_mb_s", "MB/s"),
        ("_pct", "%"),
        ("_bytes", "B"),
        ("_s", "per s"),
    ];
    let (name, unit) = units
        .iter()
        .find_map(|&(suffix, unit)| Some((metric.strip_suffix(suffix)?, unit)))
        .unwrap_or((metric, ""));
    (name.replace('_', " "), unit)
}

/// `latency (µs)`.
pub fn quantity_with_unit(metric: &str) -> String {
    match quantity(metric) {
        (name, "") => name,
        (name, unit) => format!("{name} ({unit})"),
    }
}

/// The first few items, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = String>, shown: usize) -> String {
    let mut items = items.into_iter();
    let head = items.by_ref().take(shown).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => head,
        more => format!("{head} and {more} more"),
    }
}

/// Replaces control characters, which would steer a terminal or break an SVG file.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(char::is_control) {
        text.replace(char::is_control, "\u{fffd}").into()
    } else {
        text.into()
    }
}

/// Also replaces what XML allows in no form.
pub fn for_xml(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

pub fn shorten(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Text as a part of a file's or a metric's name.
pub fn slug(text: &str, separator: &str) -> String {
    let words = text
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    words
        .collect::<Vec<_>>()
        .join(separator)
        .to_ascii_lowercase()
}

pub fn warn(message: &str) {
    eprintln!("warning: {}", printable(message));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_and_print() {
        assert_eq!(
            ["0", "1536", "64k", "4M"].map(|text| size(parse_size(text).unwrap())),
            ["0 B", "1536 B", "64 KiB", "4 MiB"]
        );
        for text in ["", "K", "-1", "1.5M", "99999999999999G"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn figures_keep_four_digits() {
        assert_eq!(
            [0.16234, 20.27, 647.92, 23989.54].map(figure),
            ["0.1623", "20.27", "647.9", "23990"]
        );
    }
}
