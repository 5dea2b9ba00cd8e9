//! A rank that loads the network, or in the control only its CPU.

use std::time::{Duration, Instant};

use super::cast::Cast;
use super::phase::{Condition, Phase, rest};
use crate::data::Datatype;
use crate::engine::{Buffers, Layout};
use crate::options::Pattern;
use crate::sys::{Comm, Gate, Message, Pages, Streams, Type, thread_cpu_time};

const TAG: i32 = 20;
/// The messages of each pattern that a rank keeps under way.
const LANES: usize = 8;
const RECEIVES: usize = 16;
/// Queues and congestion windows grow for half a slice before the victims start, up to this long.
const LONGEST_RAMP: Duration = Duration::from_millis(50);
const REMEMBERED_POLLS: usize = 1 << 17;

pub struct Congestor<'a> {
    comm: Comm,
    cast: &'a Cast,
    patterns: &'a [Pattern],
    buffers: Buffers,
    /// The CPU time of each poll of the last loaded phase, which the control spends again. Work
    /// without pauses would not do: a library may give up the CPU in each poll.
    costs: Vec<Duration>,
}

impl<'a> Congestor<'a> {
    pub fn layout(bytes: usize) -> Layout {
        Layout {
            send: bytes,
            receive: RECEIVES * bytes,
        }
    }

    pub fn new(comm: Comm, cast: &'a Cast, patterns: &'a [Pattern], bytes: usize) -> Self {
        let buffers = Buffers::apart(Self::layout(bytes), Pages::Default);
        for side in [&buffers.send, &buffers.receive] {
            side.with_bytes(0..side.len(), |bytes| bytes.fill(b'a'));
        }
        Self {
            comm,
            cast,
            patterns,
            buffers,
            costs: Vec::with_capacity(REMEMBERED_POLLS),
        }
    }

    /// Gives the MB/s that this rank received until the victims were done.
    pub fn run(&mut self, phase: Phase) -> f64 {
        let (comm, is_loaded) = (self.comm, phase.condition == Condition::Loaded);
        if phase.condition == Condition::Alone {
            (0..4).for_each(|_| rest(comm));
            return 0.0;
        }
        let receivers = |pattern: &Pattern| self.cast.receivers(comm.rank(), *pattern, phase.cycle);
        let sent = self.patterns.iter().filter(|_| is_loaded).map(receivers);
        let mut turns = Vec::from_iter(sent.map(|ranks| ranks.into_iter().cycle()));
        let (mut streams, lanes) = (self.open(phase.sizes.load), LANES * turns.len());
        if is_loaded {
            self.costs.clear();
        }
        drop(Gate::reach(comm));

        let (start, mut used, mut polls, mut arrived) = (Instant::now(), thread_cpu_time(), 0, 0);
        let mut poll = || {
            for lane in 0..lanes {
                if streams.is_free(lane)
                    && let Some(receiver) = turns[lane / LANES].next()
                {
                    streams.send(lane, receiver);
                }
            }
            arrived += streams.poll();
            used = self.account(is_loaded, polls, used);
            polls += 1;
        };
        poll();
        while start.elapsed() < LONGEST_RAMP.min(phase.slice / 2) {
            poll();
        }
        for _ in 0..2 {
            let mut gate = Gate::reach(comm);
            while !gate.is_open() {
                poll();
            }
        }
        let mb_s = (arrived * phase.sizes.load) as f64 / start.elapsed().as_secs_f64() / 1e6;

        while !(0..lanes).all(|lane| streams.is_free(lane)) {
            streams.poll();
        }
        let mut all_taken = Gate::reach(comm);
        while !all_taken.is_open() {
            streams.poll();
        }
        mb_s
    }

    fn open(&self, bytes: usize) -> Streams {
        let byte = Type::of(Datatype::Char);
        let outgoing = Message::new(&self.buffers.send, 0, bytes, &byte);
        let slot = |slot| Message::new(&self.buffers.receive, slot * bytes, bytes, &byte);
        let (lanes, incoming) = (LANES * self.patterns.len(), (0..RECEIVES).map(slot));
        Streams::open(self.comm, TAG, outgoing, lanes, incoming.collect())
    }

    /// Notes or repeats the cost of a poll that began at the CPU time `before`. Gives the time now.
    fn account(&mut self, is_loaded: bool, poll: usize, before: Duration) -> Duration {
        let mut used = thread_cpu_time();
        if !is_loaded {
            let until = before + self.costs[poll % self.costs.len()];
            while used < until {
                used = thread_cpu_time();
            }
        } else if poll < REMEMBERED_POLLS {
            self.costs.push(used - before);
        } else {
            self.costs[poll % REMEMBERED_POLLS] = used - before;
        }
        used
    }
}
