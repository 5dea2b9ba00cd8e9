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
/// Messages grow from this size by this factor, for as long as the next one fits the time left.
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

pub struct Probe {
    wire: Wire,
    budget: f64,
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
            budget: options.links.pair_time.as_secs_f64(),
            checked: (options.validation)
                .map(|unchecked| (Buffers::apart(layout, Pages::Default), unchecked)),
            counts: Counts::new(Events::default()),
        })
    }

    /// Both ranks call this. The lower one gets the latency in µs and the bandwidth in MB/s, and
    /// each gets the first damage that it found.
    pub fn meet(&mut self, partner: u32) -> (Option<[f32; 2]>, Option<Damage>) {
        let (wire, leads) = (&self.wire, self.wire.comm.rank() < partner);
        progress::set_awaited(Awaited::Partner(partner));
        let (figures, last_step) = self.counts.span(|counts| {
            // The first exchange waits for the partner, and makes the connection.
            counts.phase(Phase::Warmup, None, None, || match leads {
                true => drop(wire.exchange(partner, STEPS[0], STEPS[0])),
                false => drop(wire.answer(partner)),
            });
            counts.phase(Phase::Timed, None, None, || match leads {
                true => wire.lead(partner, self.budget),
                false => (None, wire.follow(partner)),
            })
        });
        (
            figures,
            self.check(partner, &wire.sizes[STEPS[1]..=last_step]),
        )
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
    /// Gives the figures, and the last step that was reached.
    fn lead(&self, partner: u32, budget: f64) -> (Option<[f32; 2]>, usize) {
        let ([short, small, _], start) = (STEPS, now());
        let [quick, there, back] = [0.2, 0.6, 1.0].map(|share| start + share * budget);
        let round_trip = median(MOST_ROUND_TRIPS, quick, || {
            self.exchange(partner, small, small)
        });
        let sent = self.bandwidth(round_trip, there, |step| {
            self.exchange(partner, step, short)
        });
        let received = self.bandwidth(round_trip, back, |step| self.exchange(partner, short, step));
        let last_step = sent.1.max(received.1);
        let done = message(&self.buffers.send, SHORTEST);
        self.comm.send(&done, partner, (DONE + last_step) as i32);
        let figures = [round_trip / 2.0 * 1e6, sent.0.min(received.0) / 1e6];
        (Some(figures.map(rounded)), last_step)
    }

    /// In bytes a second, at the largest size that can be moved before `end`, and that size's step.
    fn bandwidth(
        &self,
        round_trip: f64,
        end: f64,
        transfer: impl Fn(usize) -> f64,
    ) -> (f64, usize) {
        let mut step = STEPS[2];
        loop {
            let seconds = transfer(step);
            let next = round_trip + (seconds - round_trip).max(0.0) * RAMP[1] as f64;
            if step + 1 < self.sizes.len() && now() + next < end {
                step += 1;
                continue;
            }
            let mut taken = Some(seconds);
            let time = || taken.take().unwrap_or_else(|| transfer(step));
            return (
                self.sizes[step] as f64 / median(MOST_TRANSFERS, end, time),
                step,
            );
        }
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
