//! A rank that measures.

use osu_model::phase::Phase as Mark;

use super::cast::Cast;
use super::phase::{Phase, Sizes, Test, rest};
use super::spread::Spread;
use crate::data::Datatype;
use crate::engine::{Buffers, Layout, marks};
use crate::ranks::progress;
use crate::sys::{Comm, Gate, Message, Pages, Team, Type, Window, now};

const TAG: i32 = 21;
/// The messages that go at once in the test of bandwidth.
pub const WINDOW: usize = 4;
/// A test ends before its time once it has this many.
const MOST_SAMPLES: usize = 1 << 19;
/// A batch is at most this many times the one before, so that a slowdown cannot make it long.
const GROWTH: u32 = 4;

pub struct Victim<'a> {
    comm: Comm,
    cast: &'a Cast,
    team: Team,
    buffers: Buffers,
    /// Zeroes, which stay so however often they are summed.
    summed: Buffers,
    /// The size of the next batch, as a pair tell each other.
    notes: Buffers,
    samples: Vec<f64>,
}

/// Messages from and to a partner.
struct Exchange(Window<false, false>, Window<true, false>);

impl Exchange {
    fn new(comm: Comm, partner: u32, buffers: &Buffers, bytes: usize, count: usize) -> Self {
        let byte = Type::of(Datatype::Char);
        let [incoming, outgoing] = [&buffers.receive, &buffers.send].map(|side| {
            let message = |slot| (Message::new(side, slot * bytes, bytes, &byte), partner);
            (0..count).map(message).collect()
        });
        Self(
            Window::new(comm, incoming, TAG),
            Window::new(comm, outgoing, TAG),
        )
    }

    #[inline(always)]
    fn one_way(&mut self, sends: bool) {
        if sends {
            self.1.post();
            self.1.wait_all();
        } else {
            self.0.post();
            self.0.wait_all();
        }
    }

    #[inline(always)]
    fn both_ways(&mut self) {
        self.0.post();
        self.1.post();
        self.1.wait_all();
        self.0.wait_all();
    }
}

impl<'a> Victim<'a> {
    pub fn bytes(sizes: Sizes) -> usize {
        2 * (WINDOW * sizes.bandwidth + sizes.of(Test::Allreduce)) + 8 * MOST_SAMPLES
    }

    pub fn new(comm: Comm, cast: &'a Cast, team: Team, sizes: Sizes) -> Self {
        let filled = |bytes, byte| {
            let buffers = Buffers::apart(Layout::both(bytes), Pages::Default);
            for side in [&buffers.send, &buffers.receive] {
                side.with_bytes(0..bytes, |bytes| bytes.fill(byte));
            }
            buffers
        };
        Self {
            comm,
            cast,
            team,
            buffers: filled(WINDOW * sizes.bandwidth, b'a'),
            summed: filled(sizes.of(Test::Allreduce), 0),
            notes: filled(4, 0),
            // Written, so that no page of it is mapped between two samples.
            samples: vec![1.0; MOST_SAMPLES],
        }
    }

    /// The times of each test. A rank without a partner has only those of the allreduce.
    pub fn run(&mut self, phase: Phase) -> [Option<Spread>; 3] {
        let partner = self.cast.partner(self.comm.rank(), phase.cycle);
        rest(self.comm);
        drop(Gate::reach(self.comm));
        let spreads = Test::ALL.map(|test| self.take(test, phase, partner));
        (0..2).for_each(|_| rest(self.comm));
        spreads
    }

    fn take(&mut self, test: Test, phase: Phase, partner: Option<u32>) -> Option<Spread> {
        let (bytes, seconds) = (phase.sizes.of(test), phase.slice.as_secs_f64());
        let (team, notes, samples) = (&self.team, &self.notes, &mut self.samples);
        if test != Test::Latency {
            // Or one pair's next test would disturb another's last.
            team.least(0);
        }
        let count = if test == Test::Allreduce {
            let numbers = Message::new(&self.summed.send, 0, bytes / 4, &Type::of(Datatype::Int));
            time(
                samples,
                bytes,
                seconds,
                |own| team.least(own),
                || team.sum(&numbers),
            )
        } else {
            let count = if test == Test::Bandwidth { WINDOW } else { 1 };
            let mut exchange = Exchange::new(self.comm, partner?, &self.buffers, bytes, count);
            let mut talk = Exchange::new(self.comm, partner?, notes, 4, 1);
            let mut agree = |own: u32| {
                (notes.send).with_bytes(0..4, |note| note.copy_from_slice(&own.to_le_bytes()));
                talk.both_ways();
                let read =
                    |note: &mut [u8]| u32::from_le_bytes([note[0], note[1], note[2], note[3]]);
                own.min(notes.receive.with_bytes(0..4, read))
            };
            // This makes the connection, and lets both start together.
            agree(0);
            if test == Test::Latency {
                time(samples, bytes, seconds, agree, || exchange.both_ways())
            } else {
                // In turns: both ways at once, the library's handshakes would queue behind the
                // data by chance, and the times would jump between two values.
                let mut receipt = Exchange::new(self.comm, partner?, notes, 4, 1);
                let mut sends = self.comm.rank() < partner?;
                time(samples, bytes, seconds, agree, || {
                    exchange.one_way(sends);
                    receipt.both_ways();
                    sends = !sends;
                })
            }
        };
        Some(Spread::of(&samples[..count]))
    }
}

/// Fills `samples` with µs for about `seconds`, and gives their number. `agree` gives the lowest of
/// the numbers of all who take part.
///
/// A sample is half of two operations. One alone would be short on the rank that came late to it,
/// and long on the other.
fn time(
    samples: &mut [f64],
    bytes: usize,
    seconds: f64,
    mut agree: impl FnMut(u32) -> u32,
    mut operation: impl FnMut(),
) -> usize {
    marks::enter(Mark::Timed, Some(bytes as u64), None);
    progress::set_in_loop(true);
    let (start, mut taken, mut batch) = (now(), 0, 1);
    while batch > 0 {
        for sample in &mut samples[taken..][..batch as usize] {
            let before = now();
            operation();
            operation();
            *sample = (now() - before) * 0.5e6;
            progress::tick();
        }
        taken += batch as usize;
        let spent = now() - start;
        let fitting = ((seconds - spent) / spent * taken as f64) as u32;
        batch = agree(
            fitting
                .min(GROWTH * batch)
                .min((samples.len() - taken) as u32),
        );
    }
    progress::set_in_loop(false);
    marks::enter(Mark::Setup, None, None);
    taken
}
