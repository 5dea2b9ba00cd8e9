//! Latency: a message goes to the peer, and one of the same size comes back.

use osu_model::catalog::Entry;

use crate::benchmarks::{Benchmark, Case, Help, Ranks, Setup, Site, Spec, Workload};
use crate::data::{Mismatch, Stream};
use crate::engine::{Buffers, Figure, Kernel, Layout, Loops, Timing};
use crate::failure::Failure;
use crate::options::{Flags, Options};
use crate::ranks::Control;
use crate::sheet::Design;
use crate::sys::{Comm, Message, Pending, Request, Sleeper};

pub const TAG: i32 = 1;
const SLEEP_SECONDS: u32 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// All pairs at once, with a barrier before each round trip.
    ManyPairs,
    /// Plain, after both ranks have forked children that sleep.
    Forked,
    Persistent,
}

pub struct Latency(pub &'static Entry, pub Kind);

impl Benchmark for Latency {
    fn spec(&self) -> Spec {
        let plain = Spec::latency(self.0);
        match self.1 {
            Kind::Plain => plain,
            Kind::ManyPairs => Spec {
                ranks: Ranks::Even,
                ..plain
            },
            Kind::Forked => Spec {
                flags: plain.flags | Flags::TEST_CALLS,
                help: &[Help {
                    flag: 't',
                    value_name: Some("[SEND:]RECV"),
                    text: "Children of each rank [default: 2:2]",
                }],
                ..plain
            },
            Kind::Persistent => plain.with_fixed_addresses(),
        }
    }

    fn set_up(&self, options: &Options, site: &Site, control: &Control) -> Result<Setup, Failure> {
        let (kind, mut design) = (self.1, Design::latency());
        if kind != Kind::Forked {
            return Ok(Setup::new(
                RoundTrips {
                    kind,
                    _sleepers: Vec::new(),
                },
                design,
            ));
        }
        let given = options.point_to_point.helpers;
        let children = given.map_or(Ok([2, 2]), |counts| counts.as_helpers("processes", 0));
        let children @ [sender, receiver] = children.map_err(Failure::Usage)?;
        let own = 0..children[site.comm.rank() as usize];
        let forked: std::io::Result<_> = own.map(|_| Sleeper::fork(SLEEP_SECONDS)).collect();
        let _sleepers =
            control.all_succeed(forked.map_err(|error| format!("cannot fork: {error}")))?;
        design.above_title = format!(
            "# Number of forked processes in sender: {sender}\n# Number of forked processes in receiver: {receiver}\n"
        );
        Ok(Setup::new(RoundTrips { kind, _sleepers }, design)
            .with("sender_processes", sender)
            .with("receiver_processes", receiver))
    }
}

struct RoundTrips {
    kind: Kind,
    _sleepers: Vec<Sleeper>,
}

impl Workload for RoundTrips {
    fn layout(&self, case: &Case) -> Layout {
        Layout::both(case.span())
    }

    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        let ends = Ends::new(case, buffers);
        match self.kind {
            Kind::Plain | Kind::Forked => boxed::<_, false>(ends, Blocking),
            Kind::ManyPairs => boxed::<_, true>(ends, Blocking),
            Kind::Persistent => {
                let requests =
                    [(true, &ends.outgoing), (false, &ends.incoming)].map(|(sends, message)| {
                        Request::persistent(sends, ends.comm, message, ends.peer, TAG)
                    });
                boxed::<_, false>(ends, requests)
            }
        }
    }

    fn figure(&self, _case: &Case) -> Figure {
        Figure::Latency { legs: 2 }
    }
}

pub struct Ends {
    pub comm: Comm,
    pub peer: u32,
    /// Whether this side sends first.
    pub leads: bool,
    pub outgoing: Message,
    pub incoming: Message,
}

impl Ends {
    pub fn new(case: &Case, buffers: &Buffers) -> Self {
        let (rank, ranks) = (case.comm.rank(), case.comm.size());
        Self {
            comm: case.comm,
            peer: (rank + ranks / 2) % ranks,
            leads: rank < ranks / 2,
            outgoing: case.message(&buffers.send),
            incoming: case.message(&buffers.receive),
        }
    }

    pub fn fill(&self, round: u64) {
        let stream = Stream::new(self.comm.rank(), 0, round);
        self.outgoing.with_bytes(|bytes| stream.fill(bytes));
    }

    pub fn check(&self, round: u64) -> Result<(), Mismatch> {
        let stream = Stream::new(self.peer, 0, round);
        self.incoming.with_bytes(|bytes| stream.check(bytes))
    }
}

/// A way to move the two messages.
trait Link: 'static {
    /// Whether a clock reading between the two stays out of the figure. With persistent requests
    /// it does not, also in plain C.
    const HIDES_CLOCK: bool = false;

    fn send(&mut self, ends: &Ends);
    fn receive(&mut self, ends: &Ends);
}

struct Blocking;

impl Link for Blocking {
    const HIDES_CLOCK: bool = true;

    #[inline(always)]
    fn send(&mut self, ends: &Ends) {
        ends.comm.send(&ends.outgoing, ends.peer, TAG);
    }

    #[inline(always)]
    fn receive(&mut self, ends: &Ends) {
        ends.comm.receive(&ends.incoming, ends.peer, TAG);
    }
}

impl Link for [Request; 2] {
    #[inline(always)]
    fn send(&mut self, _ends: &Ends) {
        self[0].start();
        self[0].wait();
    }

    #[inline(always)]
    fn receive(&mut self, _ends: &Ends) {
        self[1].start();
        self[1].wait();
    }
}

/// One side of the exchange. The side that `LEADS` sends first and takes the times.
struct PingPong<L, const LEADS: bool, const BARRIER: bool> {
    link: L,
    ends: Ends,
}

fn boxed<L: Link, const BARRIER: bool>(ends: Ends, link: L) -> Box<dyn Loops> {
    if ends.leads {
        Box::new(PingPong::<L, true, BARRIER> { link, ends })
    } else {
        Box::new(PingPong::<L, false, BARRIER> { link, ends })
    }
}

impl<L: Link, const LEADS: bool, const BARRIER: bool> Kernel for PingPong<L, LEADS, BARRIER> {
    const TIMING: Timing = match (LEADS, BARRIER || !L::HIDES_CLOCK) {
        (false, _) => Timing::Untimed,
        (true, false) => Timing::Chained,
        (true, true) => Timing::Bracketed,
    };

    #[inline(always)]
    fn before(&mut self, _iteration: u64) {
        if BARRIER {
            self.ends.comm.barrier();
        }
    }

    #[inline(always)]
    fn start(&mut self) {
        if !LEADS {
            self.link.receive(&self.ends);
        }
        self.link.send(&self.ends);
    }

    #[inline(always)]
    fn finish(&mut self) {
        if LEADS {
            self.link.receive(&self.ends);
        }
    }

    fn fill(&mut self, round: u64) {
        self.ends.fill(round);
    }

    fn check(&mut self, round: u64) -> Result<(), Mismatch> {
        self.ends.check(round)
    }
}
