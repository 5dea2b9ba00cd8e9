//! Brings the ranks together in pairs: in the rounds, and afterwards as rank 0's analysis asks.

use std::time::{Duration, Instant};

use osu_host::Detour;
use osu_model::links::{
    self, Bench, Class, Examination, Flow, Link, Places, Reading, Rules, Schedule,
};
use osu_model::record::{Line, LinkSizes, Links, RankRow};
use serde::{Deserialize, Serialize};

use super::pair::{Bounds, Damage, Figures, Probe};
use crate::failure::Failure;
use crate::job::Recorder;
use crate::ranks::Control;

/// So many pairs of a class are tried to choose its message size, from so many rounds at most.
const PILOTS: usize = 3;
const PILOTS_ROUNDS: u32 = 64;
/// A class gets a size with room to spare, and a suspect all the time it needs to reach that size.
const PILOTS_PATIENCE: f64 = 0.5;
const SUSPECTS_PATIENCE: f64 = 4.0;

/// By class: the size at which all its links are to be measured. A lone link needs none.
pub type Sizes = [Option<u32>; Class::ALL.len()];

/// On rank 0, the links of the rounds.
#[derive(Default)]
pub struct Measured {
    pub links: Vec<Link>,
    /// Whether each stayed below the size of its class.
    short: Vec<bool>,
}

/// What rank 0 asks of the others.
#[derive(Serialize, Deserialize)]
enum Order {
    Alone([u32; 2]),
    Together(Vec<Flow>, u32),
    Done,
}

/// All ranks call its methods together.
pub struct Meetings<'a> {
    control: &'a Control,
    probe: Probe,
    pub places: Places,
    rank: u32,
    pair_seconds: f64,
    pub sizes: Sizes,
    /// With `-c`. Rank 0 has each wrong message so far.
    pub damage: Option<Vec<Damage>>,
}

impl<'a> Meetings<'a> {
    pub fn new(
        control: &'a Control,
        probe: Probe,
        places: Places,
        rank: u32,
        checks: bool,
    ) -> Self {
        Self {
            control,
            probe,
            places,
            rank,
            pair_seconds: 0.0,
            sizes: Sizes::default(),
            damage: checks.then(Vec::new),
        }
    }

    pub fn counters(&self) -> RankRow {
        RankRow {
            rank: self.rank,
            counters: self.probe.counts.counters(),
            ..RankRow::default()
        }
    }

    /// Gives rank 0 the time that a pair of the slowest class takes.
    pub fn choose_sizes(&mut self, members: &[u32], pair_time: Duration) -> Duration {
        self.pair_seconds = pair_time.as_secs_f64();
        let schedule = Schedule::new(members.len() as u32, Some(PILOTS_ROUNDS));
        let mut pilots = Class::ALL.map(|_| Vec::new());
        for round in 0..schedule.rounds() {
            for (member, &rank) in (0..).zip(members) {
                if let Some(partner) = schedule
                    .partner(round, member)
                    .filter(|partner| *partner > member)
                {
                    let ends = [rank, members[partner as usize]];
                    let known = &mut pilots[self.places.class(ends) as usize];
                    known.extend((known.len() < PILOTS).then_some(ends));
                }
            }
        }
        let (mut sizes, mut cost) = (Sizes::default(), Duration::ZERO);
        for (size, pilots) in sizes
            .iter_mut()
            .zip(pilots)
            .filter(|(_, pilots)| pilots.len() > 1)
        {
            let mut quickest = Duration::MAX;
            for ends in pilots {
                let start = Instant::now();
                let found = self.alone(ends, PILOTS_PATIENCE);
                (*size, quickest) = (
                    (*size).max(found.first().map(|(_, bytes)| *bytes)),
                    quickest.min(start.elapsed()),
                );
            }
            cost = cost.max(quickest);
        }
        self.sizes = self.control.decide(|| sizes);
        cost
    }

    fn bounds(&self, partner: u32, pair_times: u32, patience: f64) -> Bounds {
        let size = self.sizes[self.places.class([self.rank, partner]) as usize];
        Bounds {
            seconds: self.pair_seconds * f64::from(pair_times),
            bytes: size.map_or(usize::MAX, |bytes| bytes as usize),
            patience,
        }
    }

    /// Lets every rank measure with its partner, if it has one. Rank 0 gets the links and their sizes.
    fn meet(&mut self, partner: Option<u32>, patience: f64) -> Vec<(Link, u32)> {
        let (own, damage) = partner
            .map(|partner| self.probe.meet(partner, self.bounds(partner, 1, patience)))
            .unzip();
        let own = partner.zip(own.flatten());
        self.control.rest();
        if let Some(known) = &mut self.damage {
            known.extend(
                self.control
                    .gather(&damage.flatten())
                    .into_iter()
                    .flatten()
                    .flatten(),
            );
        }
        let link = |(first, found): (u32, Option<(u32, Figures)>)| {
            let (
                second,
                Figures {
                    latency_us,
                    bandwidth_mb_s,
                    bytes,
                },
            ) = found?;
            Some((
                Link {
                    ends: [first, second],
                    latency_us,
                    bandwidth_mb_s,
                },
                bytes,
            ))
        };
        (0..)
            .zip(self.control.gather(&own).unwrap_or_default())
            .filter_map(link)
            .collect()
    }

    fn alone(&mut self, ends: [u32; 2], patience: f64) -> Vec<(Link, u32)> {
        let own = ends.iter().position(|end| *end == self.rank);
        // Unbound ranks that wake up together often land on one CPU, which is no fault of the link.
        let cpu = osu_host::current_cpu().filter(|_| own == Some(0));
        let taken = usize::try_from(self.control.most(cpu.map_or(-1, |cpu| cpu as i32)));
        let _detour = taken
            .ok()
            .filter(|_| own == Some(1))
            .and_then(Detour::around);
        self.meet(own.map(|own| ends[1 - own]), patience)
    }

    /// Rank 0 gets each flow's MB/s.
    fn together(&mut self, flows: &[Flow], pair_times: u32) -> Vec<f32> {
        let own = flows
            .iter()
            .find(|flow| flow.contains(&self.rank))
            .and_then(|&[from, to]| {
                let partner = if from == self.rank { to } else { from };
                self.probe.stream(
                    partner,
                    from == self.rank,
                    self.bounds(partner, pair_times, 1.0),
                )
            });
        self.control.rest();
        let all = self.control.gather(&own).unwrap_or_default();
        flows
            .iter()
            .filter_map(|[from, _]| *all.get(*from as usize)?)
            .collect()
    }

    fn short_bytes(&self, (link, bytes): (Link, u32)) -> Option<u32> {
        Some(bytes).filter(|bytes| Some(*bytes) < self.sizes[self.places.class(link.ends) as usize])
    }

    pub fn all_rounds(
        &mut self,
        members: &[u32],
        schedule: Schedule,
        recorder: &Recorder,
    ) -> Result<Measured, Failure> {
        let member = members.binary_search(&self.rank).ok();
        let mut all = Measured::default();
        if self.control.is_root() {
            all.links.reserve_exact(schedule.pairs());
        }
        for round in 0..schedule.rounds() {
            let partner = member.and_then(|member| schedule.partner(round, member as u32));
            let found = self.meet(partner.map(|partner| members[partner as usize]), 1.0);
            self.control.decide(|| write(&found, false, recorder))?;
            all.links.extend(found.iter().map(|(link, _)| link));
            all.short
                .extend(found.iter().map(|found| self.short_bytes(*found).is_some()));
        }
        Ok(all)
    }

    /// Rank 0 judges, and the others measure what it asks for. Only its result counts.
    pub fn examine(
        &mut self,
        measured: &mut Measured,
        rules: &Rules,
        time: Duration,
        recorder: &Recorder,
    ) -> Result<Examination, Failure> {
        while !self.control.is_root() {
            match self.control.decide(|| Order::Done) {
                Order::Alone(ends) => drop(self.alone(ends, SUSPECTS_PATIENCE)),
                Order::Together(flows, pair_times) => drop(self.together(&flows, pair_times)),
                Order::Done => return Ok(Examination::default()),
            }
        }
        let places = self.places.clone();
        let mut conductor = Conductor {
            meetings: self,
            short: &measured.short,
            recorder,
            time,
            written: Ok(()),
        };
        let found = links::examine(&places, &mut measured.links, rules, &mut conductor);
        let written = conductor.written;
        self.control.decide(|| Order::Done);
        written.map(|()| found)
    }
}

fn write(found: &[(Link, u32)], alone: bool, recorder: &Recorder) -> Result<(), Failure> {
    let (links, sizes): (Vec<_>, Vec<_>) = found.iter().copied().unzip();
    let mut output = recorder.output();
    output.write(&Line::Links(Links::new(&links, alone)))?;
    output.write(&Line::LinkSizes(LinkSizes::new(sizes)))
}

/// Rank 0's way to have the analysis's measurements made.
struct Conductor<'a, 'b> {
    meetings: &'b mut Meetings<'a>,
    short: &'b [bool],
    recorder: &'b Recorder,
    /// What is left for measuring.
    time: Duration,
    written: Result<(), Failure>,
}

impl Conductor<'_, '_> {
    fn order<T>(&mut self, order: Order, own_part: impl FnOnce(&mut Meetings) -> T) -> Option<T> {
        if self.written.is_err() || self.time.is_zero() {
            return None;
        }
        let start = Instant::now();
        self.meetings.control.decide(|| order);
        let result = own_part(self.meetings);
        self.time = self.time.saturating_sub(start.elapsed());
        Some(result)
    }
}

impl Bench for Conductor<'_, '_> {
    fn was_short(&self, index: usize) -> bool {
        self.short[index]
    }

    fn alone(&mut self, ends: [u32; 2]) -> Option<Reading> {
        let found = self.order(Order::Alone(ends), |meetings| {
            meetings.alone(ends, SUSPECTS_PATIENCE)
        })?;
        self.written = write(&found, true, self.recorder);
        let found = *found.first()?;
        Some(Reading::new(found.0, self.meetings.short_bytes(found)))
    }

    fn together(&mut self, flows: &[Flow], pair_times: u32) -> Option<Vec<f32>> {
        self.order(Order::Together(flows.to_vec(), pair_times), |meetings| {
            meetings.together(flows, pair_times)
        })
    }
}
