//! Writes the record of a link map too large to run here: `made_up_link_map NODES [leaves] >FILE`.
//!
//! The figures are invented, and the analysis is the real one. One node and one link are really
//! slow. A third of the links are slowed by traffic that is gone when they are measured alone:
//! any links, or with `leaves` those that leave the first 18% of the leaf switches.

use std::io::{self, BufWriter, Write};
use std::time::Instant;

use osu_model::links::{self, Bench, Flow, Link, Places, Reading, Rules, Schedule};
use osu_model::metric;
use osu_model::record::{
    self, End, Line, LinkMap, LinkSizes, Links, Node, Rank, Row, Run, Status, Table,
};

const LEAF: u32 = 32;

struct Invention {
    nodes: u32,
    has_leaves: bool,
    /// A job gives second looks as long as its rounds took.
    time: u32,
    alone: Vec<Link>,
}

impl Invention {
    fn link(&self, ends: [u32; 2], is_crowded: bool) -> Link {
        let chance = (u64::from(ends[0]) << 32 | u64::from(ends[1]))
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            >> 40;
        let nodes = self.nodes;
        let is_broken = ends.contains(&(nodes / 3)) || ends == [nodes / 8, nodes / 2];
        let leaves = ends.map(|node| node / LEAF);
        let meets_traffic = match self.has_leaves {
            true => {
                leaves[0] != leaves[1] && leaves.iter().any(|leaf| leaf * LEAF * 100 < nodes * 18)
            }
            false => chance % 3 == 0,
        };
        let cost = match (is_broken, is_crowded && meets_traffic) {
            (true, _) => 10.0,
            (false, true) => 2.5,
            (false, false) => 1.0,
        } * (1.0 + (chance % 100) as f32 / 1000.0);
        let hops = if leaves[0] == leaves[1] { 1.1 } else { 1.5 };
        Link {
            ends,
            latency_us: (1000.0 * hops * cost).round() / 1000.0,
            bandwidth_mb_s: (2300.0 / cost).round() * 10.0,
        }
    }
}

impl Bench for Invention {
    fn alone(&mut self, ends: [u32; 2]) -> Option<Reading> {
        self.time = self.time.checked_sub(1)?;
        self.alone.push(self.link(ends, false));
        Some(Reading::new(self.link(ends, false), None))
    }

    fn together(&mut self, flows: &[Flow], pair_times: u32) -> Option<Vec<f32>> {
        self.time = self.time.checked_sub(pair_times)?;
        let rate = |flow: &Flow| self.link(*flow, flows.len() > 1).bandwidth_mb_s;
        Some(flows.iter().map(rate).collect())
    }
}

fn main() -> io::Result<()> {
    let nodes = std::env::args().nth(1).and_then(|text| text.parse().ok());
    let nodes: u32 = nodes
        .filter(|nodes| *nodes >= 8)
        .ok_or(io::Error::other("give 8 nodes or more"))?;
    let mut out = BufWriter::new(io::stdout().lock());
    let mut write = |line: Line| out.write_all(line.to_json().as_bytes());
    let name = |node: u32| format!("node{node:05}");
    let run = Run {
        format_version: record::FORMAT_VERSION,
        arguments: std::env::args().collect(),
        nodes: (0..nodes)
            .map(|node| Node {
                name: name(node),
                ..Node::default()
            })
            .collect(),
        ranks: (0..nodes)
            .map(|rank| Rank {
                rank,
                node: rank,
                host: name(rank),
                ..Rank::default()
            })
            .collect(),
        ..Run::default()
    };
    let (places, schedule) = (Places::new(&run), Schedule::new(nodes, None));
    write(Line::Run(Box::new(run)))?;
    write(Line::LinkMap(LinkMap {
        ranks: (0..nodes).collect(),
        rounds: schedule.rounds(),
        slow_factor: 2.0,
        ..LinkMap::default()
    }))?;
    let mut invention = Invention {
        nodes,
        has_leaves: std::env::args().nth(2).is_some_and(|word| word == "leaves"),
        time: schedule.rounds().max(600),
        alone: Vec::new(),
    };
    let mut all = Vec::with_capacity(schedule.pairs());
    for round in 0..schedule.rounds() {
        let pairs = (0..nodes).filter_map(|rank| Some([rank, schedule.partner(round, rank)?]));
        let start = all.len();
        all.extend(
            pairs
                .filter(|ends| ends[0] < ends[1])
                .map(|ends| invention.link(ends, true)),
        );
        write(Line::Links(Links::new(&all[start..], false)))?;
        write(Line::LinkSizes(LinkSizes::new(vec![1 << 20])))?;
    }

    let (start, mut rules) = (Instant::now(), Rules::default());
    (rules.members, rules.pairings) = ((0..nodes).collect(), 8);
    let found = links::examine(&places, &mut all, &rules, &mut invention);
    let classes = links::summarize(&places, &all);
    eprintln!(
        "judged {} links in {:.1?}: {} bottlenecks, {:?}",
        all.len(),
        start.elapsed(),
        found.bottlenecks.len(),
        found.verdict,
    );
    write(Line::Links(Links::new(&invention.alone, true)))?;
    write(Line::LinkSizes(LinkSizes::new(vec![1 << 20])))?;
    for (table, (class, summary)) in (1..).zip(&classes) {
        let (benchmark, pass) = ("link_map".into(), Some(class.name().into()));
        write(Line::Table(Table {
            table,
            benchmark,
            pass,
            ..Table::default()
        }))?;
        let metrics = [(metric::LATENCY.to_owned(), summary.median.latency_us.into())].into();
        write(Line::Row(Row {
            table,
            metrics,
            ..Row::default()
        }))?;
    }
    let groups = found.groups.into_iter().map(Line::LinkGroups);
    let slow = found.verdict.slow.into_iter().map(Line::Slow);
    let narrow = found.bottlenecks.into_iter().map(Line::Bottleneck);
    (groups.chain(slow).chain(narrow)).try_for_each(&mut write)?;
    write(Line::LinkOutcome(found.outcome))?;
    write(Line::End(End {
        status: Status::Complete,
        rows: classes.len() as u64,
        ..End::default()
    }))?;
    out.flush()
}
