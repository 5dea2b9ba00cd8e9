//! `osu link-map`: every pair of ranks or nodes, in rounds of disjoint pairs.

mod pair;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use osu_host::Detour;
use osu_model::links::{self, Link, Places, Schedule, Verdict};
use osu_model::record::{Line, LinkMap, Links, Warning};
use pair::Probe;

use super::{Control, Recorder, measuring, progress, unix_time};
use crate::benchmarks::{Flags, Ranks, Site, Spec};
use crate::cli::options::{Options, SizeRange};
use crate::failure::Failure;

pub const SPEC: Spec = Spec {
    name: "link_map",
    ranks: Ranks::AtLeastTwo,
    flags: Flags::SIZES.union(Flags::FULL).union(Flags::LINKS),
    idle_flags: Flags::DEVICE.union(Flags::SAMPLING),
    ..Spec::LATENCY
};

/// Up to this many ranks, the table has every pair.
const LISTED_RANKS: usize = 16;
/// Suspects get as long as the rounds took, and at least this many of a pair's budgets.
const FEWEST_SECOND_LOOKS: u32 = 300;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

pub fn run(options: &Options, site: &Site, control: &Control) -> Result<(), Failure> {
    if let Some(word) = options.placement.first() {
        return Err(Failure::Usage(format!(
            "unexpected argument '{word}': a link map uses host memory"
        )));
    }
    let survey = Survey::new(options, options.message_size, site, control)?;
    measuring::in_rounds(options, site, control, |recorder, _| {
        if options.timeout.is_none() {
            // Rank 0 is silent while it judges the links.
            let judging = Duration::from_micros(5 * survey.schedule.pairs() as u64);
            let timeout = DEFAULT_TIMEOUT.max(options.links.pair_time * 10) + judging;
            progress::watch(Duration::from_secs(timeout.as_secs()), site.comm.rank);
        }
        control.decide(|| recorder.warn(&options.idle_warnings(SPEC.name)))?;
        survey.run(recorder)
    })
}

/// The ranks that take part.
fn members(options: &Options, site: &Site, control: &Control) -> Result<Vec<u32>, Failure> {
    if !options.links.nodes {
        return Ok((0..site.comm.size).collect());
    }
    let own = osu_host::describe();
    control.judge(&(own.node.id, own.rank.host), |hosts| {
        let mut seen = HashSet::new();
        let firsts = (0..).zip(&hosts).filter(|(_, host)| seen.insert(*host));
        match firsts.map(|(rank, _)| rank).collect::<Vec<_>>() {
            ranks if ranks.len() > 1 => Ok(ranks),
            _ => Err(Failure::Usage(format!(
                "--nodes needs two nodes, and all ranks run on {}",
                hosts[0].1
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
}

impl<'a> Survey<'a> {
    pub fn new(
        options: &'a Options,
        sizes: Option<SizeRange>,
        site: &Site,
        control: &'a Control,
    ) -> Result<Self, Failure> {
        let sizes = pair::sizes(sizes.unwrap_or_default()).map_err(Failure::Usage)?;
        SPEC.fit_ranks(site.comm.size)?;
        let ranks = members(options, site, control)?;
        let schedule = Schedule::new(ranks.len() as u32, options.links.rounds);
        let map = LinkMap {
            ranks,
            rounds: schedule.rounds(),
            sampled: schedule.is_sampled(),
            latency_bytes: sizes[0] as u64,
            bandwidth_bytes: sizes[1] as u64,
            pair_seconds: options.links.pair_time.as_secs_f64(),
            slow_factor: options.links.slow_factor,
        };
        let probe = control.all_succeed(Probe::new(site.comm, sizes, options.links.pair_time))?;
        Ok(Self {
            control,
            options,
            probe,
            rank: site.comm.rank,
            schedule,
            map,
        })
    }

    pub fn run(&self, recorder: &mut Recorder) -> Result<(), Failure> {
        self.control
            .decide(|| recorder.output().link_map(&self.map, self.schedule.pairs()))?;
        let start = Instant::now();
        let mut links = self.all_rounds(recorder)?;
        let time = start
            .elapsed()
            .max(self.options.links.pair_time * FEWEST_SECOND_LOOKS);
        let places = Places::new(&recorder.run);
        let verdict = self.judge(&places, &mut links, time, recorder);
        progress::end_pairs();
        self.control
            .decide(|| self.report(&places, &links, verdict?, recorder))
    }

    /// Lets every rank measure with its partner, if it has one. Rank 0 gets the links.
    fn meet(&self, partner: Option<u32>) -> Vec<Link> {
        progress::pair_with(partner);
        let own = partner.and_then(|partner| Some((partner, self.probe.measure(partner)?)));
        progress::pair_with(None);
        self.control.rest();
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

    fn all_rounds(&self, recorder: &Recorder) -> Result<Vec<Link>, Failure> {
        let (ranks, schedule) = (&self.map.ranks, self.schedule);
        let member = ranks.binary_search(&self.rank).ok();
        let mut all = Vec::with_capacity(if self.control.is_root() {
            schedule.pairs()
        } else {
            0
        });
        for round in 0..schedule.rounds() {
            let partner = member.and_then(|member| schedule.partner(round, member as u32));
            let links = self.meet(partner.map(|partner| ranks[partner as usize]));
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
        &self,
        places: &Places,
        links: &mut [Link],
        time: Duration,
        recorder: &Recorder,
    ) -> Result<Verdict, Failure> {
        // Gives `None` once rank 0 asks for no more.
        let alone = |asked: Option<[u32; 2]>| {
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
        if !self.control.is_root() {
            while alone(None).is_some() {}
            return Ok(Verdict::default());
        }
        let (mut deadline, mut written) = (None, Ok(()));
        let verdict = links::judge(places, links, self.map.slow_factor as f32, &mut |ends| {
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

    fn report(
        &self,
        places: &Places,
        links: &[Link],
        verdict: Verdict,
        recorder: &mut Recorder,
    ) -> Result<(), Failure> {
        let classes = links::summarize(places, links);
        recorder
            .output()
            .link_classes(&self.map, &classes, verdict.slow.len(), unix_time())?;
        if self.options.full || self.map.ranks.len() <= LISTED_RANKS {
            let mut listed = links.to_vec();
            listed.sort_unstable_by_key(|link| link.ends);
            recorder.output().pairs(places, &listed)?;
        }
        let mut warnings = Vec::new();
        if verdict.unconfirmed > 0 {
            let message = format!(
                "{} more links looked slow, but time ran out before they were measured alone; if the pairs of a round contend for the network, raise --slow-factor",
                verdict.unconfirmed
            );
            warnings.push(Warning::new("unconfirmed_links", message));
        }
        let lone = classes.iter().filter(|(_, summary)| summary.links == 1);
        warnings.extend(lone.map(|(class, _)| {
            let message = format!(
                "there is only one {} link, so it has no like to be compared with",
                class.name()
            );
            Warning::new("lone_link", message)
        }));
        let is_clear = verdict.slow.is_empty() && warnings.is_empty();
        let all_clear = is_clear.then(|| {
            format!(
                "No link is over {} times worse than its like.",
                self.map.slow_factor
            )
        });
        recorder
            .output()
            .findings(&verdict.slow, all_clear.as_deref())?;
        recorder.warn(&warnings)
    }
}
