//! Messages that flow without rounds: each is replaced as soon as it has been taken.

use std::ffi::c_int;

use mpi::ffi::{self, MPI_Request};

use super::optional::call_counted;
use super::requests::null_request;
use super::{Comm, Message, succeed};

/// Some lanes that each send one message at a time, and receives from any rank.
pub struct Streams {
    comm: Comm,
    tag: c_int,
    outgoing: Message,
    incoming: Vec<Message>,
    /// The receives', and then the lanes'.
    requests: Vec<MPI_Request>,
    finished: Vec<c_int>,
}

impl Streams {
    pub fn open(
        comm: Comm,
        tag: c_int,
        outgoing: Message,
        lanes: usize,
        incoming: Vec<Message>,
    ) -> Self {
        let count = incoming.len() + lanes;
        assert!(c_int::try_from(count).is_ok(), "too many streams");
        let mut streams = Self {
            comm,
            tag,
            outgoing,
            incoming,
            requests: vec![null_request(); count],
            finished: vec![0; count],
        };
        (streams.messages()).for_each(|message| message.buffer.begin_transfer());
        (0..streams.incoming.len()).for_each(|slot| streams.receive(slot));
        streams
    }

    fn messages(&self) -> impl Iterator<Item = &Message> {
        self.incoming.iter().chain([&self.outgoing])
    }

    fn receive(&mut self, slot: usize) {
        let (message, request) = (&self.incoming[slot], &raw mut self.requests[slot]);
        let (at, element) = (message.address(), message.element.raw);
        let (tag, comm) = (self.tag, self.comm.raw);
        // SAFETY: the memory stays mapped, and closed to Rust, until `drop` has ended the request.
        unsafe {
            let anyone = ffi::RSMPI_ANY_SOURCE;
            call_counted!(MPI_Irecv, message.count, |n| (
                at, n, element, anyone, tag, comm, request
            ));
        }
    }

    pub fn is_free(&self, lane: usize) -> bool {
        self.requests[self.incoming.len() + lane] == null_request()
    }

    /// The lane is taken until `peer` has begun to receive, so no message piles up unread.
    pub fn send(&mut self, lane: usize, peer: u32) {
        assert!(self.is_free(lane), "lane used twice");
        let (message, peer) = (&self.outgoing, peer as c_int);
        let request = &raw mut self.requests[self.incoming.len() + lane];
        let (at, element) = (message.address(), message.element.raw);
        let (tag, comm) = (self.tag, self.comm.raw);
        // SAFETY: as in `receive`.
        unsafe {
            call_counted!(MPI_Issend, message.count, |n| (
                at, n, element, peer, tag, comm, request
            ));
        }
    }

    /// Lets the library make progress, and gives how many messages have arrived.
    pub fn poll(&mut self) -> usize {
        let mut count = 0;
        // SAFETY: both arrays hold that many entries, and each request is active or null.
        let code = unsafe {
            ffi::MPI_Testsome(
                self.requests.len() as c_int,
                self.requests.as_mut_ptr(),
                &mut count,
                self.finished.as_mut_ptr(),
                ffi::RSMPI_STATUSES_IGNORE,
            )
        };
        succeed("MPI_Testsome", code);
        let mut arrived = 0;
        for index in 0..usize::try_from(count).unwrap_or(0) {
            let slot = self.finished[index] as usize;
            if slot < self.incoming.len() {
                self.receive(slot);
                arrived += 1;
            }
        }
        arrived
    }
}

/// It waits for the messages under way. Every rank's lanes should be free by now.
impl Drop for Streams {
    fn drop(&mut self) {
        // SAFETY: every receive is active, and each other request is active or null.
        unsafe {
            for request in &mut self.requests[..self.incoming.len()] {
                succeed("MPI_Cancel", ffi::MPI_Cancel(request));
            }
            let (count, all) = (self.requests.len() as c_int, self.requests.as_mut_ptr());
            let code = ffi::MPI_Waitall(count, all, ffi::RSMPI_STATUSES_IGNORE);
            succeed("MPI_Waitall", code);
        }
        (self.messages()).for_each(|message| message.buffer.end_transfer());
    }
}
