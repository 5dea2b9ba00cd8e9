//! `osu link-map`: every pair of ranks or nodes, in rounds of disjoint pairs.

mod pair;
mod report;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use osu_host::Detour;
use osu_model::catalog;
use osu_model::links::{self, Link, Places, Schedule, Verdict};
use osu_model::record::{Line, LinkMap, Links, RankRow};
use pair::{Damage, Probe};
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
    about: Some("Measure every pair of ranks or nodes, and name the slow ones"),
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

/// Suspects get as long as the rounds took, and at least this many of a pair's budgets.
const FEWEST_SECOND_LOOKS: u32 = 300;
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
    let mut survey = Survey::new(options, options.sweep.sizes, site, control)?;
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
fn members(options: &Options, site: &Site, control: &Control) -> Result<Vec<u32>, Failure> {
    if !options.links.nodes {
        return Ok((0..site.comm.size()).collect());
    }
    control.decide(|| {
        let places = Places::new(site.run.as_ref().expect("rank 0 has the survey"));
        let mut seen = HashSet::new();
        let firsts = (0..places.ranks()).filter(|rank| seen.insert(places.host(*rank)));
        match firsts.collect::<Vec<_>>() {
            ranks if ranks.len() > 1 => Ok(ranks),
            _ => Err(Failure::Usage(format!(
                "--nodes needs two nodes, and all ranks run on {}",
                places.host_name(0)
            ))),
        }
    })
}

/// A map that is ready to be measured. All ranks call its methods together.
pub struct Survey<'a> {
    control: &'a Control,
    options: &'a Options,
    probe: Probe,
    rank: u32,
    schedule: Schedule,
    map: LinkMap,
    /// On rank 0, with `-c`: each wrong message so far.
    damage: Vec<Damage>,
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
        let ranks = members(options, site, control)?;
        let schedule = Schedule::new(ranks.len() as u32, options.links.rounds);
        let map = LinkMap {
            ranks,
            rounds: schedule.rounds(),
            sampled: schedule.is_sampled(),
            latency_bytes: sizes[0] as u64,
            bandwidth_bytes: sizes[1] as u64,
            pair_seconds: options.links.pair_time.as_secs_f64(),
            slow_factor: options.links.slow_factor.unwrap_or(2.0),
        };
        let probe = Probe::new(site.comm, sizes, options, control)?;
        Ok(Self {
            control,
            options,
            probe,
            rank: site.comm.rank(),
            schedule,
            map,
            damage: Vec::new(),
        })
    }

    /// With an `allowance`, which must be the same on all ranks, it takes about that long at most.
    pub fn run(
        &mut self,
        recorder: &mut Recorder,
        allowance: Option<Duration>,
    ) -> Result<(), Failure> {
        self.control
            .decide(|| recorder.output().link_map(&self.map, self.schedule.pairs()))?;
        let start = Instant::now();
        let mut links = self.all_rounds(recorder)?;
        let time = start
            .elapsed()
            .max(self.options.links.pair_time * FEWEST_SECOND_LOOKS);
        let time = allowance.map_or(time, |all| time.min(all.saturating_sub(start.elapsed())));
        let places = Places::new(&recorder.run);
        progress::allow_slack(JUDGING.mul_f64(self.schedule.pairs() as f64));
        let verdict = self.judge(&places, &mut links, time, recorder);
        progress::set_awaited(Awaited::All);
        let ranks = self.control.gather(&RankRow {
            rank: self.rank,
            counters: self.probe.counts.counters(),
            ..RankRow::default()
        });
        recorder.wires.read(self.control, Vec::new());
        self.control.decide(|| {
            let report = Report {
                map: &self.map,
                places: &places,
                links: &links,
                verdict: verdict?,
                damage: self.options.validation.map(|_| &self.damage[..]),
            };
            report.write(
                ranks.unwrap_or_default(),
                self.options.output.full,
                recorder,
            )
        })
    }

    /// Lets every rank measure with its partner, if it has one. Rank 0 gets the links.
    fn meet(&mut self, partner: Option<u32>) -> Vec<Link> {
        let (own, damage) = partner.map(|partner| self.probe.meet(partner)).unzip();
        let own = partner.zip(own.flatten());
        self.control.rest();
        if self.options.validation.is_some() {
            let found = self.control.gather(&damage.flatten());
            self.damage.extend(found.into_iter().flatten().flatten());
        }
        let link = |(first, found): (u32, Option<(u32, [f32; 2])>)| {
            let (second, [latency_us, bandwidth_mb_s]) = found?;
            Some(Link {
                ends: [first, second],
                latency_us,
                bandwidth_mb_s,
            })
        };
        (0..)
            .zip(self.control.gather(&own).unwrap_or_default())
            .filter_map(link)
            .collect()
    }

    fn all_rounds(&mut self, recorder: &Recorder) -> Result<Vec<Link>, Failure> {
        let schedule = self.schedule;
        let member = self.map.ranks.binary_search(&self.rank).ok();
        let mut all = Vec::with_capacity(if self.control.is_root() {
            schedule.pairs()
        } else {
            0
        });
        for round in 0..schedule.rounds() {
            let partner = member.and_then(|member| schedule.partner(round, member as u32));
            let links = self.meet(partner.map(|partner| self.map.ranks[partner as usize]));
            self.control.decide(|| {
                recorder
                    .output()
                    .write(&Line::Links(Links::new(&links, false)))
            })?;
            all.extend(links);
        }
        Ok(all)
    }

    /// Rank 0 judges, and the others measure what it asks for. Only its result counts.
    fn judge(
        &mut self,
        places: &Places,
        links: &mut [Link],
        time: Duration,
        recorder: &Recorder,
    ) -> Result<Verdict, Failure> {
        // Gives `None` once rank 0 asks for no more.
        let (is_root, slow_factor) = (self.control.is_root(), self.map.slow_factor as f32);
        let mut alone = |asked: Option<[u32; 2]>| {
            let ends = self.control.decide(|| asked)?;
            let own = ends.iter().position(|end| *end == self.rank);
            // Unbound ranks that wake up together often land on one CPU, which is no fault of the link.
            let cpu = osu_host::current_cpu().filter(|_| own == Some(0));
            let taken = usize::try_from(self.control.most(cpu.map_or(-1, |cpu| cpu as i32)));
            let _detour = taken
                .ok()
                .filter(|_| own == Some(1))
                .and_then(Detour::around);
            Some(self.meet(own.map(|own| ends[1 - own])))
        };
        if !is_root {
            while alone(None).is_some() {}
            return Ok(Verdict::default());
        }
        let (mut deadline, mut written) = (None, Ok(()));
        let verdict = links::judge(places, links, slow_factor, &mut |ends| {
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + time);
            if written.is_err() || Instant::now() > deadline {
                return None;
            }
            let again = alone(Some(ends))?;
            written = recorder
                .output()
                .write(&Line::Links(Links::new(&again, true)));
            again.first().copied()
        });
        alone(None);
        written.map(|()| verdict)
    }
}
