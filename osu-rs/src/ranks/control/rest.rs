//! A barrier in which ranks sleep, and so leave cores and memory to those that still measure.
//!
//! It is made of point-to-point messages. After one `MPI_Ibarrier`, Open MPI would poll its
//! non-blocking collectives for the rest of the job, which shows in small-message figures.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use mpi::traits::{Communicator, Destination, Source};

use super::Control;
use crate::ranks::progress::{self, Awaited};

/// A resting rank's first sleep, and its longest.
const NAPS: [Duration; 2] = [Duration::from_micros(50), Duration::from_millis(1)];
const LONG_NAP: Duration = Duration::from_millis(10);
/// Of the note by which a resting rank tells rank 0 that it is not the one that is stuck.
const RESTING_TAG: i32 = 32_000;
/// Of the barrier's first step. Each further step has the next tag.
const FIRST_STEP_TAG: i32 = 32_001;

impl Control {
    /// Returns once every rank has called it. Its messages can reach a rank that still measures,
    /// which therefore must not receive from any source with any tag.
    ///
    /// Halfway to the timeout the resting ranks report to rank 0, so that it can name the others.
    /// Any sooner, their notes would disturb its own measurement.
    pub fn rest(&self) {
        progress::tick();
        progress::set_awaited(Awaited::Round(Vec::new()));
        let halfway = progress::timeout().map(|timeout| Instant::now() + timeout / 2);
        let mut reported = BTreeSet::new();
        // Each step doubles the number of ranks that this one has heard of.
        let distances = (0..31).map(|step| 1 << step);
        let distances = distances.take_while(|distance| *distance < self.comm.size());
        for (tag, distance) in (FIRST_STEP_TAG..).zip(distances) {
            self.pass_word(distance, tag, || {
                if halfway.is_some_and(|halfway| Instant::now() > halfway) {
                    self.call_roll(&mut reported);
                }
            });
        }
        if halfway.is_some() {
            self.take_unread_notes(reported.len() as i32);
        }
    }

    /// Sleeps until rank 0's next decision is on its way to this rank, however long that takes.
    /// It is for the ranks that work meanwhile to give up at `--timeout`.
    pub fn sit_out(&self) {
        let mut nap = NAPS[0];
        while !self.has_word() {
            progress::tick();
            std::thread::sleep(nap);
            nap = LONG_NAP.min(nap * 2);
        }
    }

    fn pass_word(&self, distance: i32, tag: i32, mut before_nap: impl FnMut()) {
        let [to, from] = self.neighbours(distance);
        let (said, mut heard) = (0u8, 0u8);
        mpi::request::scope(|scope| {
            let requests = [
                from.immediate_receive_into_with_tag(scope, &mut heard, tag),
                to.immediate_send_with_tag(scope, &said, tag),
            ];
            let mut nap = NAPS[0];
            for mut request in requests {
                while let Err(pending) = request.test() {
                    before_nap();
                    std::thread::sleep(nap);
                    (request, nap) = (pending, NAPS[1].min(nap * 2));
                }
            }
        });
    }

    /// `reported` holds the ranks whose notes rank 0 has read, or on another rank, its own.
    fn call_roll(&self, reported: &mut BTreeSet<i32>) {
        if self.is_root {
            let anyone = self.comm.any_process();
            while let Some((note, _)) = anyone.immediate_matched_probe_with_tag(RESTING_TAG) {
                reported.insert(note.matched_receive::<i32>().0);
            }
            let late = (1..self.comm.size()).filter(|rank| !reported.contains(rank));
            progress::set_awaited(Awaited::Round(late.map(|rank| rank as u32).collect()));
        } else if reported.insert(self.comm.rank()) {
            let root = self.comm.process_at_rank(0);
            root.send_with_tag(&self.comm.rank(), RESTING_TAG);
        }
    }

    fn take_unread_notes(&self, reported: i32) {
        let own = if self.is_root { -reported } else { reported };
        let mut unread = [[own.into()]];
        self.fold(&mut unread, |[sum], [more]| [sum + more]);
        for _ in (0..unread[0][0] as i32).filter(|_| self.is_root) {
            (self.comm.any_process()).receive_with_tag::<i32>(RESTING_TAG);
        }
    }
}
