//! The analysis on made-up networks. `scripts/checks/link-map` plants the same faults in real TCP.

use super::tests::places;
use super::*;
use crate::record::HostGroup;

/// Ports carry 100 MB/s. Flows share an uplink evenly.
struct Network {
    leaf_of: Vec<usize>,
    uplinks: Vec<f32>,
    /// The share of its rate that a link has alone.
    share: fn([u32; 2]) -> f32,
    /// Each figure is up to this share too low.
    noise: f32,
    /// What all flows together can carry, as where the hosts share CPUs.
    most: f32,
    /// Links whose messages stay small in the rounds, and pass in a burst.
    short: Vec<usize>,
    factor: Option<f32>,
    gives_groups: bool,
    time: u32,
    /// While the time left is in this range, every figure can be up to five times too low.
    storm: std::ops::Range<u32>,
    random: fastrand::Rng,
}

impl Network {
    /// Hosts are on the leaves in order with seed 0, and otherwise at random.
    fn new(uplinks: &[f32], each: usize, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut leaf_of = Vec::from_iter((0..uplinks.len() * each).map(|host| host / each));
        if seed > 0 {
            random.shuffle(&mut leaf_of);
        }
        Self {
            leaf_of,
            uplinks: uplinks.into(),
            share: |_| 1.0,
            noise: 0.02,
            most: f32::MAX,
            short: Vec::new(),
            factor: None,
            gives_groups: false,
            time: 600,
            storm: 0..0,
            random,
        }
    }

    fn rates(&mut self, flows: &[Flow]) -> Vec<f32> {
        let leaves = |flow: &Flow| flow.map(|host| self.leaf_of[host as usize]);
        let crossing = Vec::from_iter(flows.iter().map(leaves).filter(|[from, to]| from != to));
        let rate = |flow: &Flow| {
            let (own, port) = (
                leaves(flow),
                100.0 * (self.share)([flow[0].min(flow[1]), flow[0].max(flow[1])]),
            );
            let uplink = |end: usize| {
                self.uplinks[own[end]]
                    / crossing
                        .iter()
                        .filter(|other| other[end] == own[end])
                        .count() as f32
            };
            let way = if own[0] == own[1] {
                port
            } else {
                port.min(uplink(0)).min(uplink(1))
            };
            way.min(self.most / flows.len() as f32)
        };
        let rates = Vec::from_iter(flows.iter().map(rate));
        Vec::from_iter(
            rates
                .iter()
                .map(|rate| rate * (1.0 - self.noise * self.random.f32())),
        )
    }

    fn hosts_of(&self, leaf: usize) -> Vec<u32> {
        (0..)
            .zip(&self.leaf_of)
            .filter(|(_, own)| **own == leaf)
            .map(|(host, _)| host)
            .collect()
    }

    fn examine(&mut self) -> Examination {
        let hosts = self.leaf_of.len() as u32;
        let (schedule, mut links) = (Schedule::new(hosts, None), Vec::new());
        for round in 0..schedule.rounds() {
            let pairs = (0..hosts).filter_map(|host| Some([host, schedule.partner(round, host)?]));
            let pairs = Vec::from_iter(pairs.filter(|ends| ends[0] < ends[1]));
            let rates = self.rates(&pairs);
            links.extend(
                pairs
                    .into_iter()
                    .zip(rates)
                    .map(|(ends, bandwidth_mb_s)| Link {
                        ends,
                        latency_us: 2.0,
                        bandwidth_mb_s,
                    }),
            );
        }
        self.short
            .iter()
            .for_each(|index| links[*index].bandwidth_mb_s = 500.0);
        let group = |leaf| HostGroup::new(format!("leaf{leaf}"), self.hosts_of(leaf));
        let rules = Rules {
            members: (0..hosts).collect(),
            factor: self.factor,
            pairings: 8,
            groups: (0..self.uplinks.len())
                .filter(|_| self.gives_groups)
                .map(group)
                .collect(),
        };
        examine(&places(hosts, 1), &mut links, &rules, self)
    }

    /// The findings up to their evidence. A bottleneck must hold exactly one leaf's hosts.
    fn findings(&mut self) -> Vec<String> {
        let found = self.examine();
        assert_eq!(found.verdict.unconfirmed, 0);
        let slow = found
            .verdict
            .slow
            .iter()
            .map(|slow| slow.to_string().split(" (").next().unwrap().to_owned());
        let narrow = found.bottlenecks.iter().map(|narrow| {
            let leaf = self.leaf_of[narrow.ranks[0] as usize];
            assert_eq!(narrow.ranks, self.hosts_of(leaf), "{narrow}");
            format!(
                "leaf{leaf} {:.0}:1{}",
                narrow.ratio,
                if narrow.is_fault { " fault" } else { "" }
            )
        });
        let mut all = Vec::from_iter(slow.chain(narrow));
        all.sort();
        all
    }
}

impl Bench for Network {
    fn was_short(&self, index: usize) -> bool {
        self.short.contains(&index)
    }

    fn alone(&mut self, ends: [u32; 2]) -> Option<Reading> {
        let bandwidth_mb_s = self.together(&[ends], 1)?[0];
        Some(Reading::new(
            Link {
                ends,
                latency_us: 2.0,
                bandwidth_mb_s,
            },
            None,
        ))
    }

    fn together(&mut self, flows: &[Flow], pair_times: u32) -> Option<Vec<f32>> {
        self.time = self.time.checked_sub(pair_times)?;
        let mut rates = self.rates(flows);
        for rate in rates.iter_mut().filter(|_| self.storm.contains(&self.time)) {
            *rate /= 1.0 + 4.0 * self.random.f32();
        }
        Some(rates)
    }
}

const AMPLE: [f32; 3] = [500.0; 3];
const NOTHING: [&str; 0] = [];

fn slow_port(ends: [u32; 2]) -> f32 {
    if ends.contains(&4) { 0.8 } else { 1.0 }
}

#[test]
fn a_healthy_network_has_no_finding_however_noisy() {
    for seed in 0..60 {
        let mut network = Network::new(&AMPLE, 4, seed);
        network.noise = [0.02, 0.2, 0.45][seed as usize % 3];
        assert_eq!(network.findings(), NOTHING, "{seed}");
    }
    let outcome = Network::new(&AMPLE, 4, 0).examine().outcome;
    assert_eq!(
        (outcome.bandwidth_factor, outcome.oversubscription),
        (Some(1.15), Some(1.0))
    );
    assert!(
        outcome
            .pairings_mb_s
            .iter()
            .all(|total| (588.0..=600.0).contains(total))
    );
}

#[test]
fn a_port_at_four_fifths_is_named_through_noise_and_traffic() {
    for (seed, noise) in (0..20).zip([0.02, 0.25].into_iter().cycle()) {
        let mut network = Network {
            share: slow_port,
            noise,
            ..Network::new(&AMPLE, 4, seed)
        };
        assert_eq!(network.findings(), ["slow node: n4"], "{seed}");
    }
    let mut crowded = Network {
        share: slow_port,
        ..Network::new(&[200.0; 3], 8, 0)
    };
    assert_eq!(crowded.examine().verdict.slow[0].ranks, [4]);
}

#[test]
fn a_given_factor_alone_decides() {
    for (factor, expected) in [(2.0, &NOTHING[..]), (1.1, &["slow node: n4"])] {
        let mut network = Network {
            share: slow_port,
            factor: Some(factor),
            ..Network::new(&AMPLE, 4, 0)
        };
        assert_eq!(network.findings(), expected);
    }
}

#[test]
fn a_link_is_named_even_if_a_small_message_hid_it() {
    let share = |ends| if ends == [0, 11] { 0.8 } else { 1.0 };
    for short in [vec![], vec![0, 1]] {
        let mut network = Network {
            share,
            short,
            ..Network::new(&AMPLE, 4, 0)
        };
        assert_eq!(network.findings(), ["slow link: 0 11"]);
    }
}

#[test]
fn uplinks_that_are_all_alike_are_no_fault() {
    for (seed, gives_groups) in (0..20).zip([false, true].into_iter().cycle()) {
        let mut network = Network {
            gives_groups,
            ..Network::new(&[100.0; 3], 4, seed)
        };
        assert_eq!(
            network.findings(),
            ["leaf0 4:1", "leaf1 4:1", "leaf2 4:1"],
            "{seed}"
        );
        let found = Network {
            gives_groups,
            ..Network::new(&[100.0; 2], 3, seed)
        }
        .findings();
        assert!(
            found == ["leaf0 3:1"] || found == ["leaf1 3:1"],
            "{seed}: {found:?}"
        );
    }
}

#[test]
fn an_uplink_that_is_thinner_than_its_sisters_is_a_fault() {
    for (seed, gives_groups) in (0..20).zip([false, true].into_iter().cycle()) {
        let mut network = Network {
            gives_groups,
            ..Network::new(&[500.0, 100.0, 500.0], 4, seed)
        };
        assert_eq!(network.findings(), ["leaf1 4:1 fault"], "{seed}");
    }
    let mut large = Network {
        time: 2000,
        ..Network::new(&[800.0, 800.0, 400.0, 800.0, 800.0, 800.0], 16, 1)
    };
    assert_eq!(
        large.findings(),
        [
            "leaf0 2:1",
            "leaf1 2:1",
            "leaf2 4:1 fault",
            "leaf3 2:1",
            "leaf4 2:1",
            "leaf5 2:1"
        ]
    );
}

#[test]
fn an_uplink_that_is_slow_alone_drains_no_host() {
    let found = Network::new(&[500.0, 40.0, 500.0, 500.0, 500.0], 4, 0).findings();
    assert_eq!(found[0], "leaf1 10:1 fault");
    assert!(
        found.len() == 4 && found[1..].iter().all(|slow| slow.starts_with("slow link")),
        "{found:?}"
    );
}

#[test]
fn hosts_that_are_short_of_cpu_time_are_no_bottleneck_and_no_all_clear() {
    for gives_groups in [false, true] {
        let found = Network {
            most: 120.0,
            gives_groups,
            ..Network::new(&AMPLE[..2], 3, 0)
        }
        .examine();
        assert!(found.bottlenecks.is_empty() && found.verdict.slow.is_empty());
        assert!(found.outcome.doubt.is_some() && found.outcome.oversubscription.is_none());
    }
}

#[test]
fn without_time_nothing_is_promised_that_was_not_measured() {
    let found = Network {
        share: slow_port,
        time: 8,
        ..Network::new(&AMPLE, 4, 0)
    }
    .examine();
    let outcome = found.outcome;
    assert!(outcome.host_factor.is_none() && outcome.doubt.is_some());
    assert!(outcome.bandwidth_factor > Some(1.24));
}

#[test]
fn a_passing_disturbance_names_no_link_and_gives_no_all_clear() {
    let mut located = 0;
    for seed in 0..20 {
        let end = 600 - 4 * seed as u32;
        let network = || Network {
            storm: end - 40..end,
            ..Network::new(&[100.0; 2], 3, seed)
        };
        match &network().findings()[..] {
            [] => assert!(network().examine().outcome.doubt.is_some(), "{seed}"),
            [found] if found.starts_with("leaf") => located += 1,
            wrong => panic!("{seed}: {wrong:?}"),
        }
    }
    assert!(located >= 18, "{located}");
    let mut stormy = Network {
        storm: 0..600,
        short: (0..8).collect(),
        ..Network::new(&AMPLE[..2], 3, 0)
    };
    assert_eq!(stormy.examine().verdict.slow, []);
}
