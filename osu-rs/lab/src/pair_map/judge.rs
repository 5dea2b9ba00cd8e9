//! Holds the pairs of a folder against each other. Unlike `osu link-map`, it has no second look.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use osu_model::host_list;
use osu_model::links::{LATENCY_MARGIN_US, PLAINLY_SLOW};

use super::gather::Runs;
use super::names::Hosts;
use super::reading::{Aspect, at_sizes};
use super::{Finding, Gauge, Pair, PairMap, Reading, State};
use crate::words;

/// Fewer pairs cannot tell which of them is the odd one.
pub const FEWEST_PAIRS: usize = 3;
/// From this many pairs on, their spread is known well enough for the lower of the two floors.
const ENOUGH_PAIRS: usize = 10;
const LOWEST_FACTORS: [f64; 2] = [1.15, 1.4];
const DEVIATIONS: f64 = 5.0;

/// `None` if the runs make no map.
pub fn map(source: String, runs: &Runs) -> Option<PairMap> {
    let measured = || runs.figures.values().flat_map(BTreeMap::keys);
    let ran = || measured().chain(runs.failures.keys());
    let has_results = BTreeSet::from_iter(ran().chain(&runs.named));
    let is_lost = |(hosts, _): &(&Hosts, _)| !has_results.contains(hosts);
    let lost = Vec::from_iter(runs.blanks.iter().filter(is_lost));

    let all = ran().chain(lost.iter().map(|(hosts, _)| *hosts));
    let mut hosts = Vec::from_iter(BTreeSet::from_iter(all.flatten()).into_iter().cloned());
    hosts.sort_by(|a, b| host_list::order(a).cmp(&host_list::order(b)));
    let places: HashMap<_, _> = hosts.iter().cloned().zip(0..).collect();
    let pair_of = |hosts: &Hosts| {
        let [one, other] = hosts.each_ref().map(|host| places[host]);
        [one.min(other), one.max(other)]
    };

    let mut gauges = Vec::new();
    for ((aspect, shape, sizes), directed) in &runs.figures {
        let mut readings = BTreeMap::<Pair, Reading>::new();
        for (hosts, reading) in directed {
            let known = readings.entry(pair_of(hosts)).or_insert(reading.clone());
            if aspect.slowdown(reading.value, known.value) > 1.0 {
                *known = reading.clone();
            }
        }
        if readings.len() >= FEWEST_PAIRS {
            let (healthy, factor) = standard(*aspect, &readings);
            gauges.push(Gauge {
                benchmark: shape.benchmark.clone(),
                title: shape.title() + &at_sizes(sizes),
                aspect: *aspect,
                healthy,
                factor,
                readings,
            });
        }
    }
    gauges.sort_by_key(|gauge| Reverse(gauge.readings.len()));
    gauges.first()?;

    let mut map = PairMap {
        source,
        hosts,
        gauges,
        pairs: BTreeMap::new(),
        findings: Vec::new(),
        notes: Vec::new(),
    };
    let mut links = map.slow_links();
    let blank = |(hosts, file): &(&Hosts, _)| (pair_of(hosts), format!("{file} holds no results"));
    let failed = (runs.failures.iter()).map(|(hosts, why)| (pair_of(hosts), why.clone()));
    let failed = BTreeMap::from_iter(lost.iter().map(blank).chain(failed));
    for (pair, why) in failed {
        map.pairs.insert(pair, State::Failed);
        links.push(map.finding("failed link", &pair, why));
    }
    let benchmarks = BTreeSet::from_iter(map.gauges.iter().map(|gauge| gauge.benchmark.clone()));
    for ((_, shape, sizes), directed) in &runs.figures {
        for (hosts, Reading { source, .. }) in directed {
            let pair = pair_of(hosts);
            if benchmarks.contains(&shape.benchmark) && !map.pairs.contains_key(&pair) {
                let ran = shape.title() + &at_sizes(sizes);
                let why = format!("{source} has {ran}, and too few other pairs have the same");
                map.pairs.insert(pair, State::Unmatched);
                links.push(map.finding("unjudged link", &pair, why));
            }
        }
    }
    let others = BTreeSet::from_iter(measured().map(pair_of));
    let others = others.iter().filter(|pair| !map.pairs.contains_key(*pair));
    let left_out = [
        (
            others.count(),
            "pair",
            "whose benchmarks too few others ran",
        ),
        (runs.unplaced, "file", "whose hosts are not known"),
    ];
    for (count, noun, why) in left_out.into_iter().filter(|(count, ..)| *count > 0) {
        (map.notes).push(format!(
            "the map leaves out {} {why}",
            words::count(count, noun)
        ));
    }
    map.findings = [map.nodes(State::Slow), map.nodes(State::Failed), links]
        .into_iter()
        .flatten()
        .collect();
    Some(map)
}

/// The healthy figure, and how many times worse a slow one is.
fn standard(aspect: Aspect, readings: &BTreeMap<Pair, Reading>) -> (f64, f64) {
    let mut values = Vec::from_iter(readings.values().map(|reading| reading.value));
    values.sort_by(f64::total_cmp);
    let (count, plainly) = (values.len(), f64::from(PLAINLY_SLOW));
    if aspect == Aspect::Latency {
        let healthy = values[(count - 1) / 3];
        let margin = 1.0 + f64::from(LATENCY_MARGIN_US) / healthy;
        return (healthy, plainly.max(margin));
    }
    // The narrowest half of the figures has the spread of the healthy ones, even if half are slow.
    // It spans 1.35 standard deviations of many figures, and less of few.
    let half = count.div_ceil(2).max(2);
    let widths = values
        .windows(half)
        .map(|half| (half[half.len() - 1] / half[0]).ln());
    let deviation = widths.fold(f64::MAX, f64::min) / 1.35 * (1.0 + 15.0 / count as f64);
    let lowest = LOWEST_FACTORS[usize::from(count < ENOUGH_PAIRS)];
    let factor = (DEVIATIONS * deviation).exp().clamp(lowest, plainly);
    (values[count - 1 - (count - 1) / 3], factor)
}

impl Gauge {
    pub fn slowdown(&self, reading: &Reading) -> f64 {
        self.aspect.slowdown(reading.value, self.healthy)
    }

    pub fn is_slow(&self, reading: &Reading) -> bool {
        self.slowdown(reading) > self.factor
    }
}

impl PairMap {
    fn finding(&self, kind: &'static str, hosts: &[usize], evidence: String) -> Finding {
        let hosts = hosts.iter().map(|host| self.hosts[*host].clone()).collect();
        Finding {
            kind,
            hosts,
            evidence,
        }
    }

    /// A slow link slows every table. Among the many of a suite, a few are slow by chance.
    fn slow_links(&mut self) -> Vec<Finding> {
        let mut by_pair = BTreeMap::<Pair, Vec<(&Gauge, &Reading)>>::new();
        for gauge in &self.gauges {
            for (pair, reading) in &gauge.readings {
                by_pair.entry(*pair).or_default().push((gauge, reading));
            }
        }
        let (mut slow, mut at_times) = (Vec::new(), Vec::new());
        for (pair, figures) in by_pair {
            let worst = Aspect::ALL.into_iter().filter_map(|aspect| {
                let own = || figures.iter().filter(|(gauge, _)| gauge.aspect == aspect);
                let low = || own().filter(|(gauge, reading)| gauge.is_slow(reading));
                let slowdowns =
                    low().map(|(gauge, reading)| (gauge.slowdown(reading), gauge, reading));
                let (slowdown, gauge, reading) = slowdowns.max_by(|a, b| a.0.total_cmp(&b.0))?;
                let (low, all) = (low().count(), own().count());
                let amount = |value| words::amount(value, aspect.metric());
                let mut evidence = format!(
                    "{slowdown:.1}× as slow as healthy pairs, with {} against {} in {}",
                    amount(reading.value),
                    amount(gauge.healthy),
                    gauge.title,
                );
                if all > 1 {
                    evidence += &format!("; slow in {low} of {all} tables");
                }
                Some((
                    2 * low >= all,
                    slowdown,
                    format!("{evidence}; see {}", reading.source),
                ))
            });
            let worst = worst.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            let mut state = State::Healthy;
            match worst {
                Some((true, slowdown, evidence)) => {
                    state = State::Slow;
                    slow.push((slowdown, self.finding("slow link", &pair, evidence)));
                }
                Some((false, slowdown, evidence)) => {
                    let finding = self.finding("slow in a few tables only", &pair, evidence);
                    at_times.push((slowdown, finding));
                }
                None => {}
            }
            self.pairs.insert(pair, state);
        }
        let worst_first = |mut findings: Vec<(f64, Finding)>| {
            findings.sort_by(|a, b| b.0.total_cmp(&a.0));
            findings.into_iter().map(|(_, finding)| finding)
        };
        (self.notes).extend(worst_first(at_times).map(|finding| finding.to_string()));
        worst_first(slow).collect()
    }

    /// The hosts that account for the pairs in this state.
    fn nodes(&self, state: State) -> Vec<Finding> {
        let (word, kind) = match state {
            State::Slow => ("slow", "slow node"),
            _ => ("failed", "failed node"),
        };
        let tally = |pairs: &mut dyn Iterator<Item = &Pair>| {
            let mut counts = vec![0usize; self.hosts.len()];
            pairs.flatten().for_each(|host| counts[*host] += 1);
            counts
        };
        let in_state = |wanted: State| {
            (self.pairs.iter()).filter_map(move |(pair, own)| (*own == wanted).then_some(pair))
        };
        let mut open = Vec::from_iter(in_state(state));
        let (all, healthy) = (open.len(), tally(&mut in_state(State::Healthy)));
        let own = tally(&mut open.iter().copied());
        let mut found = Vec::new();
        loop {
            let counts = tally(&mut open.iter().copied());
            let is_likely = |host: &usize| {
                counts[*host] >= 2 && (counts[*host] >= healthy[*host] || counts[*host] == all)
            };
            let weight = |host: &usize| (counts[*host], Reverse(healthy[*host]));
            let Some(host) = (0..counts.len()).filter(is_likely).max_by_key(weight) else {
                break;
            };
            // Where a partner looks just as guilty, only a host without a healthy pair is named.
            let partners = open
                .iter()
                .filter(|pair| pair.contains(&host))
                .copied()
                .flatten();
            let is_tied = (partners.filter(|other| **other != host))
                .any(|other| weight(other) == weight(&host));
            if is_tied && healthy[host] > 0 {
                break;
            }
            let share = match own[host] == all {
                true if all == 2 => "both".to_owned(),
                true => format!("all {all}"),
                false => format!("{} of the {all}", own[host]),
            };
            let evidence = format!(
                "it is in {share} {word} pairs, and in {}",
                words::count(healthy[host], "healthy one")
            );
            found.push(self.finding(kind, &[host], evidence));
            open.retain(|pair| !pair.contains(&host));
        }
        found.sort_by(|a, b| host_list::order(&a.hosts[0]).cmp(&host_list::order(&b.hosts[0])));
        found
    }
}
