//! Bandwidth: a window of messages goes to the peer, which answers with one byte.

use super::{Benchmark, Case, Spec};
use crate::data::{Datatype, Mismatch, Stream};
use crate::engine::{Buffers, Figure, Kernel, Layout, Loops, Timing};
use crate::sys::{Buffer, Comm, Message, Type, Window, page_size};

const DATA_TAG: i32 = 100;
const REPLY_TAG: i32 = 101;
/// The memory that `-c` spends on giving each message in flight a place of its own.
const VALIDATION_BYTES: usize = 8 << 20;

pub struct Bandwidth;

impl Benchmark for Bandwidth {
    fn spec(&self) -> Spec {
        Spec {
            name: "bw",
            ..Spec::BANDWIDTH
        }
    }

    fn layout(&self, case: &Case) -> Layout {
        let window = slot_stride(case) * (case.window - 1) + case.bytes();
        if case.comm.rank == 0 {
            Layout {
                send: window,
                receive: 1,
            }
        } else {
            Layout {
                send: 1,
                receive: window,
            }
        }
    }

    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        if case.comm.rank == 0 {
            Box::new(Streaming::<true>::new(
                case,
                &buffers.send,
                &buffers.receive,
                1,
            ))
        } else {
            Box::new(Streaming::<false>::new(
                case,
                &buffers.receive,
                &buffers.send,
                0,
            ))
        }
    }

    fn figure(&self, case: &Case) -> Figure {
        Figure::Bandwidth {
            messages: case.window,
            bytes_each: case.bytes(),
        }
    }

    /// In a shared buffer each message would hide the one before, so large windows go in parts.
    fn validation<'a>(&self, case: &Case<'a>) -> (Case<'a>, u64) {
        let separate = Case {
            separate_slots: true,
            ..*case
        };
        let fitting = (VALIDATION_BYTES / slot_stride(&separate)).clamp(1, case.window);
        let window = if case.separate_slots {
            case.window
        } else {
            fitting
        };
        (
            Case { window, ..separate },
            case.window.div_ceil(window) as u64,
        )
    }
}

fn slot_stride(case: &Case) -> usize {
    if case.separate_slots {
        case.bytes().next_multiple_of(page_size())
    } else {
        0
    }
}

/// One side of the stream. The side that `SENDS` takes the times.
struct Streaming<const SENDS: bool> {
    comm: Comm,
    peer: u32,
    window: Window,
    reply: Message,
}

impl<const SENDS: bool> Streaming<SENDS> {
    fn new(case: &Case, data: &Buffer, reply: &Buffer, peer: u32) -> Self {
        let (stride, element) = (slot_stride(case), Type::of(case.datatype));
        let messages =
            (0..case.window).map(|slot| Message::new(data, slot * stride, case.count, &element));
        let reply = Message::new(reply, 0, 1, &Type::of(Datatype::Char));
        Self {
            comm: case.comm,
            peer,
            window: Window::new(messages.collect()),
            reply,
        }
    }

    /// The messages that this side sends or receives.
    fn messages(&self, sent: bool) -> &[Message] {
        if sent == SENDS {
            self.window.messages()
        } else {
            std::slice::from_ref(&self.reply)
        }
    }
}

impl<const SENDS: bool> Kernel for Streaming<SENDS> {
    const TIMING: Timing = if SENDS {
        Timing::Bracketed
    } else {
        Timing::Untimed
    };

    #[inline(always)]
    fn start(&mut self) {
        if SENDS {
            self.window.post_sends(self.comm, self.peer, DATA_TAG);
            self.window.wait_all();
            self.comm.receive(&self.reply, self.peer, REPLY_TAG);
        } else {
            self.window.post_receives(self.comm, self.peer, DATA_TAG);
            self.window.wait_all();
            self.comm.send(&self.reply, self.peer, REPLY_TAG);
        }
    }

    fn fill(&mut self, round: u64) {
        for (slot, message) in self.messages(true).iter().enumerate() {
            let stream = Stream::new(self.comm.rank, slot, round);
            message.with_bytes(|bytes| stream.fill(bytes));
        }
    }

    fn check(&mut self, round: u64) -> Result<(), Mismatch> {
        self.messages(false)
            .iter()
            .enumerate()
            .try_for_each(|(slot, message)| {
                let stream = Stream::new(self.peer, slot, round);
                message.with_bytes(|bytes| stream.check(bytes))
            })
    }
}
