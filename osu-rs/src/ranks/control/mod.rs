//! The ranks' bookkeeping: blocking exchanges between the timed loops.
//!
//! They run on the measured communicator. Making another would leave Open MPI polling its
//! non-blocking collectives for the rest of the job, which shows in small-message figures.

mod rest;
mod samples;
mod tree;

use std::rc::Rc;

use mpi::collective::SystemOperation;
use mpi::point_to_point::send_receive_into_with_tags;
use mpi::topology::{Color, Process, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::failure::Failure;
use crate::sys::Comm;

const SHIFT_TAG: i32 = 31_999;

/// Every method but `is_root` and `is_part` is collective.
#[derive(Clone)]
pub struct Control {
    comm: Rc<SimpleCommunicator>,
    is_root: bool,
    /// Whether it is of only some of the job's ranks.
    is_part: bool,
}

impl Control {
    pub fn new(world: &Rc<SimpleCommunicator>) -> Self {
        Self {
            comm: Rc::clone(world),
            is_root: world.rank() == 0,
            is_part: false,
        }
    }

    pub fn is_root(&self) -> bool {
        self.is_root
    }

    pub fn is_part(&self) -> bool {
        self.is_part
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

    /// The highest of each of all ranks' times, which are in seconds and not below 0.
    pub fn latest<const N: usize>(&self, own: [f64; N]) -> [f64; N] {
        let own = own.map(|seconds| (seconds * 1e9) as u64);
        let mut most = own;
        (self.comm).all_reduce_into(&own[..], &mut most[..], SystemOperation::max());
        most.map(|nanoseconds| nanoseconds as f64 / 1e9)
    }

    /// The first `ranks` as a job of their own, on those ranks.
    pub fn first(&self, ranks: u32) -> Option<(Self, Comm)> {
        let color = match self.comm.rank() < ranks as i32 {
            true => Color::with_value(0),
            false => Color::undefined(),
        };
        let comm = Rc::new(self.comm.split_by_color(color)?);
        let part = Self {
            is_part: true,
            ..Self::new(&comm)
        };
        Some((part, Comm::kept(&comm)))
    }

    /// Another communicator of the same ranks, with the library's present settings.
    pub fn duplicate(&self) -> Comm {
        Comm::kept(&Rc::new(self.comm.duplicate()))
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
}
