//! The ranks' bookkeeping: blocking exchanges between the timed loops.
//!
//! They run on the measured communicator. Making another would leave Open MPI polling its
//! non-blocking collectives for the rest of the job, which shows in small-message figures.

mod rest;
mod tree;

use std::rc::Rc;

use mpi::collective::SystemOperation;
use mpi::point_to_point::send_receive_into_with_tags;
use mpi::topology::{Process, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence, Root};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::failure::Failure;

/// Samples are reduced this many at a time, which bounds the library's scratch memory and ours.
const REDUCED_AT_ONCE: usize = 4096;
const SHIFT_TAG: i32 = 31_999;

/// Every method but `is_root` is collective.
pub struct Control {
    comm: Rc<SimpleCommunicator>,
    is_root: bool,
}

impl Control {
    pub fn new(world: &Rc<SimpleCommunicator>) -> Self {
        Self {
            comm: Rc::clone(world),
            is_root: world.rank() == 0,
        }
    }

    pub fn is_root(&self) -> bool {
        self.is_root
    }

    /// Runs `decision` on rank 0, and gives every rank its result.
    pub fn decide<T: Serialize + DeserializeOwned>(&self, decision: impl FnOnce() -> T) -> T {
        self.deal(|| (decision(), Vec::<()>::new())).0
    }

    /// Lets rank 0 see every rank's value, and gives each rank the answer that is meant for it.
    pub fn answer<T, V>(&self, value: &T, answers: impl FnOnce(Vec<T>) -> Vec<V>) -> V
    where
        T: Serialize + DeserializeOwned,
        V: Serialize + DeserializeOwned,
    {
        let values = self.gather(value);
        let ((), own) = self.deal(|| ((), answers(values.expect("rank 0 has gathered"))));
        own.expect("there is an answer for each rank")
    }

    /// Lets rank 0 judge every rank's value, and gives every rank the verdict.
    pub fn judge<T, V>(&self, value: &T, verdict: impl FnOnce(Vec<T>) -> V) -> V
    where
        T: Serialize + DeserializeOwned,
        V: Serialize + DeserializeOwned,
    {
        let values = self.gather(value);
        self.decide(|| verdict(values.expect("rank 0 has gathered")))
    }

    /// Fails on every rank if it failed on any.
    pub fn all_succeed<T>(&self, own: Result<T, String>) -> Result<T, Failure> {
        self.judge(&own.as_ref().err().cloned(), |errors| {
            let first = errors
                .into_iter()
                .enumerate()
                .find_map(|(rank, error)| Some((rank, error?)));
            first.map_or(Ok(()), |(rank, error)| {
                Err(Failure::Run(format!("rank {rank}: {error}")))
            })
        })?;
        own.map_err(Failure::Run)
    }

    /// The highest of all ranks' numbers.
    pub fn most(&self, own: i32) -> i32 {
        let mut most = own;
        self.comm
            .all_reduce_into(&own, &mut most, SystemOperation::max());
        most
    }

    /// Returns once every rank has called it.
    pub fn meet(&self) {
        self.most(0);
    }

    /// Sends to the rank `distance` further on, and receives from the one as far back.
    pub fn shift(&self, distance: u32, outgoing: &[u8], incoming: &mut [u8]) {
        let [to, from] = self.neighbours(distance as i32);
        send_receive_into_with_tags(outgoing, &to, SHIFT_TAG, incoming, &from, SHIFT_TAG);
    }

    fn neighbours(&self, distance: i32) -> [Process<'_>; 2] {
        let (rank, ranks) = (self.comm.rank(), self.comm.size());
        [distance, -distance].map(|step| self.comm.process_at_rank((rank + step).rem_euclid(ranks)))
    }

    /// Replaces rank 0's `len` samples with their means over the ranks that `contribute`.
    ///
    /// A rank other than 0 that does not contribute needs no samples.
    pub fn average_on_root(&self, len: usize, samples: &mut [f64], contribute: bool) {
        let mut contributors = [0i32];
        self.reduce_on_root(
            &[contribute.into()],
            &mut contributors,
            SystemOperation::sum(),
        );
        let mut own = vec![0.0; len.min(REDUCED_AT_ONCE)];
        for start in (0..len).step_by(REDUCED_AT_ONCE) {
            let own = &mut own[..REDUCED_AT_ONCE.min(len - start)];
            let part = samples
                .get_mut(start..start + own.len())
                .unwrap_or_default();
            if contribute {
                own.copy_from_slice(part);
            }
            self.reduce_on_root(own, part, SystemOperation::sum());
        }
        if self.is_root {
            samples
                .iter_mut()
                .for_each(|sum| *sum /= f64::from(contributors[0]));
        }
    }

    /// On rank 0, the sum over the iterations of each one's longest sample. All ranks have samples.
    pub fn total_of_slowest(&self, samples: &[f64]) -> f64 {
        let len = self.most(samples.len() as i32) as usize;
        let mut slowest = vec![0.0; len.min(REDUCED_AT_ONCE)];
        let total = |own: &[f64]| {
            let slowest = &mut slowest[..own.len()];
            self.reduce_on_root(own, slowest, SystemOperation::max());
            slowest.iter().sum::<f64>()
        };
        samples[..len].chunks(REDUCED_AT_ONCE).map(total).sum()
    }

    fn reduce_on_root<T: Equivalence>(&self, own: &[T], results: &mut [T], how: SystemOperation) {
        let root = self.comm.process_at_rank(0);
        if self.is_root {
            root.reduce_into_root(own, results, how);
        } else {
            root.reduce_into(own, how);
        }
    }
}
