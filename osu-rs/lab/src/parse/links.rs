//! `--format links`: CSV with one line for each link of a map.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};

use osu_model::tidy::{guard_text, io_error};
use serde::Serialize;

use crate::link_map::LinkMap;
use crate::pair_map::{Aspect, PairMap, State};

const SLOW_LINK: &str = "slow link";
const SLOW_NODE: &str = "slow node";

/// The order of the fields is that of the columns.
#[derive(Default, Serialize)]
struct Line<'a> {
    source: Cow<'a, str>,
    map: usize,
    first_host: Cow<'a, str>,
    second_host: Cow<'a, str>,
    first_rank: Option<u32>,
    second_rank: Option<u32>,
    class: &'static str,
    latency_us: Option<f32>,
    bandwidth_mb_s: Option<f32>,
    together_mb_s: Option<f32>,
    finding: &'static str,
    measured_by: Cow<'a, str>,
}

pub struct Writer<W: Write> {
    csv: csv::Writer<W>,
    /// How many have been written.
    pub maps: usize,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> Self {
        Self {
            csv: csv::WriterBuilder::new()
                .buffer_capacity(1 << 16)
                .from_writer(out),
            maps: 0,
        }
    }

    pub fn recorded(&mut self, map: &LinkMap) -> io::Result<()> {
        self.maps += 1;
        let (nodes, links): (Vec<_>, Vec<_>) =
            map.slow.iter().partition(|slow| slow.node.is_some());
        let slow_ranks: HashSet<_> = nodes.iter().flat_map(|slow| &slow.ranks).collect();
        let slow_links: HashSet<_> = links.iter().map(|slow| &slow.ranks[..]).collect();
        for (index, link) in map.every_link.links.iter().enumerate() {
            let [first, second] = link.ends;
            let has_slow_end = link.ends.iter().any(|rank| slow_ranks.contains(rank));
            let line = Line {
                source: guard_text(&map.source),
                map: self.maps,
                first_host: guard_text(map.places.host_name(first)),
                second_host: guard_text(map.places.host_name(second)),
                first_rank: Some(first),
                second_rank: Some(second),
                class: map.places.class(link.ends).name(),
                latency_us: Some(link.latency_us),
                bandwidth_mb_s: Some(link.bandwidth_mb_s),
                together_mb_s: map.every_link.together.get(&index).copied(),
                finding: match slow_links.contains(&link.ends[..]) {
                    true => SLOW_LINK,
                    false if has_slow_end => SLOW_NODE,
                    false => "",
                },
                measured_by: osu_model::catalog::LINK_MAP.name.into(),
            };
            self.csv.serialize(line).map_err(io_error)?;
        }
        Ok(())
    }

    /// Each figure is that of the map's foremost gauge for it.
    pub fn of_pair_runs(&mut self, map: &PairMap) -> io::Result<()> {
        self.maps += 1;
        let gauges = Aspect::ALL.map(|aspect| map.foremost(aspect));
        let titles = Vec::from_iter(gauges.iter().flatten().map(|gauge| gauge.title.as_str()));
        let titles = titles.join("; ");
        for (pair, state) in &map.pairs {
            let [bandwidth, latency] = gauges.map(|gauge| gauge?.readings.get(pair));
            let source = (bandwidth.or(latency)).map_or(&*map.source, |reading| &reading.source);
            let line = Line {
                source: guard_text(source),
                map: self.maps,
                first_host: guard_text(&map.hosts[pair[0]]),
                second_host: guard_text(&map.hosts[pair[1]]),
                latency_us: latency.map(|reading| reading.value as f32),
                bandwidth_mb_s: bandwidth.map(|reading| reading.value as f32),
                finding: match state {
                    State::Healthy => "",
                    State::Slow => SLOW_LINK,
                    State::Failed => "failed link",
                    State::Unmatched => "unjudged link",
                },
                measured_by: guard_text(&titles),
                ..Line::default()
            };
            self.csv.serialize(line).map_err(io_error)?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.csv.flush()
    }
}
