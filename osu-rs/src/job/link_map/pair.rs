//! One pair's measurement, within its time budget.
//!
//! The lower rank leads, and alone reads the clock. The tag of each of its messages says which
//! size of answer it wants, so the other rank follows without a schedule of its own, and damaged
//! bytes cannot derail it.

use osu_model::phase::Phase;
use serde::{Deserialize, Serialize};

use crate::data::{Datatype, Init, Mismatch, Stream};
use crate::engine::{Buffers, Counts, Events, Layout, Policy, Stock};
use crate::failure::Failure;
use crate::options::Options;
use crate::plan::memory;
use crate::ranks::Control;
use crate::ranks::progress::{self, Awaited};
use crate::sys::{Buffer, Comm, MAX_COUNT, Message, Pages, Type, now};

/// The bytes of a message that only asks or answers.
const SHORTEST: usize = 8;
/// The places of that size, of the one for latency, and of the first of the ramp, among a probe's.
const STEPS: [usize; 3] = [0, 1, 2];
/// Added to the last step that was reached, it makes the tag that ends a pair's measurement.
const DONE: usize = 100;
const ANSWER_TAG: i32 = 1;
/// With `-c`, each size that was measured goes each way this often.
const CHECKED_ROUNDS: u64 = 3;
const MOST_ROUND_TRIPS: usize = 200;
const MOST_TRANSFERS: usize = 9;
/// The shares of a pair's time for its latency, and for its bandwidth in one direction.
const SHARES: [f64; 2] = [0.2, 0.4];
/// A stream is timed over at least so many messages.
const FEWEST_STREAMED: u32 = 2;
/// Messages grow from this size by this factor.
const RAMP: [usize; 2] = [4096, 4];

/// The sizes for latency and for bandwidth.
pub fn sizes([min, max]: [Option<usize>; 2]) -> Result<[usize; 2], String> {
    let min = min.unwrap_or(SHORTEST);
    match [min, max.unwrap_or(min.max(1 << 20))] {
        [min, max] if min >= SHORTEST && (min..=MAX_COUNT).contains(&max) => Ok([min, max]),
        _ => Err(format!(
            "-m: a link map's messages have from {SHORTEST} to {MAX_COUNT} bytes"
        )),
    }
}

/// A wrong byte in a message of `size`, from the first of the `ends` to the second.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Damage {
    pub ends: [u32; 2],
    pub size: usize,
    pub wrong: Mismatch,
}

/// How long a pair may take, and how large its messages may grow.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub seconds: f64,
    pub bytes: usize,
    /// Messages grow while the next is expected within this many times a direction's share of the time.
    pub patience: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Figures {
    pub latency_us: f32,
    pub bandwidth_mb_s: f32,
    /// The size of the messages for bandwidth, in the direction in which they stayed smaller.
    pub bytes: u32,
}

pub struct Probe {
    wire: Wire,
    /// With `-c`: its own buffers, and the unchecked exchanges before each checked one.
    checked: Option<(Buffers, u32)>,
    /// Over all pairs so far.
    pub counts: Counts,
}

struct Wire {
    comm: Comm,
    /// The size at each step.
    sizes: Vec<usize>,
    buffers: Buffers,
}

fn message(buffer: &Buffer, bytes: usize) -> Message {
    Message::new(buffer, 0, bytes, &Type::of(Datatype::Char))
}

/// The median of up to `most` times, taken until `end`. There is always one.
fn median(most: usize, end: f64, mut time: impl FnMut() -> f64) -> f64 {
    let mut times = vec![time()];
    while times.len() < most && now() + times[times.len() - 1] < end {
        times.push(time());
    }
    times.sort_unstable_by(f64::total_cmp);
    times[(times.len() - 1) / 2]
}

/// Four digits are more than is known, and keep a large record small.
fn rounded(value: f64) -> f32 {
    format!("{value:.3e}").parse().expect("a number reads back")
}

impl Probe {
    /// All ranks call this together.
    pub fn new(
        comm: Comm,
        [small, large]: [usize; 2],
        options: &Options,
        control: &Control,
    ) -> Result<Self, Failure> {
        let (layout, sets) = (
            Layout::both(large),
            1 + u64::from(options.validation.is_some()),
        );
        memory::reserve(
            control,
            sets * 2 * large as u64,
            osu_host::memory_room(),
            memory::LOWER_SIZES,
        )?;
        let mut stock = Stock::new(Policy::PLAIN, comm.rank());
        stock.begin([Init::Byte(b'a'); 2], Datatype::Char, layout);
        let grow = |bytes: &usize| (*bytes < large).then(|| large.min(bytes * RAMP[1]));
        let ramp = std::iter::successors(Some(large.min(RAMP[0])), grow);
        Ok(Self {
            wire: Wire {
                comm,
                sizes: [SHORTEST, small].into_iter().chain(ramp).collect(),
                buffers: stock.take(layout),
            },
            checked: (options.validation)
                .map(|unchecked| (Buffers::apart(layout, Pages::Default), unchecked)),
            counts: Counts::new(Events::default()),
        })
    }

    /// Both ranks call this. The lower one gets the figures, and each the first damage that it found.
    pub fn meet(&mut self, partner: u32, bounds: Bounds) -> (Option<Figures>, Option<Damage>) {
        let leads = self.wire.comm.rank() < partner;
        let (figures, last_step) = self.converse(partner, leads, |wire| wire.lead(partner, bounds));
        (
            figures,
            self.check(partner, &self.wire.sizes[STEPS[1]..=last_step]),
        )
    }

    /// Both ranks call this. The one that `sends` gets the MB/s.
    pub fn stream(&mut self, partner: u32, sends: bool, bounds: Bounds) -> Option<f32> {
        self.converse(partner, sends, |wire| wire.stream(partner, bounds))
            .0
    }

    /// `lead` gives its result and the last step that it reached, and both ranks get that step.
    fn converse<T>(
        &mut self,
        partner: u32,
        leads: bool,
        lead: impl FnOnce(&Wire) -> (T, usize),
    ) -> (Option<T>, usize) {
        let wire = &self.wire;
        progress::set_awaited(Awaited::Partner(partner));
        self.counts.span(|counts| {
            // The first exchange waits for the partner, and makes the connection.
            counts.phase(Phase::Warmup, None, None, || match leads {
                true => drop(wire.exchange(partner, STEPS[0], STEPS[0])),
                false => drop(wire.answer(partner)),
            });
            counts.phase(Phase::Timed, None, None, || {
                if !leads {
                    return (None, wire.follow(partner));
                }
                let (result, last_step) = lead(wire);
                let done = message(&wire.buffers.send, SHORTEST);
                wire.comm.send(&done, partner, (DONE + last_step) as i32);
                (Some(result), last_step)
            })
        })
    }

    fn check(&self, partner: u32, sizes: &[usize]) -> Option<Damage> {
        let ((buffers, unchecked), comm) = (self.checked.as_ref()?, self.wire.comm);
        let rounds = sizes
            .iter()
            .flat_map(|&size| (0..CHECKED_ROUNDS).map(move |_| size));
        let mut first = None;
        for (round, size) in (0..).zip(rounds) {
            let [outgoing, incoming] =
                [&buffers.send, &buffers.receive].map(|side| message(side, size));
            outgoing
                .with_bytes(|bytes| Stream::new(comm.rank(), partner as usize, round).fill(bytes));
            for _ in 0..=*unchecked {
                if comm.rank() < partner {
                    comm.send(&outgoing, partner, ANSWER_TAG);
                    comm.receive(&incoming, partner, ANSWER_TAG);
                } else {
                    comm.receive(&incoming, partner, ANSWER_TAG);
                    comm.send(&outgoing, partner, ANSWER_TAG);
                }
                progress::tick();
            }
            let expected = Stream::new(partner, comm.rank() as usize, round);
            let wrong = incoming.with_bytes(|bytes| expected.check(bytes)).err();
            let ends = [partner, comm.rank()];
            first = first.or(wrong.map(|wrong| Damage { ends, size, wrong }));
        }
        first
    }
}

impl Wire {
    fn lead(&self, partner: u32, bounds: Bounds) -> (Figures, usize) {
        let [short, small, _] = STEPS;
        let end = now() + SHARES[0] * bounds.seconds;
        let round_trip = median(MOST_ROUND_TRIPS, end, || {
            self.exchange(partner, small, small)
        });
        let sent = self.bandwidth(round_trip, bounds, |step| {
            self.exchange(partner, step, short)
        });
        let received = self.bandwidth(round_trip, bounds, |step| {
            self.exchange(partner, short, step)
        });
        let figures = Figures {
            latency_us: rounded(round_trip / 2.0 * 1e6),
            bandwidth_mb_s: rounded(sent.0.min(received.0) / 1e6),
            bytes: self.sizes[sent.1.min(received.1)] as u32,
        };
        (figures, sent.1.max(received.1))
    }

    /// In bytes a second, at the largest size that the `bounds` allow, and that size's step.
    fn bandwidth(
        &self,
        round_trip: f64,
        bounds: Bounds,
        transfer: impl Fn(usize) -> f64,
    ) -> (f64, usize) {
        let share = SHARES[1] * bounds.seconds;
        let end = now() + share;
        let (step, first) = self.ramp(round_trip, bounds.patience * share, bounds.bytes, &transfer);
        // The first message of a size may meet cold memory, or pass a rate limit in a burst.
        let seconds = match now() + first < end || bounds.patience > 1.0 && first < share {
            true => median(MOST_TRANSFERS, end, || transfer(step)),
            false => first,
        };
        (self.sizes[step] as f64 / seconds, step)
    }

    /// Sends ever larger messages, up to `bytes`, while the next should take under `longest`
    /// seconds. Gives the last one's step and time.
    fn ramp(
        &self,
        round_trip: f64,
        longest: f64,
        bytes: usize,
        transfer: impl Fn(usize) -> f64,
    ) -> (usize, f64) {
        let mut step = STEPS[2];
        loop {
            let seconds = transfer(step);
            let next = round_trip + (seconds - round_trip).max(0.0) * RAMP[1] as f64;
            if next >= longest || self.sizes.get(step + 1).is_none_or(|size| *size > bytes) {
                return (step, seconds);
            }
            step += 1;
        }
    }

    /// The MB/s of one message after another. The ramp gives the other flows time to start.
    fn stream(&self, partner: u32, bounds: Bounds) -> (f32, usize) {
        let (end, transfer) = (now() + bounds.seconds, |step| {
            self.exchange(partner, step, STEPS[0])
        });
        let (step, _) = self.ramp(
            0.0,
            bounds.patience * bounds.seconds,
            bounds.bytes,
            transfer,
        );
        let (mut count, mut seconds) = (0, 0.0);
        while count < FEWEST_STREAMED || now() < end {
            (count, seconds) = (count + 1, seconds + transfer(step));
        }
        (
            rounded(f64::from(count) * self.sizes[step] as f64 / seconds / 1e6),
            step,
        )
    }

    /// The seconds of one message and its answer, each of the size at its step.
    fn exchange(&self, partner: u32, asking: usize, answering: usize) -> f64 {
        let order = message(&self.buffers.send, self.sizes[asking]);
        let answer = message(&self.buffers.receive, self.sizes[answering]);
        let start = now();
        self.comm.send(&order, partner, answering as i32);
        self.comm.receive(&answer, partner, ANSWER_TAG);
        let seconds = now() - start;
        progress::tick();
        // A coarse clock may not have moved.
        seconds.max(1e-9)
    }

    /// Answers until the leader is done, and gives the last step that it reached.
    fn follow(&self, leader: u32) -> usize {
        loop {
            if let Some(last_step) = self.answer(leader) {
                return last_step;
            }
        }
    }

    fn answer(&self, leader: u32) -> Option<usize> {
        let any_order = message(&self.buffers.receive, self.buffers.receive.len());
        let step = self.comm.receive_any(&any_order, leader) as usize;
        if step < DONE {
            let answer = message(&self.buffers.send, self.sizes[step]);
            self.comm.send(&answer, leader, ANSWER_TAG);
        }
        progress::tick();
        step.checked_sub(DONE)
    }
}
