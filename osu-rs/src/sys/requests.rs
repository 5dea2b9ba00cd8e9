//! Non-blocking point-to-point calls.

use std::ffi::c_int;

use mpi::ffi::{self, MPI_Request};

use super::{Comm, Message, succeed};

/// Messages within one buffer that are posted together and completed together.
///
/// It owns their memory, so no transfer outlives it.
pub struct Window {
    messages: Vec<Message>,
    requests: Vec<MPI_Request>,
    posted: bool,
}

impl Window {
    /// The messages may overlap: OMB receives a whole window into one place.
    pub fn new(messages: Vec<Message>) -> Self {
        let first = messages
            .first()
            .expect("a window has a message")
            .buffer
            .start();
        assert!(
            messages
                .iter()
                .all(|message| message.buffer.start() == first),
            "several buffers"
        );
        // SAFETY: a constant, set before `main`.
        let requests = vec![unsafe { ffi::RSMPI_REQUEST_NULL }; messages.len()];
        Self {
            messages,
            requests,
            posted: false,
        }
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    #[inline(always)]
    pub fn post_sends(&mut self, comm: Comm, to: u32, tag: c_int) {
        self.post("MPI_Isend", |message, request| {
            let (address, element) = (message.address(), message.element.raw);
            // SAFETY: the memory stays mapped, and closed to Rust, until `wait_all`.
            unsafe {
                ffi::MPI_Isend(
                    address,
                    message.count,
                    element,
                    to as c_int,
                    tag,
                    comm.raw,
                    request,
                )
            }
        });
    }

    #[inline(always)]
    pub fn post_receives(&mut self, comm: Comm, from: u32, tag: c_int) {
        self.post("MPI_Irecv", |message, request| {
            let (address, element) = (message.address(), message.element.raw);
            // SAFETY: the memory stays mapped, and closed to Rust, until `wait_all`.
            unsafe {
                ffi::MPI_Irecv(
                    address,
                    message.count,
                    element,
                    from as c_int,
                    tag,
                    comm.raw,
                    request,
                )
            }
        });
    }

    #[inline(always)]
    fn post(&mut self, name: &'static str, call: impl Fn(&Message, &mut MPI_Request) -> c_int) {
        assert!(!self.posted, "window posted twice");
        self.posted = true;
        self.messages[0].buffer.begin_transfer();
        for (message, request) in self.messages.iter().zip(&mut self.requests) {
            succeed(name, call(message, request));
        }
    }

    #[inline(always)]
    pub fn wait_all(&mut self) {
        assert!(self.posted, "window not posted");
        let count = self.requests.len() as c_int;
        // SAFETY: the array holds `count` requests, each active or null.
        let code = unsafe {
            ffi::MPI_Waitall(
                count,
                self.requests.as_mut_ptr(),
                ffi::RSMPI_STATUSES_IGNORE,
            )
        };
        succeed("MPI_Waitall", code);
        self.messages[0].buffer.end_transfer();
        self.posted = false;
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        if self.posted {
            self.wait_all();
        }
    }
}
