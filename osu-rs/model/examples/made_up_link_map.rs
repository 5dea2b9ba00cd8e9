//! Writes the record of a link map too large to run here: `made_up_link_map NODES >FILE`.
//!
//! The figures are invented, and the analysis is the real one. A third of the links are slowed by
//! traffic that is gone when they are measured alone; one node and one link are really slow.

use std::io::{self, BufWriter, Write};
use std::time::Instant;

use osu_model::links::{self, Link, Places, Schedule};
use osu_model::metric;
use osu_model::record::{self, End, Line, LinkMap, Links, Node, Rank, Row, Run, Status, Table};

fn invent(nodes: u32, ends: [u32; 2], is_crowded: bool) -> Link {
    let chance =
        (u64::from(ends[0]) << 32 | u64::from(ends[1])).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40;
    let is_broken = ends.contains(&(nodes / 3)) || ends == [nodes / 8, nodes / 2];
    let cost = match (is_broken, is_crowded && chance % 3 == 0) {
        (true, _) => 10.0,
        (false, true) => 2.5,
        (false, false) => 1.0,
    } * (1.0 + (chance % 100) as f32 / 1000.0);
    let hops = if ends[0] / 32 == ends[1] / 32 {
        1.1
    } else {
        1.5
    };
    Link {
        ends,
        latency_us: (1000.0 * hops * cost).round() / 1000.0,
        bandwidth_mb_s: (2300.0 / cost).round() * 10.0,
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
    let mut all = Vec::with_capacity(schedule.pairs());
    for round in 0..schedule.rounds() {
        let pairs = (0..nodes).filter_map(|rank| Some([rank, schedule.partner(round, rank)?]));
        let start = all.len();
        all.extend(
            pairs
                .filter(|ends| ends[0] < ends[1])
                .map(|ends| invent(nodes, ends, true)),
        );
        write(Line::Links(Links::new(&all[start..], false)))?;
    }

    let (start, mut alone) = (Instant::now(), Vec::new());
    let verdict = links::judge(&places, &mut all, 2.0, &mut |ends| {
        // A job gives second looks as long as its rounds took.
        let has_time = alone.len() < schedule.rounds() as usize;
        let again = has_time.then(|| invent(nodes, ends, false))?;
        alone.push(again);
        Some(again)
    });
    let classes = links::summarize(&places, &all);
    eprintln!(
        "judged {} links in {:.1?}: {verdict:?}",
        all.len(),
        start.elapsed()
    );
    write(Line::Links(Links::new(&alone, true)))?;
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
    verdict
        .slow
        .into_iter()
        .try_for_each(|slow| write(Line::Slow(slow)))?;
    write(Line::End(End {
        status: Status::Complete,
        rows: classes.len() as u64,
        ..End::default()
    }))?;
    out.flush()
}
