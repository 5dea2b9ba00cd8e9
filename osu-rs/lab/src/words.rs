//! Numbers and users' text as people read them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::{Duration, UNIX_EPOCH};

use osu_model::metric;
pub use osu_model::words::{at_size, count, size, some_of};

/// A row's size, which a barrier lacks.
pub fn row_size(bytes: Option<u64>) -> String {
    bytes.map_or_else(|| "no size".to_owned(), size)
}

/// Reads `25` or `25%`.
pub fn per_cent_below(limit: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let value = text.trim_end_matches('%').parse().ok();
        value
            .filter(|value| (0.0..limit).contains(value))
            .ok_or_else(|| format!("give a percentage from 0 to below {limit}"))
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

/// A count, or the median of some: a [`figure`] without zeros at its end.
pub fn number(value: f64) -> String {
    let text = figure(value);
    match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text,
    }
}

pub fn p_value(p: f64) -> String {
    if p < 0.001 {
        format!("{p:.1e}")
    } else {
        format!("{p:.3}")
    }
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
    let unit = metric::unit_of(metric);
    let name = metric.strip_suffix(unit.suffix()).unwrap_or(metric);
    (name.replace('_', " "), unit.symbol())
}

/// `latency (µs)`.
pub fn with_unit(name: String, metric: &str) -> String {
    match metric::unit_of(metric).symbol() {
        "" => name,
        unit => format!("{name} ({unit})"),
    }
}

/// A metric's quantity, with what its name leaves unsaid: `mean latency`.
pub fn measure(metric: &str) -> String {
    let name = match metric {
        metric::LATENCY => "mean latency",
        metric::BANDWIDTH => "mean bandwidth",
        metric::OVERALL => "mean overall time",
        metric::STEP => "mean step time",
        metric::MESSAGE_RATE => "messages",
        metric::MAX => "longest",
        metric::RANK_MIN => "fastest rank",
        metric::RANK_MAX => "slowest rank",
        metric::SLOWEST_MEAN => "mean of the last to finish",
        metric::SLOWEST_P50 => "p50 of the last to finish",
        metric::SLOWEST_P99 => "p99 of the last to finish",
        metric::PAGE_FAULTS_TIMED => "page faults in the timed loop",
        metric::PAGE_FAULTS_WARMUP => "page faults in the warm-up",
        metric::THROTTLED => "time throttled",
        metric::CORE_DISTANCE => "round trip between the cores",
        _ => return quantity(metric).0,
    };
    name.to_owned()
}

pub fn measure_with_unit(metric: &str) -> String {
    with_unit(measure(metric), metric)
}

/// Each title such as `bcast · MPI_CHAR · 2 ranks`, without the parts that all titles of its
/// benchmark share.
pub fn short_titles<'a>(titles: impl Iterator<Item = &'a str>) -> Vec<String> {
    let titles = Vec::from_iter(titles.map(|title| Vec::from_iter(title.split(" · "))));
    let mut shared = HashMap::new();
    for parts in &titles {
        let known = shared
            .entry(parts[0])
            .or_insert_with(|| parts[1..].to_vec());
        known.retain(|part| parts.contains(part));
    }
    let short = |parts: &Vec<&str>| {
        let telling = parts.iter().filter(|part| !shared[parts[0]].contains(part));
        Vec::from_iter(telling.copied()).join(" · ")
    };
    titles.iter().map(short).collect()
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
    fn figures_keep_four_digits() {
        assert_eq!(
            [0.16234, 20.27, 647.92, 23989.54].map(figure),
            ["0.1623", "20.27", "647.9", "23990"]
        );
    }
}
