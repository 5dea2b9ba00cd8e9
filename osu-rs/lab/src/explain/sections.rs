//! The findings in sentences, each section with its most important first.

use std::collections::HashSet;

use osu_model::words::rounded_size;

use super::algorithms::Hint;
use super::causes::Cause;
use super::curve::Curve;
use super::path::{Path, hosts_in_words};
use super::steps::Step;
use super::tail::Tail;
use super::{Findings, congestion};
use crate::data::{distinct, observed};
use crate::words::{self, at_size, figure, size};

pub const CAUSES: &str = "Causes";
pub const FIGURES: &str = "Figures";

pub struct Section {
    pub heading: &'static str,
    pub items: Vec<String>,
}

impl Findings {
    /// None of them is empty.
    pub fn sections(&self) -> Vec<Section> {
        let links = self.slow_links.iter().chain(&self.link_maps);
        let hints = Vec::from_iter(self.algorithms.iter().map(Hint::sentence));
        let sections = [
            ("Failures", self.failures.clone()),
            (
                CAUSES,
                self.causes.iter().map(|one| self.cause(one)).collect(),
            ),
            ("Carried by", self.of_paths(carriers)),
            ("Line rate", self.of_paths(line_rate)),
            (
                "Not known",
                self.of_paths(|path| path.missing.iter().map(|gap| gap.why.clone()).collect()),
            ),
            ("Links", links.cloned().collect()),
            ("Under load", congestion::sentences(&self.impacts)),
            ("Algorithms", distinct(hints.iter().map(String::as_str))),
            ("Over time", self.soaks.clone()),
            (FIGURES, self.curves.iter().filter_map(figures).collect()),
            ("Steps", self.steps()),
            ("Out of order", self.inversions()),
            ("Tails", self.tails()),
            ("Unread", self.notes.clone()),
        ];
        let sections = sections.into_iter().filter(|(_, items)| !items.is_empty());
        sections
            .map(|(heading, items)| Section { heading, items })
            .collect()
    }

    fn cause(&self, cause: &Cause) -> String {
        let (name, message) = (&cause.cause, &cause.messages[0]);
        match (self.launches, cause.messages.len()) {
            (..=1, 1) => format!("{name}: {message}"),
            (..=1, count) => format!("{name}, the first of {count}: {message}"),
            (all, _) => format!("{name}, in {} of {all} launches: {message}", cause.launches),
        }
    }

    /// What is said of every path is said once, without a label.
    fn of_paths(&self, sentences: impl Fn(&Path) -> Vec<String>) -> Vec<String> {
        let all = Vec::from_iter(self.paths.iter().map(sentences));
        if all.iter().all(|own| *own == all[0]) {
            return all.into_iter().next().unwrap_or_default();
        }
        let labelled = self.paths.iter().zip(all).flat_map(|(path, own)| {
            let label = path.label.as_deref().unwrap_or_default();
            own.into_iter().map(move |text| format!("{label}: {text}"))
        });
        labelled.collect()
    }

    /// The tables that step at one size share a sentence.
    fn steps(&self) -> Vec<String> {
        let mut groups: Vec<Vec<(&Curve, &Step)>> = Vec::new();
        for curve in &self.curves {
            for step in &curve.steps {
                let key = |(curve, step): (&Curve, &Step)| {
                    (curve.path.clone(), step.size, step.setting.is_some())
                };
                match (groups.iter_mut()).find(|group| key(group[0]) == key((curve, step))) {
                    Some(group) => group.push((curve, step)),
                    None => groups.push(vec![(curve, step)]),
                }
            }
        }
        groups.sort_by_key(|group| group[0].1.setting.is_none());
        let sentence = |group: &Vec<(&Curve, &Step)>| {
            let (curve, step) = group[0];
            let mut text = format!(
                "{} at {}: a message takes {} µs, up from {} µs",
                curve.title,
                size(step.size),
                figure(step.to_us),
                figure(step.from_us),
            );
            if let Some(limit) = &step.setting {
                text += &format!(", which matches {} = {}", limit.name, limit.value);
            }
            let mut named = HashSet::from([&curve.benchmark]);
            let names = group.iter().map(|(curve, _)| &curve.benchmark);
            let others = Vec::from_iter(names.filter(|name| named.insert(name)).cloned());
            if !others.is_empty() {
                text += &format!("; also in {}", words::some_of(others, 2));
            }
            text
        };
        self.or_none(
            groups.iter().map(sentence).collect(),
            "none stands out from the noise",
        )
    }

    fn inversions(&self) -> Vec<String> {
        let worst = |curve: &Curve| {
            let all = &curve.slower_than_larger;
            let worst = all.iter().max_by(|a, b| a.factor.total_cmp(&b.factor))?;
            let (own, larger) = (size(worst.size), size(worst.larger_size));
            let mut text = format!(
                "{}: {own} takes {:.1}× as long as {larger}",
                curve.title, worst.factor
            );
            if all.len() > 1 {
                let others = all.iter().filter(|one| one.size != worst.size);
                let others = words::some_of(others.map(|one| size(one.size)), 2);
                text += &format!("; also slow: {others}");
            }
            Some((worst.factor, text))
        };
        let found = highest_first(self.curves.iter().filter_map(worst));
        self.or_none(found, "no size is clearly slower than a larger one")
    }

    /// Says that nothing was found only if there was a curve to find it in.
    fn or_none(&self, found: Vec<String>, none: &str) -> Vec<String> {
        match found.is_empty() && self.curves.iter().any(|curve| curve.is_sweep) {
            true => vec![none.to_owned()],
            false => found,
        }
    }

    /// Every mean that stalls have moved, and the one worst p99.
    fn tails(&self) -> Vec<String> {
        let of = |name: &str, tail: fn(&Curve) -> &Option<Tail>| {
            highest_first(self.curves.iter().filter_map(|curve| {
                let Tail {
                    size,
                    p50_us,
                    factor,
                } = *tail(curve).as_ref()?;
                let (place, median) = (at_size(size), figure(p50_us));
                let text = format!("{name} is {factor:.1}× the median of {median} µs");
                Some((factor, format!("{}{place}: {text}", curve.title)))
            }))
        };
        let mut tails = of("the mean", |curve| &curve.stalls);
        tails.extend(of("p99", |curve| &curve.tail).into_iter().next());
        tails
    }
}

fn highest_first(items: impl Iterator<Item = (f64, String)>) -> Vec<String> {
    let mut items = Vec::from_iter(items);
    items.sort_by(|a, b| b.0.total_cmp(&a.0));
    items.into_iter().map(|(_, text)| text).collect()
}

fn carriers(path: &Path) -> Vec<String> {
    let devices = path.devices.iter();
    let devices =
        devices.map(|one| format!("{} on {}", one.description(), hosts_in_words(&one.hosts)));
    let shared = path.hosts_on_one_node.iter().map(|hosts| {
        let hosts = words::some_of(hosts.iter().cloned(), 3);
        format!("the hosts {hosts} are on one node, so the bytes between them cross no wire")
    });
    devices.chain(shared).chain(stated(path)).collect()
}

/// Such as `network IB; GPU NVIDIA H100; nodes 2`.
fn stated(path: &Path) -> Option<String> {
    use observed::{CHANNELS, GPU, LIBRARY, NETWORK, NODES, PORTS};
    let fact = |name| Some(format!("{name}: {}", path.stated.get(name)?));
    let facts = [NETWORK, CHANNELS, NODES, GPU, LIBRARY, PORTS];
    let facts = Vec::from_iter(facts.into_iter().filter_map(fact));
    (!facts.is_empty()).then(|| facts.join("; "))
}

fn line_rate(path: &Path) -> Vec<String> {
    let Some(reach) = &path.line_rate else {
        return Vec::new();
    };
    let (median, lowest) = (reach.share.median_pct, reach.share.lowest_pct);
    let mut text = format!("{median:.0}% at the largest sizes of {}", reach.title);
    if lowest.round() < median.round() {
        text += &format!(
            "; the lowest launch has {lowest:.0}% ({})",
            reach.share.lowest_source
        );
    }
    if let Some(other) = &path.lowest_table {
        text += &format!("; {} has only {:.0}%", other.title, other.share.median_pct);
    }
    vec![text]
}

/// nccl-tests rounds a size down to a multiple of the rank count, which leaves no whole unit.
fn near_size(bytes: u64) -> String {
    match size(bytes) {
        exact if exact.len() > "123456 B".len() => format!("about {}", rounded_size(bytes)),
        exact => exact,
    }
}

fn figures(curve: &Curve) -> Option<String> {
    let mut parts = Vec::new();
    if let Some(startup) = &curve.startup {
        let name = if startup.size.is_some() {
            "start-up "
        } else {
            ""
        };
        parts.push(format!("{name}{} µs", figure(startup.latency_us)));
    }
    if let Some(peak) = &curve.peak {
        let name = match (peak.size, peak.is_bus_bandwidth) {
            (None, _) => "",
            (_, true) => "peak bus bandwidth ",
            (_, false) => "peak ",
        };
        let rising = if peak.still_rising { " and rising" } else { "" };
        let (bandwidth, place) = (figure(peak.bandwidth_mb_s), peak.size.map(near_size));
        let place = place.map_or_else(String::new, |size| format!(" at {size}"));
        parts.push(format!("{name}{bandwidth} MB/s{place}{rising}"));
        parts.extend(
            peak.half_size
                .map(|half| format!("half of it at {}", near_size(half))),
        );
    }
    if let Some((size, time)) = curve.first_time.filter(|_| parts.is_empty()) {
        parts.push(format!("{} µs{}", figure(time), at_size(size)));
    }
    let launches = match curve.launches {
        1 => String::new(),
        count => format!(" ({count} launches)"),
    };
    (!parts.is_empty()).then(|| format!("{}{launches}: {}", curve.title, parts.join(", ")))
}
