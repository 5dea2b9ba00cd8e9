use std::collections::BTreeSet;

use super::*;
use crate::record::{Rank, Run};

pub fn places(hosts: u32, each: u32) -> Places {
    let rank = |rank| Rank {
        rank,
        node: rank / each,
        host: format!("n{}", rank / each),
        ..Rank::default()
    };
    Places::new(&Run {
        ranks: (0..hosts * each).map(rank).collect(),
        ..Run::default()
    })
}

/// Links between hosts are ten times slower than those within one, and `slow` ones five times more.
fn link(places: &Places, ends: [u32; 2], slow: bool) -> Link {
    let far = if places.class(ends).leaves_host() {
        10.0
    } else {
        1.0
    };
    let cost = far * if slow { 5.0 } else { 1.0 };
    Link {
        ends,
        latency_us: cost,
        bandwidth_mb_s: 1e4 / cost,
    }
}

fn map(places: &Places, slow: impl Fn([u32; 2]) -> bool) -> Vec<Link> {
    let pairs =
        (0..places.ranks()).flat_map(|second| (0..second).map(move |first| [first, second]));
    pairs.map(|ends| link(places, ends, slow(ends))).collect()
}

/// The findings up to their evidence, when `crowded` links look slow and `slow` ones are.
fn findings(
    places: &Places,
    crowded: impl Fn([u32; 2]) -> bool,
    slow: impl Fn([u32; 2]) -> bool,
) -> Vec<String> {
    let mut links = map(places, |ends| crowded(ends) || slow(ends));
    let verdict = judge(places, &mut links, 2.0, &mut |ends| {
        Some(link(places, ends, slow(ends)))
    });
    assert_eq!(verdict.unconfirmed, 0);
    let mut lines: Vec<_> = (verdict.slow.iter())
        .map(|slow| match &slow.node {
            Some(name) => format!("{name} {:?}", slow.ranks),
            None => format!("{:?}", slow.ranks),
        })
        .collect();
    lines.sort();
    lines
}

#[test]
fn every_pair_meets_once_in_rounds_of_disjoint_pairs() {
    for members in 2..40 {
        let schedule = Schedule::new(members, None);
        assert_eq!(schedule.rounds(), members - 1 + members % 2);
        let mut met = BTreeSet::new();
        for (round, member) in
            (0..schedule.rounds()).flat_map(|r| (0..members).map(move |m| (r, m)))
        {
            if let Some(partner) = schedule.partner(round, member) {
                assert_eq!(schedule.partner(round, partner), Some(member));
                assert!(partner != member && met.insert([member, partner]));
            }
        }
        assert_eq!(
            [met.len(), 2 * schedule.pairs()],
            [(members * (members - 1)) as usize; 2]
        );
        assert!(!schedule.is_sampled());
    }
}

#[test]
fn a_sample_gives_each_member_as_many_different_partners_as_it_has_rounds() {
    let schedule = Schedule::new(10_000, Some(16));
    assert!(schedule.is_sampled());
    for member in [0, 1, 4999, 9999] {
        let partners: BTreeSet<_> = (0..16)
            .map(|round| schedule.partner(round, member))
            .collect();
        assert_eq!(partners.len(), 16);
    }
}

#[test]
fn links_are_compared_within_their_class_only() {
    assert_eq!(findings(&places(4, 4), |_| false, |_| false), [""; 0]);
    assert_eq!(
        findings(&places(4, 4), |_| false, |ends| ends == [4, 5]),
        ["[4, 5]"]
    );
}

#[test]
fn what_is_slow_only_in_a_crowd_is_not_named() {
    let crowded = |[first, second]: [u32; 2]| first == 0 || (first + second) % 2 == 0;
    assert_eq!(findings(&places(16, 1), crowded, |_| false), [""; 0]);
    // Three bad links do not make a node bad, however the rest of its links looked.
    let slow = |[first, second]: [u32; 2]| first == 0 && second < 4;
    assert_eq!(
        findings(&places(16, 1), crowded, slow),
        ["[0, 1]", "[0, 2]", "[0, 3]"]
    );
}

#[test]
fn a_slow_node_stands_for_its_links() {
    for hosts in [3, 4, 30] {
        let slow = |ends: [u32; 2]| ends.contains(&2);
        assert_eq!(findings(&places(hosts, 1), |_| false, slow), ["n2 [2]"]);
    }
    let two_nodes_and_a_link =
        |ends: [u32; 2]| ends.contains(&2) || ends.contains(&7) || ends == [0, 1];
    assert_eq!(
        findings(&places(12, 1), |_| false, two_nodes_and_a_link),
        ["[0, 1]", "n2 [2]", "n7 [7]"]
    );
}

#[test]
fn a_hosts_adapter_is_told_from_one_of_its_ranks() {
    let adapter = |[first, second]: [u32; 2]| (first / 2 == 1) != (second / 2 == 1);
    assert_eq!(findings(&places(5, 2), |_| false, adapter), ["n1 [2, 3]"]);
    assert_eq!(
        findings(&places(1, 6), |_| false, |ends| ends.contains(&3)),
        ["n0 [3]"]
    );
}

#[test]
fn a_bad_cable_between_full_hosts_gives_few_findings() {
    let places = places(5, 8);
    let slow = |ends: [u32; 2]| ends.map(|rank| rank / 8) == [1, 3];
    let again = &mut |ends| Some(link(&places, ends, true));
    let verdict = judge(&places, &mut map(&places, slow), 2.0, again);
    assert_eq!(verdict.slow.len(), 3);
    assert!(verdict.slow[2].evidence.contains("n1 to n3"));
    assert!(verdict.slow[2].evidence.contains("61 more"));
}

#[test]
fn without_time_suspects_are_counted_and_not_named() {
    let places = places(8, 1);
    let mut links = map(&places, |ends| ends.contains(&2));
    let verdict = judge(&places, &mut links, 2.0, &mut |_| None);
    assert_eq!((verdict.slow.len(), verdict.unconfirmed), (0, 7));
}

#[test]
fn either_figure_makes_a_link_slow_but_a_microsecond_does_not() {
    let healthy = Figures {
        latency_us: 0.5,
        bandwidth_mb_s: 1000.0,
    };
    let slowdown = |latency_us, bandwidth_mb_s| {
        healthy.slowdown(&Link {
            ends: [0, 1],
            latency_us,
            bandwidth_mb_s,
        })
    };
    assert_eq!(
        [
            slowdown(1.5, 1000.0),
            slowdown(3.0, 1000.0),
            slowdown(0.5, 250.0)
        ],
        [1.0, 6.0, 4.0]
    );
}

#[test]
fn a_summary_has_the_figures_that_sorting_gives() {
    let (places, mut random) = (places(30, 1), fastrand::Rng::with_seed(3));
    let mut links = map(&places, |_| false);
    for link in &mut links {
        (link.latency_us, link.bandwidth_mb_s) = (1.0 + random.f32() / 100.0, 1e4 * random.f32());
    }
    let Summary {
        healthy,
        median,
        worst,
        ..
    } = summarize(&places, &links)[&Class::OtherNode];
    let places = [434 / 3, 434 / 2, 434];
    links.sort_by(|a, b| a.latency_us.total_cmp(&b.latency_us));
    assert_eq!(
        [healthy, median, worst].map(|own| own.latency_us),
        places.map(|place| links[place].latency_us)
    );
    links.sort_by(|a, b| b.bandwidth_mb_s.total_cmp(&a.bandwidth_mb_s));
    assert_eq!(
        [healthy, median, worst].map(|own| own.bandwidth_mb_s),
        places.map(|place| links[place].bandwidth_mb_s)
    );
}
