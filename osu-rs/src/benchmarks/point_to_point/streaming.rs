//! Bandwidth: a window of messages goes to each peer, which answers with one byte.

use osu_model::catalog::{Entry, Form};
use osu_model::metric;

use super::pairing::{Pairing, Role};
use super::{check_slots, fill_slots};
use crate::benchmarks::spec::{Class, Ranks};
use crate::benchmarks::{Benchmark, Case, Setup, Site, Spec, Workload};
use crate::data::{Datatype, Mismatch};
use crate::engine::{Buffers, Figure, Kernel, Layout, Loops, Timing};
use crate::failure::Failure;
use crate::options::{Flags, Options};
use crate::ranks::Control;
use crate::sheet::{Body, Column, Design};
use crate::sys::{Comm, Message, Type, Window};

const DATA_TAG: i32 = 100;
const REPLY_TAG: i32 = 101;

pub struct Bandwidth(pub &'static Entry, pub Pairing);

impl Benchmark for Bandwidth {
    fn spec(&self) -> Spec {
        let plain = Spec::bandwidth(self.0);
        match self.1 {
            Pairing::Two if self.0.form == Form::Persistent => plain.with_fixed_addresses(),
            Pairing::Two => plain,
            Pairing::Halves => Spec {
                class: Class {
                    large: Class::BANDWIDTH.small,
                    ..Class::BANDWIDTH
                },
                ranks: Ranks::Even,
                flags: plain.flags | Flags::PAIRS,
                ..plain
            },
            Pairing::FanIn | Pairing::FanOut => Spec {
                ranks: Ranks::AtLeastTwo,
                ..plain
            },
        }
    }

    fn set_up(&self, options: &Options, site: &Site, control: &Control) -> Result<Setup, Failure> {
        let Self(entry, pairing) = *self;
        let role = pairing.role(options.point_to_point.pairs, site, control);
        let stream = Stream {
            role: role.map_err(Failure::Usage)?,
            is_persistent: entry.form == Form::Persistent,
            has_barriers: pairing == Pairing::Halves,
        };
        let pairs = stream.role.links;
        Ok(match pairing {
            Pairing::Halves => Setup::new(stream, rate_design(options, pairs)).with("pairs", pairs),
            _ => Setup::new(stream, Design::bandwidth()),
        })
    }
}

fn rate_design(options: &Options, pairs: usize) -> Design {
    let has_rates = options.point_to_point.prints_rate;
    let mut columns = vec![Column::figure("MB/s", metric::BANDWIDTH)];
    columns.extend(has_rates.then(|| Column::figure("Messages/s", metric::MESSAGE_RATE)));
    let (window, body) = match options.sweep.window {
        Some(window) => (format!("{window} ]"), Body::Columns(columns)),
        None => (
            "varied ]\n\n# Uni-directional Bandwidth (MB/sec)".into(),
            Body::Grid { has_rates },
        ),
    };
    Design {
        below_title: format!("# [ pairs: {pairs} ] [ window size: {window}\n"),
        is_spaced: false,
        body,
        ..Design::bandwidth()
    }
}

struct Stream {
    role: Role,
    is_persistent: bool,
    has_barriers: bool,
}

impl Workload for Stream {
    fn layout(&self, case: &Case) -> Layout {
        let Role { sends, peers, .. } = &self.role;
        let replies = peers.len();
        let data = if peers.is_empty() {
            0
        } else {
            case.slots_len(case.window * replies)
        };
        if *sends {
            Layout {
                send: data,
                receive: replies,
            }
        } else {
            Layout {
                send: replies,
                receive: data,
            }
        }
    }

    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        match &self.role {
            role if role.peers.is_empty() => Box::new(Bystander(case.comm)),
            role if self.has_barriers => boxed::<false, true>(case, buffers, role),
            role if self.is_persistent => boxed::<true, false>(case, buffers, role),
            role => boxed::<false, false>(case, buffers, role),
        }
    }

    fn figure(&self, case: &Case) -> Figure {
        Figure::Bandwidth {
            messages: case.window * self.role.links,
            bytes_each: case.transmitted(),
        }
    }

    fn receivers(&self, _case: &Case) -> Vec<u32> {
        match self.role.sends {
            true => self.role.peers.clone(),
            false => Vec::new(),
        }
    }

    fn validation<'a>(&self, case: &Case<'a>) -> (Case<'a>, u64) {
        case.in_checkable_parts(self.role.most_peers)
    }
}

fn boxed<const PERSISTENT: bool, const BARRIERS: bool>(
    case: &Case,
    buffers: &Buffers,
    role: &Role,
) -> Box<dyn Loops> {
    if role.sends {
        Box::new(Streaming::<true, PERSISTENT, BARRIERS>::new(
            case,
            buffers,
            &role.peers,
        ))
    } else {
        Box::new(Streaming::<false, PERSISTENT, BARRIERS>::new(
            case,
            buffers,
            &role.peers,
        ))
    }
}

/// OMB's way of starting all pairs together.
#[inline(always)]
fn two_barriers(comm: Comm) {
    comm.barrier();
    comm.barrier();
}

/// One side of the stream. The side that `SENDS` takes the times.
struct Streaming<const SENDS: bool, const PERSISTENT: bool, const BARRIERS: bool> {
    comm: Comm,
    window: Window<SENDS, PERSISTENT>,
    /// One for each peer.
    replies: Vec<(Message, u32)>,
}

impl<const SENDS: bool, const PERSISTENT: bool, const BARRIERS: bool>
    Streaming<SENDS, PERSISTENT, BARRIERS>
{
    fn new(case: &Case, Buffers { send, receive }: &Buffers, peers: &[u32]) -> Self {
        let (data, reply) = if SENDS {
            (send, receive)
        } else {
            (receive, send)
        };
        let messages = case
            .slots(data, case.window * peers.len())
            .into_iter()
            .zip(peers.iter().copied().cycle());
        let replies = (0..).map(|offset| Message::new(reply, offset, 1, &Type::of(Datatype::Char)));
        Self {
            comm: case.comm,
            window: Window::new(case.comm, messages.collect(), DATA_TAG),
            replies: replies
                .take(peers.len())
                .zip(peers.iter().copied())
                .collect(),
        }
    }

    /// The messages that this side sends or receives.
    fn messages(&self, sent: bool) -> &[(Message, u32)] {
        if sent == SENDS {
            self.window.messages()
        } else {
            &self.replies
        }
    }
}

impl<const SENDS: bool, const PERSISTENT: bool, const BARRIERS: bool> Kernel
    for Streaming<SENDS, PERSISTENT, BARRIERS>
{
    const TIMING: Timing = match (SENDS, BARRIERS || PERSISTENT) {
        (false, _) => Timing::Untimed,
        (true, false) => Timing::Chained,
        (true, true) => Timing::Bracketed,
    };

    #[inline(always)]
    fn before(&mut self, _iteration: u64) {
        if BARRIERS {
            two_barriers(self.comm);
        }
    }

    #[inline(always)]
    fn start(&mut self) {
        self.window.post();
        self.window.wait_all();
    }

    #[inline(always)]
    fn finish(&mut self) {
        for (reply, peer) in &self.replies {
            if SENDS {
                self.comm.receive(reply, *peer, REPLY_TAG);
            } else {
                self.comm.send(reply, *peer, REPLY_TAG);
            }
        }
    }

    fn fill(&mut self, round: u64) {
        fill_slots(
            self.messages(true),
            self.replies.len(),
            self.comm.rank(),
            round,
        );
    }

    fn check(&mut self, round: u64) -> Result<(), Mismatch> {
        check_slots(self.messages(false), self.replies.len(), round)
    }
}

/// A rank that `-p` leaves without a peer.
struct Bystander(Comm);

impl Kernel for Bystander {
    const TIMING: Timing = Timing::Untimed;

    fn start(&mut self) {
        two_barriers(self.0);
    }

    fn fill(&mut self, _round: u64) {}

    fn check(&mut self, _round: u64) -> Result<(), Mismatch> {
        Ok(())
    }
}
