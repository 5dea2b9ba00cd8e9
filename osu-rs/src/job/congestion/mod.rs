//! `osu congestion`: some hosts measure, alone and while the others load the network.

mod cast;
mod congestor;
mod impact;
mod phase;
mod report;
mod spread;
mod tally;
mod victim;

use std::time::{Duration, Instant};

use cast::Cast;
use congestor::Congestor;
use impact::FEWEST_CYCLES;
use osu_model::catalog;
use phase::{Condition, Phase, Sizes};
use report::Report;
use spread::Spread;
use tally::Tally;
use victim::Victim;

use super::subject::Measurement;
use super::{Recorder, measuring};
use crate::benchmarks::{Help, Ranks, Site, Spec};
use crate::failure::Failure;
use crate::options::{Flags, Options};
use crate::plan::memory;
use crate::ranks::{Control, progress, watchdog};
use crate::sys::{MAX_COUNT, Team};

pub const MEASUREMENT: Measurement = Measurement {
    spec: SPEC,
    defaults: || {
        format!(
            "Defaults: -m 8:128K --timeout {}.",
            DEFAULT_TIMEOUT.as_secs()
        )
    },
    run,
};

const SPEC: Spec = Spec {
    about: Some("Measure some hosts, alone and while the others load the network"),
    ranks: Ranks::Any,
    flags: Flags::SIZES.union(Flags::FULL).union(Flags::CONGESTION),
    idle_flags: Flags::SAMPLING,
    help: &[
        Help {
            flag: 'm',
            value_name: None,
            text: "The victims' messages for latency and allreduce, and for bandwidth, in bytes",
        },
        Help {
            flag: 'f',
            value_name: None,
            text: "Print every victim host, also of more than 16",
        },
    ],
    ..Spec::latency(catalog::CONGESTION)
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MOST_CYCLES: usize = 20;
/// A cycle's nine tests, and about one more for the ramps and the waiting between them.
const SLICES_OF_CYCLE: u32 = 10;
/// The messages double while the shortest possible loaded phase takes less than this part of the time.
const LONGEST_PILOT: u32 = 24;
/// The time may be exceeded by this factor to reach the fewest cycles.
const OVERRUN: f64 = 1.5;

fn run(options: &Options, site: &Site, control: &Control) -> Result<(), Failure> {
    if let Some(wish) = options.buffers.memory {
        let words = wish.placement.words();
        return Err(Failure::Usage(format!(
            "unexpected argument '{words}': a congestion test uses host memory"
        )));
    }
    let sizes = (options.sweep.sizes.ends(SPEC.entry.name)).map_err(Failure::Usage)?;
    let trial = Trial::new(options, sizes, site, control)?;
    measuring::in_rounds(options, site, control, |recorder, _| {
        if options.launch.timeout.is_none() {
            watchdog::watch(DEFAULT_TIMEOUT, site.comm.rank());
        }
        control.decide(|| recorder.warn(&options.idle_warnings(SPEC.entry.name)))?;
        trial.run(recorder, None)
    })
}

fn checked_sizes([min, max]: [Option<usize>; 2], load: usize) -> Result<Sizes, String> {
    let latency = min.unwrap_or(max.unwrap_or(8).min(8));
    let bandwidth = max.unwrap_or(latency.max(128 << 10));
    if latency == 0 || !(latency..=MAX_COUNT).contains(&bandwidth) {
        return Err(format!(
            "-m: a congestion test's messages have from 1 to {MAX_COUNT} bytes"
        ));
    }
    if !(1..=MAX_COUNT).contains(&load) {
        return Err(format!(
            "--congestor-size: a message has from 1 to {MAX_COUNT} bytes"
        ));
    }
    Ok(Sizes {
        latency,
        bandwidth,
        load,
    })
}

enum Role<'a> {
    Victim(Victim<'a>),
    Congestor(Congestor<'a>),
}

impl Role<'_> {
    /// A victim's times in each test, and the MB/s that a congestor received.
    fn play(&mut self, phase: Phase) -> ([Option<Spread>; 3], f64) {
        progress::tick();
        match self {
            Self::Victim(victim) => (victim.run(phase), 0.0),
            Self::Congestor(congestor) => (Default::default(), congestor.run(phase)),
        }
    }
}

/// A congestion test that is ready to be run. All ranks call its methods together.
pub struct Trial<'a> {
    options: &'a Options,
    site: &'a Site,
    control: &'a Control,
    cast: Cast,
    sizes: Sizes,
}

impl<'a> Trial<'a> {
    /// It refuses what cannot run, and leaves nothing behind that would slow other benchmarks.
    pub fn new(
        options: &'a Options,
        sizes: [Option<usize>; 2],
        site: &'a Site,
        control: &'a Control,
    ) -> Result<Self, Failure> {
        let sizes = checked_sizes(sizes, options.congestion.load_bytes).map_err(Failure::Usage)?;
        let cast = control.decide(|| {
            let ranks = &site.run.as_ref().expect("rank 0 has the survey").ranks;
            let places = (site.hosts.labels().cloned()).zip(ranks.iter().map(|rank| rank.node));
            Cast::new(places.collect(), &options.congestion)
        });
        let cast: Cast = cast.map_err(Failure::Usage)?;
        let needed = match cast.is_victim(site.comm.rank()) {
            true => Victim::bytes(sizes),
            false => Congestor::layout(sizes.load).sides().iter().sum(),
        };
        let remedy = "; lower the sizes with -m and --congestor-size";
        memory::reserve(control, needed as u64, osu_host::memory_room(), remedy)?;
        Ok(Self {
            options,
            site,
            control,
            cast,
            sizes,
        })
    }

    /// With an `allowance`, which must be the same on all ranks, it takes about that long at most.
    pub fn run(&self, recorder: &mut Recorder, allowance: Option<Duration>) -> Result<(), Failure> {
        let allowance = allowance.unwrap_or(Duration::MAX);
        let time = self.options.congestion.time.min(allowance);
        let limit = time.mul_f64(OVERRUN).min(allowance);
        // A congestor finishes nothing of its own during a phase, and rank 0 resamples at the end.
        progress::allow_slack(time / FEWEST_CYCLES as u32 + Duration::from_secs(2));
        let (sizes, tally) =
            (recorder.wires).overload(self.control, self.site, || self.measure(time, limit));
        self.control.decide(|| {
            let report = Report {
                options: self.options,
                cast: &self.cast,
                tally: &tally,
                sizes,
            };
            report.write(recorder)
        })
    }

    fn measure(&self, time: Duration, limit: Duration) -> (Sizes, Tally) {
        let (start, comm, cast) = (Instant::now(), self.site.comm, &self.cast);
        let is_victim = cast.is_victim(comm.rank());
        let team = Team::split(comm, is_victim);
        let patterns = &self.options.congestion.patterns;
        let mut role = match is_victim {
            true => Role::Victim(Victim::new(comm, cast, team, self.sizes)),
            false => Role::Congestor(Congestor::new(comm, cast, patterns, self.sizes.load)),
        };
        let sizes = self.pilot(&mut role, time / LONGEST_PILOT);

        let (mut tally, slice) = (
            Tally::default(),
            time / SLICES_OF_CYCLE / MOST_CYCLES as u32,
        );
        for cycle in 0..MOST_CYCLES {
            let (began, mut conditions) = (Instant::now(), Condition::ALL);
            cast.random(cycle).shuffle(&mut conditions);
            let (mut spreads, mut load_mb_s) = (<[_; 3]>::default(), 0.0);
            for condition in conditions {
                let (times, mb_s) = role.play(Phase {
                    condition,
                    cycle,
                    sizes,
                    slice,
                });
                (spreads[condition as usize], load_mb_s) = (times, load_mb_s + mb_s);
            }
            tally.add(self.control, cast, &spreads, load_mb_s);
            let end = if cycle + 1 < FEWEST_CYCLES {
                limit
            } else {
                time
            };
            if self
                .control
                .decide(|| start.elapsed() + began.elapsed() > end)
            {
                break;
            }
        }
        (sizes, tally)
    }

    /// The largest sizes at which a loaded phase is short enough. It also warms everything up, and
    /// gives the first control a load to imitate.
    fn pilot(&self, role: &mut Role, longest: Duration) -> Sizes {
        let mut is_slow = |sizes| {
            let start = Instant::now();
            role.play(Phase {
                condition: Condition::Loaded,
                cycle: 0,
                sizes,
                slice: Duration::ZERO,
            });
            self.control.decide(|| start.elapsed() > longest)
        };
        // Making connections, or one lost packet, can hold up a single try.
        let mut rungs = self.sizes.ladder().into_iter();
        let last = rungs.find(|&sizes| is_slow(sizes) && sizes != self.sizes && is_slow(sizes));
        last.unwrap_or(self.sizes)
    }
}
