//! The kernel's notation for sets of numbers: `0-3,8`.

use std::collections::BTreeSet;

/// More CPUs than Linux supports; bounds what a damaged list can ask for.
const MAX_CPUS: u32 = 1 << 16;

pub fn format(numbers: impl IntoIterator<Item = u32>) -> String {
    let mut ranges: Vec<(u32, u32)> = Vec::new();
    for number in BTreeSet::from_iter(numbers) {
        match ranges.last_mut() {
            Some((_, last)) if *last + 1 == number => *last = number,
            _ => ranges.push((number, number)),
        }
    }
    let ranges = ranges.iter().map(|(first, last)| match first == last {
        true => first.to_string(),
        false => format!("{first}-{last}"),
    });
    ranges.collect::<Vec<_>>().join(",")
}

/// Passes over what it cannot read.
pub fn parse(list: &str) -> BTreeSet<u32> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse::<u32>().ok()?..=last.parse::<u32>().ok()?.min(MAX_CPUS))
    };
    list.split(',').filter_map(range).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_set_survives_a_round_trip() {
        assert_eq!(format([8, 0, 1, 2, 3]), "0-3,8");
        for bits in 0..256 {
            let set: BTreeSet<u32> = (0..8).filter(|cpu| bits >> cpu & 1 == 1).collect();
            assert_eq!(parse(&format(set.clone())), set);
        }
    }
}
