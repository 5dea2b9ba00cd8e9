//! `osu link-map`: every pair of ranks or nodes, in rounds of disjoint pairs.

mod advice;
mod group_file;
mod groups;
mod meetings;
mod pace;
mod pair;
mod report;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use groups::Groups;
use meetings::Meetings;
use osu_model::catalog;
use osu_model::links::{self, Places, Rules};
use osu_model::record::LinkMap;
use pace::Pace;
use pair::Probe;
use report::Report;

use super::subject::Measurement;
use super::{Recorder, measuring};
use crate::benchmarks::{Help, Ranks, Site, Spec};
use crate::failure::Failure;
use crate::options::{Flags, Options};
use crate::ranks::progress::{self, Awaited};
use crate::ranks::{Control, watchdog};

pub const MEASUREMENT: Measurement = Measurement {
    spec: SPEC,
    defaults: || format!("Defaults: -m 8:1M --timeout {}.", DEFAULT_TIMEOUT.as_secs()),
    run,
};

const SPEC: Spec = Spec {
    about: Some("Measure every pair of ranks or nodes, and name slow links, nodes and uplinks"),
    ranks: Ranks::AtLeastTwo,
    flags: Flags::SIZES
        .union(Flags::FULL)
        .union(Flags::LINKS)
        .union(Flags::VALIDATION),
    idle_flags: Flags::DEVICE.union(Flags::SAMPLING),
    help: &[
        Help {
            flag: 'm',
            value_name: None,
            text: "The messages for latency and for bandwidth, in bytes",
        },
        Help {
            flag: 'f',
            value_name: None,
            text: "Print every pair, also of more than 16 ranks",
        },
    ],
    ..Spec::latency(catalog::LINK_MAP)
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// Rank 0 is silent while it judges the links, for up to this long a pair.
const JUDGING: Duration = Duration::from_micros(5);

fn run(options: &Options, site: &Site, control: &Control) -> Result<(), Failure> {
    if let Some(wish) = options.buffers.memory {
        let words = wish.placement.words();
        return Err(Failure::Usage(format!(
            "unexpected argument '{words}': a link map uses host memory"
        )));
    }
    let sizes = (options.sweep.sizes.ends("link-map")).map_err(Failure::Usage)?;
    let mut survey = Survey::new(options, sizes, site, control)?;
    measuring::in_rounds(options, site, control, |recorder, _| {
        if options.launch.timeout.is_none() {
            let timeout = DEFAULT_TIMEOUT.max(options.links.pair_time * 10);
            watchdog::watch(Duration::from_secs(timeout.as_secs()), site.comm.rank());
        }
        control.decide(|| recorder.warn(&options.idle_warnings(SPEC.entry.name)))?;
        survey.run(recorder, None)
    })
}

/// The ranks that take part.
fn members(options: &Options, places: &Places) -> Result<Vec<u32>, Failure> {
    if !options.links.nodes {
        return Ok((0..places.ranks()).collect());
    }
    let mut seen = HashSet::new();
    let firsts = (0..places.ranks()).filter(|rank| seen.insert(places.host(*rank)));
    match firsts.collect::<Vec<_>>() {
        ranks if ranks.len() > 1 => Ok(ranks),
        _ => Err(Failure::Usage(format!(
            "--nodes needs two nodes, and all ranks run on {}",
            places.host_name(0)
        ))),
    }
}

/// A map that is ready to be measured. All ranks call its methods together.
pub struct Survey<'a> {
    control: &'a Control,
    options: &'a Options,
    meetings: Meetings<'a>,
    map: LinkMap,
    /// Only rank 0 has them.
    groups: Groups,
}

impl<'a> Survey<'a> {
    pub fn new(
        options: &'a Options,
        sizes: [Option<usize>; 2],
        site: &Site,
        control: &'a Control,
    ) -> Result<Self, Failure> {
        let sizes = pair::sizes(sizes).map_err(Failure::Usage)?;
        SPEC.fit_ranks(site.comm.size())?;
        let places =
            control.decide(|| Places::new(site.run.as_ref().expect("rank 0 has the survey")));
        let ranks = members(options, &places)?;
        let groups = Groups::new(&options.links, &places, &ranks, control)?;
        let map = LinkMap {
            ranks,
            latency_bytes: sizes[0] as u64,
            bandwidth_bytes: sizes[1] as u64,
            slow_factor: options
                .links
                .slow_factor
                .unwrap_or(links::PLAINLY_SLOW.into()),
            ..LinkMap::default()
        };
        let probe = Probe::new(site.comm, sizes, options, control)?;
        let meetings = Meetings::new(
            control,
            probe,
            places,
            site.comm.rank(),
            options.validation.is_some(),
        );
        Ok(Self {
            control,
            options,
            meetings,
            map,
            groups,
        })
    }

    /// With an `allowance`, which must be the same on all ranks, it takes about that long at most.
    pub fn run(
        &mut self,
        recorder: &mut Recorder,
        allowance: Option<Duration>,
    ) -> Result<(), Failure> {
        let (control, start) = (self.control, Instant::now());
        progress::share_hosts(control);
        let mut pace = Pace::new(&self.options.links, self.map.ranks.len() as u32, allowance);
        let pair_cost = self.meetings.choose_sizes(&self.map.ranks, pace.pair_time);
        let left_out = control.decide(|| pace.rounds_to_leave_out(pair_cost, start.elapsed()));
        pace.leave_out(left_out);
        let schedule = pace.schedule;
        (self.map.rounds, self.map.sampled) = (schedule.rounds(), schedule.is_sampled());
        self.map.pair_seconds = pace.pair_time.as_secs_f64();
        control.decide(|| {
            let mut output = recorder.output();
            (pace.remark(left_out).iter().chain(&self.groups.remark))
                .for_each(|text| output.remark(text));
            output.link_map(&self.map, schedule.pairs())
        })?;

        let mut measured = self
            .meetings
            .all_rounds(&self.map.ranks, schedule, recorder)?;
        progress::allow_slack(JUDGING.mul_f64(schedule.pairs() as f64));
        let mut rules = Rules::default();
        (rules.members, rules.groups) = (self.map.ranks.clone(), self.groups.given.clone());
        (rules.factor, rules.pairings) = (
            self.options.links.slow_factor.map(|factor| factor as f32),
            pace.pairings as usize,
        );
        let time = pace.time_to_look_again(start.elapsed());
        let mut found = self.meetings.examine(&mut measured, &rules, time, recorder);
        progress::set_awaited(Awaited::All);

        let ranks = control.gather(&self.meetings.counters());
        let carriage = recorder.wires.read(control, Vec::new());
        let places = &self.meetings.places;
        let line_rates = report::line_rates(places, &measured.links, &mut recorder.wires.ledger);
        recorder.wires.ledger.has_bottleneck = found
            .as_ref()
            .is_ok_and(|found| !found.bottlenecks.is_empty());
        if control.decide(|| found.as_ref().is_ok_and(advice::has_findings)) {
            let causes = advice::causes(&mut recorder.wires, control);
            if let Ok(found) = &mut found {
                advice::give(found, &causes, places, &recorder.run, &self.groups.nodes);
            }
        }
        control.decide(|| {
            let report = Report {
                map: &self.map,
                places,
                links: &measured.links,
                sizes: self.meetings.sizes,
                line_rates,
                carriage,
                found: found?,
                damage: self.meetings.damage.as_deref(),
            };
            report.write(
                ranks.unwrap_or_default(),
                self.options.output.full,
                recorder,
            )
        })
    }
}
