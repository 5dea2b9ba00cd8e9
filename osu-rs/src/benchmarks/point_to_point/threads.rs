//! `latency_mt`: the round trips of a ping-pong, dealt in turn to the threads of each rank.

use std::ops::Range;
use std::sync::Barrier;
use std::thread;

use osu_model::catalog::Entry;

use crate::benchmarks::{Benchmark, Case, Help, Setup, Site, Spec, Workload};
use crate::data::{Mismatch, Stream};
use crate::engine::{Buffers, Figure, Layout, Loops, Stretch};
use crate::failure::Failure;
use crate::options::{Flags, Options};
use crate::ranks::{Control, progress};
use crate::sheet::Design;
use crate::sys::{Comm, Gpu, Line, Message, ThreadLevel, has_threads, now};

pub struct Latency(pub &'static Entry);

impl Benchmark for Latency {
    fn spec(&self) -> Spec {
        let plain = Spec::latency(self.0).with_fixed_addresses();
        Spec {
            flags: (plain.flags - Flags::BUFFER_NUM - Flags::EVENTS) | Flags::TEST_CALLS,
            thread_level: Some(ThreadLevel::Multiple),
            help: &[Help {
                flag: 't',
                value_name: Some("[SEND:]RECV"),
                text: "Threads of each rank [default: 1:2]",
            }],
            ..plain
        }
    }

    fn set_up(&self, options: &Options, site: &Site, control: &Control) -> Result<Setup, Failure> {
        if control.most((!has_threads()).into()) > 0 {
            let message = format!("{} does not provide MPI_THREAD_MULTIPLE", site.library);
            return Err(Failure::Run(message));
        }
        let given = options.point_to_point.helpers;
        let threads = given.map_or(Ok([1, 2]), |counts| counts.as_helpers("threads", 1));
        let threads @ [sender, receiver] = threads.map_err(Failure::Usage)?;
        let design = Design {
            above_title: format!(
                "# Number of Sender threads: {sender} \n# Number of Receiver threads: {receiver}\n"
            ),
            ..Design::latency()
        };
        Ok(Setup {
            threads: threads.into(),
            ..Setup::new(Threads(threads), design)
                .with("sender_threads", sender)
                .with("receiver_threads", receiver)
        })
    }
}

/// The sender's and the receiver's.
struct Threads([u32; 2]);

impl Threads {
    /// The case in which each of this rank's threads has a slot of its own.
    fn slots<'a>(&self, case: &Case<'a>) -> Case<'a> {
        Case {
            window: self.0[case.comm.rank() as usize] as usize,
            separate_slots: true,
            ..*case
        }
    }
}

impl Workload for Threads {
    fn layout(&self, case: &Case) -> Layout {
        let case = self.slots(case);
        Layout::both(case.slots_len(case.window))
    }

    fn kernel(&self, case: &Case, buffers: &Buffers) -> Box<dyn Loops> {
        let case = self.slots(case);
        let [outgoing, incoming] =
            [&buffers.send, &buffers.receive].map(|buffer| case.slots(buffer, case.window));
        Box::new(Team {
            comm: case.comm,
            threads: self.0.map(u64::from),
            messages: outgoing.into_iter().zip(incoming).map(Into::into).collect(),
        })
    }

    fn figure(&self, _case: &Case) -> Figure {
        Figure::Latency { legs: 2 }
    }
}

struct Team {
    comm: Comm,
    threads: [u64; 2],
    /// Each thread's outgoing and incoming message.
    messages: Vec<[Message; 2]>,
}

impl Team {
    /// Times the iterations if `seconds` has room for them.
    fn play(&self, iterations: Range<u64>, seconds: &mut [f64]) {
        let (leads, threads, own) = (self.comm.rank() == 0, self.threads, self.messages.len());
        let mut times: Vec<Vec<&mut f64>> = self.messages.iter().map(|_| Vec::new()).collect();
        for (iteration, time) in iterations.clone().zip(seconds) {
            times[(iteration % own as u64) as usize].push(time);
        }
        let gate = Barrier::new(own);
        let work = |index: usize, line: Line, times: Vec<&mut f64>| {
            Gpu::share_with_thread();
            // Keeps the starting of either rank's threads out of the first round trips.
            if gate.wait().is_leader() {
                line.barrier();
            }
            gate.wait();
            let first = iterations
                .clone()
                .find(|iteration| iteration % own as u64 == index as u64);
            let mut times = times.into_iter();
            for iteration in (first.unwrap_or(iterations.end)..iterations.end).step_by(own) {
                let [ping, pong] = tags(threads, iteration);
                if leads {
                    let start = now();
                    line.send(1, ping);
                    line.receive(1, pong);
                    let elapsed = now() - start;
                    times.next().into_iter().for_each(|time| *time = elapsed);
                } else {
                    line.receive(0, ping);
                    line.send(0, pong);
                }
                progress::tick();
            }
        };
        Line::lend(self.comm, &self.messages, |lines| {
            thread::scope(|scope| {
                for (index, (line, times)) in lines.into_iter().zip(times).enumerate() {
                    scope.spawn(move || work(index, line, times));
                }
            });
        });
    }
}

/// With several senders, a tag names the two threads, and stays below any library's limit.
fn tags([senders, receivers]: [u64; 2], iteration: u64) -> [i32; 2] {
    match senders {
        1 => [1, 2],
        _ => [(iteration % senders * receivers + iteration % receivers) as i32; 2],
    }
}

impl Loops for Team {
    fn takes_times(&self) -> bool {
        self.comm.rank() == 0
    }

    fn run(&mut self, stretch: Stretch) {
        self.play(
            stretch.first..stretch.first + stretch.count,
            stretch.seconds,
        );
    }

    fn end(&mut self) {}

    /// A round is a round trip for every thread.
    fn validate(&mut self, round: u64, unchecked: u32) -> Result<(), Mismatch> {
        let trips = self.threads[0].max(self.threads[1]);
        if unchecked > 0 {
            self.play(0..trips * u64::from(unchecked), &mut []);
        }
        let [sent, expected] =
            [self.comm.rank(), 1 - self.comm.rank()].map(|rank| Stream::new(rank, 0, round));
        for [outgoing, _] in &self.messages {
            outgoing.with_bytes(|bytes| sent.fill(bytes));
        }
        self.play(0..trips, &mut []);
        self.messages
            .iter()
            .try_for_each(|[_, incoming]| incoming.with_bytes(|bytes| expected.check(bytes)))
    }
}
