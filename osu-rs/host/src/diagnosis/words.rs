//! Figures and lists as a warning prints them.

pub use osu_model::words::rounded_size as bytes;

use osu_model::record::Rank;

use crate::cpu_list;

/// The launcher's `flags` that bind a rank, or what does that in a pod. There the flags would put
/// each pod's first rank on the node's first core.
pub fn way_to_bind(rank: &Rank, flags: &'static str) -> &'static str {
    match rank.pod {
        Some(_) => "whole-number CPU limits, on a node with the static CPU manager",
        None => flags,
    }
}

/// At most two decimals.
pub fn figure(value: f64) -> String {
    ((value * 100.0).round() / 100.0).to_string()
}

/// `250 us`, `12 ms`, `0.9 s`.
pub fn duration(us: f64) -> String {
    match us {
        ..10.0 => format!("{} us", figure(us)),
        ..1e3 => format!("{us:.0} us"),
        ..1e4 => format!("{:.1} ms", us / 1e3),
        ..5e5 => format!("{:.0} ms", us / 1e3),
        _ => format!("{:.1} s", us / 1e6),
    }
}

/// A share of 0.48 reads `48%`.
pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share.min(1.0))
}

/// `1 stall`, `24 stalls`.
pub fn counted(count: f64, noun: &str) -> String {
    osu_model::words::count(figure(count), noun)
}

/// `once`, `24 times`.
pub fn times(count: f64) -> String {
    match count == 1.0 {
        true => "once".to_owned(),
        false => counted(count, "time"),
    }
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
