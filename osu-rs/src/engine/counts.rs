//! What the operating system counts while a rank measures.

use osu_host::{Probe, Tally, Usage};
use osu_model::phase::Phase;
use osu_model::record::Counters;

use super::{Events, marks};

pub struct Counts {
    probe: Probe,
    tally: Tally,
    pub events: Events,
}

impl Counts {
    pub fn new(events: Events) -> Self {
        Self {
            probe: Probe::open(),
            tally: Tally::default(),
            events,
        }
    }

    /// Counts the scheduler's and the cgroups' doings round `work`, which holds whole phases.
    /// Reading their files takes long enough to show in a peer's first iteration.
    pub fn span<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.probe.read();
        let result = work(self);
        self.tally.add_span(&before, &self.probe.read());
        result
    }

    /// Marks and counts a warm-up or a timed loop.
    pub fn phase<T>(
        &mut self,
        phase: Phase,
        size: Option<u64>,
        iterations: Option<u64>,
        work: impl FnOnce() -> T,
    ) -> T {
        let before = Usage::now();
        if phase == Phase::Timed {
            self.events.start();
        }
        marks::enter(phase, size, iterations);
        let result = work();
        marks::enter(Phase::Setup, size, None);
        if phase == Phase::Timed {
            self.events.stop();
            self.tally.add_timed(&before, &Usage::now());
        } else {
            self.tally.add_warmup(&before, &Usage::now());
        }
        result
    }

    pub fn counters(&self) -> Counters {
        self.tally.counters()
    }

    pub fn reset(&mut self) {
        self.tally = Tally::default();
    }
}
