//! One pair's measurement, within its time budget.
//!
//! The lower rank leads, and alone reads the clock. Each of its messages begins with the size of
//! the answer that it wants, so the other rank follows without a schedule of its own.

use std::time::Duration;

use crate::cli::options::SizeRange;
use crate::data::Datatype;
use crate::job::progress;
use crate::sys::{Buffer, Comm, MAX_COUNT, Mapping, Message, Pages, Type, now};

const TAG: i32 = 1;
const HEADER: usize = size_of::<u64>();
/// In place of a size: the pair is done.
const DONE: u64 = 0;
const MOST_ROUND_TRIPS: usize = 200;
const MOST_TRANSFERS: usize = 9;
/// Messages grow from this size by this factor, for as long as the next one fits the time left.
const RAMP: [usize; 2] = [4096, 4];

/// The sizes for latency and for bandwidth.
pub fn sizes(range: SizeRange) -> Result<[usize; 2], String> {
    let min = range.min.unwrap_or(HEADER);
    match [min, range.max.unwrap_or(min.max(1 << 20))] {
        [min, max] if min >= HEADER && (min..=MAX_COUNT).contains(&max) => Ok([min, max]),
        _ => Err(format!(
            "-m: a link map's messages have from {HEADER} to {MAX_COUNT} bytes"
        )),
    }
}

pub struct Probe {
    comm: Comm,
    sizes: [usize; 2],
    budget: f64,
    outgoing: Buffer,
    incoming: Buffer,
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
    pub fn new(comm: Comm, sizes: [usize; 2], budget: Duration) -> Result<Self, String> {
        let buffer = || {
            let len = sizes[1];
            let mapping = Mapping::new(len, Pages::Default)
                .map_err(|error| format!("cannot map a buffer of {len} bytes: {error}"))?;
            mapping.with_bytes(0..len, |bytes| bytes.fill(b'a'));
            Ok::<_, String>(Buffer::new(&mapping, len))
        };
        Ok(Self {
            comm,
            sizes,
            budget: budget.as_secs_f64(),
            outgoing: buffer()?,
            incoming: buffer()?,
        })
    }

    /// Both ranks call this. The lower one gets the latency in µs and the bandwidth in MB/s.
    pub fn measure(&self, partner: u32) -> Option<[f32; 2]> {
        if partner < self.comm.rank {
            self.follow(partner);
            return None;
        }
        let small = self.sizes[0];
        // It waits for the partner, and makes the connection.
        self.exchange(partner, HEADER, HEADER);
        let start = now();
        let [quick, there, back] = [0.2, 0.6, 1.0].map(|share| start + share * self.budget);
        let round_trip = median(MOST_ROUND_TRIPS, quick, || {
            self.exchange(partner, small, small)
        });
        let sent = self.bandwidth(round_trip, there, |bytes| {
            self.exchange(partner, bytes, HEADER)
        });
        let received = self.bandwidth(round_trip, back, |bytes| {
            self.exchange(partner, HEADER, bytes)
        });
        self.comm.send(&self.order(HEADER, DONE), partner, TAG);
        Some([round_trip / 2.0 * 1e6, sent.min(received) / 1e6].map(rounded))
    }

    /// In bytes a second, at the largest size that can be moved before `end`.
    fn bandwidth(&self, round_trip: f64, end: f64, transfer: impl Fn(usize) -> f64) -> f64 {
        let [first, growth] = RAMP;
        let mut bytes = first.min(self.sizes[1]);
        loop {
            let seconds = transfer(bytes);
            let next = round_trip + (seconds - round_trip).max(0.0) * growth as f64;
            if bytes < self.sizes[1] && now() + next < end {
                bytes = (bytes * growth).min(self.sizes[1]);
                continue;
            }
            let mut taken = Some(seconds);
            let time = || taken.take().unwrap_or_else(|| transfer(bytes));
            return bytes as f64 / median(MOST_TRANSFERS, end, time);
        }
    }

    fn order(&self, bytes: usize, answer: u64) -> Message {
        self.outgoing.with_bytes(0..HEADER, |header| {
            header.copy_from_slice(&answer.to_le_bytes())
        });
        message(&self.outgoing, bytes)
    }

    /// The seconds of one message and its answer.
    fn exchange(&self, partner: u32, bytes: usize, answer: usize) -> f64 {
        let (order, answer) = (
            self.order(bytes, answer as u64),
            message(&self.incoming, answer),
        );
        let start = now();
        self.comm.send(&order, partner, TAG);
        self.comm.receive(&answer, partner, TAG);
        let seconds = now() - start;
        progress::tick();
        // A coarse clock may not have moved.
        seconds.max(1e-9)
    }

    fn follow(&self, leader: u32) {
        let any_order = message(&self.incoming, self.sizes[1]);
        loop {
            self.comm.receive(&any_order, leader, TAG);
            let header = self
                .incoming
                .with_bytes(0..HEADER, |header| header.try_into());
            match u64::from_le_bytes(header.expect("it has that length")) {
                DONE => return,
                bytes => self
                    .comm
                    .send(&message(&self.outgoing, bytes as usize), leader, TAG),
            }
            progress::tick();
        }
    }
}
