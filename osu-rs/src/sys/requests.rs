//! Non-blocking and persistent calls. A request holds its memory, so no transfer outlives it.

use std::ffi::{c_int, c_void};

use mpi::ffi::{self, MPI_Request};

use super::optional::{Symbol, call_counted, call_symbol};
use super::{Buffer, Comm, Message, succeed};

pub(super) fn null_request() -> MPI_Request {
    // SAFETY: a constant, set before `main`.
    unsafe { ffi::RSMPI_REQUEST_NULL }
}

/// Frees a persistent request that is not active.
fn free(request: &mut MPI_Request) {
    if *request != null_request() {
        // SAFETY: the request is valid, and is not used again.
        succeed("MPI_Request_free", unsafe {
            ffi::MPI_Request_free(request)
        });
    }
}

/// Binds `request` to sending or receiving `message`.
///
/// # Safety
/// The message's memory must outlive the request.
unsafe fn bind(
    sends: bool,
    comm: Comm,
    message: &Message,
    peer: u32,
    tag: c_int,
    request: *mut MPI_Request,
) {
    let (at, element, peer) = (message.address(), message.element.raw, peer as c_int);
    // SAFETY: the caller keeps the memory.
    unsafe {
        if sends {
            call_counted!(MPI_Send_init, message.count, |n| (
                at, n, element, peer, tag, comm.raw, request
            ));
        } else {
            call_counted!(MPI_Recv_init, message.count, |n| (
                at, n, element, peer, tag, comm.raw, request
            ));
        }
    }
}

/// An operation that is under way. Its request stays inside it, beside the arguments that MPI
/// may still read.
pub trait Pending {
    /// Lets the library make progress.
    fn test(&mut self);
    fn wait(&mut self);
}

/// One operation that is begun and completed apart.
pub struct Request {
    pub(super) raw: MPI_Request,
    buffers: Vec<Buffer>,
    active: bool,
}

impl Request {
    pub(super) fn on(buffers: Vec<Buffer>) -> Self {
        Self {
            raw: null_request(),
            buffers,
            active: false,
        }
    }

    /// A persistent send or receive.
    pub fn persistent(sends: bool, comm: Comm, message: &Message, peer: u32, tag: c_int) -> Self {
        let mut request = Self::on(vec![message.buffer.clone()]);
        // SAFETY: the request holds the buffer.
        unsafe { bind(sends, comm, message, peer, tag, &mut request.raw) };
        request
    }

    /// Closes the memory to Rust until [`Pending::wait`].
    #[inline(always)]
    pub(super) fn activate(&mut self) {
        assert!(!self.active, "request begun twice");
        self.active = true;
        self.buffers.iter().for_each(Buffer::begin_transfer);
    }

    /// Begins a persistent request.
    #[inline(always)]
    pub fn start(&mut self) {
        self.activate();
        // SAFETY: the request is not active, and its memory is closed to Rust.
        succeed("MPI_Start", unsafe { ffi::MPI_Start(&mut self.raw) });
    }

    pub(super) fn is_active(&self) -> bool {
        self.active
    }
}

impl Pending for Request {
    #[inline(always)]
    fn test(&mut self) {
        let mut done = 0;
        // SAFETY: the request is valid or null.
        let code = unsafe { ffi::MPI_Test(&mut self.raw, &mut done, ffi::RSMPI_STATUS_IGNORE) };
        succeed("MPI_Test", code);
    }

    #[inline(always)]
    fn wait(&mut self) {
        assert!(self.active, "request not begun");
        // SAFETY: the request is valid or null.
        succeed("MPI_Wait", unsafe {
            ffi::MPI_Wait(&mut self.raw, ffi::RSMPI_STATUS_IGNORE)
        });
        self.buffers.iter().for_each(Buffer::end_transfer);
        self.active = false;
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        if self.active {
            self.wait();
        }
        free(&mut self.raw);
    }
}

/// A persistent send or receive of a message in equal parts.
pub struct Partitioned {
    request: Request,
    /// How many parts this side marks as ready: none if it receives.
    to_mark: c_int,
    mark_ready: Symbol,
}

impl Partitioned {
    pub fn new(
        sends: bool,
        comm: Comm,
        message: &Message,
        parts: u32,
        peer: u32,
        tag: c_int,
    ) -> Self {
        let mut request = Request::on(vec![message.buffer.clone()]);
        let init = Symbol::require(if sends {
            "MPI_Psend_init"
        } else {
            "MPI_Precv_init"
        });
        let (each, parts) = (message.count / i64::from(parts), parts as c_int);
        let (at, element, peer) = (message.address(), message.element.raw, peer as c_int);
        // SAFETY: the parts lie within the message, whose buffer the request holds.
        let code = unsafe {
            let (info, raw) = (ffi::RSMPI_INFO_NULL, &raw mut request.raw);
            call_symbol!(
                init, at, parts, each, element, peer, tag, comm.raw, info, raw
            )
        };
        succeed("MPI_Psend_init or MPI_Precv_init", code);
        Self {
            request,
            to_mark: if sends { parts } else { 0 },
            mark_ready: Symbol::require("MPI_Pready"),
        }
    }

    /// Begins to move the whole message.
    #[inline(always)]
    pub fn begin(&mut self) -> &mut Self {
        self.request.start();
        for part in 0..self.to_mark {
            // SAFETY: the request is an active partitioned send with this part.
            succeed("MPI_Pready", unsafe {
                call_symbol!(self.mark_ready, part, self.request.raw)
            });
        }
        self
    }
}

impl Pending for Partitioned {
    #[inline(always)]
    fn test(&mut self) {
        self.request.test();
    }

    #[inline(always)]
    fn wait(&mut self) {
        self.request.wait();
    }
}

/// Messages of one size within one buffer, which are posted together and completed together.
pub struct Window<const SENDS: bool, const PERSISTENT: bool> {
    comm: Comm,
    tag: c_int,
    /// Each with its peer.
    messages: Vec<(Message, u32)>,
    requests: Vec<MPI_Request>,
    posted: bool,
}

impl<const SENDS: bool, const PERSISTENT: bool> Window<SENDS, PERSISTENT> {
    /// The messages may overlap: OMB receives a whole window into one place.
    pub fn new(comm: Comm, messages: Vec<(Message, u32)>, tag: c_int) -> Self {
        let (first, _) = messages.first().expect("a window has a message");
        let is_alike = |(message, _): &(Message, u32)| {
            message.buffer.is(&first.buffer)
                && (message.count, message.element.raw) == (first.count, first.element.raw)
        };
        assert!(
            messages.iter().all(is_alike),
            "a window's messages differ in more than their place"
        );
        assert!(
            c_int::try_from(messages.len()).is_ok(),
            "too many messages in a window"
        );
        let mut requests = vec![null_request(); messages.len()];
        if PERSISTENT {
            for ((message, peer), request) in messages.iter().zip(&mut requests) {
                // SAFETY: the window holds the messages until it has freed the requests.
                unsafe { bind(SENDS, comm, message, *peer, tag, request) };
            }
        }
        Self {
            comm,
            tag,
            messages,
            requests,
            posted: false,
        }
    }

    pub fn messages(&self) -> &[(Message, u32)] {
        &self.messages
    }

    #[inline(always)]
    pub fn post(&mut self) {
        assert!(!self.posted, "window posted twice");
        self.posted = true;
        self.messages[0].0.buffer.begin_transfer();
        if PERSISTENT {
            // SAFETY: the array holds that many persistent requests, none of them active.
            let code = unsafe {
                ffi::MPI_Startall(self.requests.len() as c_int, self.requests.as_mut_ptr())
            };
            return succeed("MPI_Startall", code);
        }
        let (comm, tag, first) = (self.comm.raw, self.tag, &self.messages[0].0);
        let (start, count, element) = (first.buffer.start(), first.count, first.element.raw);
        for ((message, peer), request) in self.messages.iter().zip(&mut self.requests) {
            let (at, peer) = (
                start.wrapping_add(message.offset).cast::<c_void>(),
                *peer as c_int,
            );
            let request: *mut MPI_Request = request;
            // SAFETY: the memory stays mapped, and closed to Rust, until `wait_all`.
            unsafe {
                if SENDS {
                    call_counted!(MPI_Isend, count, |n| (
                        at, n, element, peer, tag, comm, request
                    ));
                } else {
                    call_counted!(MPI_Irecv, count, |n| (
                        at, n, element, peer, tag, comm, request
                    ));
                }
            }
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
        self.messages[0].0.buffer.end_transfer();
        self.posted = false;
    }
}

impl<const SENDS: bool, const PERSISTENT: bool> Drop for Window<SENDS, PERSISTENT> {
    fn drop(&mut self) {
        if self.posted {
            self.wait_all();
        }
        self.requests.iter_mut().for_each(free);
    }
}
