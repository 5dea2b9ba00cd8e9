//! Figures and lists as a warning prints them.

use crate::cpu_list;

/// `8 B`, `64 KiB`, `1.5 MiB`.
pub fn bytes(count: u64) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    match units.iter().find(|(unit, _)| count >= *unit) {
        Some((unit, name)) => format!("{} {name}", figure(count as f64 / *unit as f64)),
        None => format!("{count} B"),
    }
}

/// At most two decimals.
pub fn figure(value: f64) -> String {
    ((value * 100.0).round() / 100.0).to_string()
}

/// `rank 3`, `ranks 0-1,4`.
pub fn numbered(noun: &str, numbers: impl IntoIterator<Item = u32>) -> String {
    const MAX_RANGES: usize = 8;
    let list = cpu_list::format(numbers);
    let plural = if list.contains([',', '-']) { "s" } else { "" };
    match list.match_indices(',').nth(MAX_RANGES - 1) {
        Some((end, _)) => format!("{noun}s {} and more", &list[..end]),
        None => format!("{noun}{plural} {list}"),
    }
}
