//! Sizes, counts and lists as the messages of every tool word them.

use std::fmt::Display;

use crate::units::SIZE_UNITS;

/// `4 B`, `64 KiB`. A size that is no whole multiple of a unit stays in bytes.
pub fn size(bytes: u64) -> String {
    in_first_unit(bytes, |unit| bytes.is_multiple_of(unit))
}

/// `8 B`, `1.5 MiB`, with at most two decimals.
pub fn rounded_size(bytes: u64) -> String {
    in_first_unit(bytes, |_| true)
}

fn in_first_unit(bytes: u64, suits: impl Fn(u64) -> bool) -> String {
    let mut units = SIZE_UNITS.iter().map(|(name, shift)| (name, 1 << shift));
    match units.find(|&(_, unit)| bytes >= unit && suits(unit)) {
        Some((name, unit)) => {
            let hundredths = (bytes as f64 / unit as f64 * 100.0).round();
            format!("{} {name}iB", hundredths / 100.0)
        }
        None => format!("{bytes} B"),
    }
}

/// ` at 64 KiB`, or nothing for a row without a size, such as a barrier's.
pub fn at_size(bytes: Option<u64>) -> String {
    bytes.map_or_else(String::new, |bytes| format!(" at {}", size(bytes)))
}

/// A device's rate: `200 Mbit/s`, `2.5 Gbit/s`.
pub fn bit_rate(mbit_s: f64) -> String {
    match mbit_s {
        ..1e3 => format!("{mbit_s:.0} Mbit/s"),
        _ => format!("{} Gbit/s", (mbit_s / 100.0).round() / 10.0),
    }
}

/// `1 launch`, `2 launches`, `1.5 CPUs`.
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    let ending = match number.as_str() {
        "1" => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// The first few items, and how many more there are: `a, b and 3 more`.
pub fn some_of(items: impl IntoIterator<Item = String>, shown: usize) -> String {
    let mut items = items.into_iter();
    let head = items.by_ref().take(shown).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => head,
        more => format!("{head} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_exact_unless_rounded() {
        let sizes = [0, 1536, 1536 << 10, 4 << 30];
        assert_eq!(sizes.map(size), ["0 B", "1536 B", "1536 KiB", "4 GiB"]);
        let rounded = ["0 B", "1.5 KiB", "1.5 MiB", "4 GiB"];
        assert_eq!(sizes.map(rounded_size), rounded);
        assert_eq!([Some(8), None].map(at_size), [" at 8 B", ""]);
    }

    #[test]
    fn rates_are_in_bits() {
        let expected = ["200 Mbit/s", "1 Gbit/s", "54.5 Gbit/s"];
        assert_eq!([200.0, 1e3, 54_545.0].map(bit_rate), expected);
    }

    #[test]
    fn only_one_is_singular() {
        let counts = [count(1, "launch"), count(0, "launch"), count(1.5, "CPU")];
        assert_eq!(counts, ["1 launch", "0 launches", "1.5 CPUs"]);
    }
}
