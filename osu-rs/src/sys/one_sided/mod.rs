//! A window of memory shared by two ranks, and its synchronisation.

mod origin;

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};

use mpi::ffi::{self, MPI_Aint, MPI_Group, MPI_Win};
pub use origin::{Operation, Origin};

use super::buffer::lend;
use super::{Comm, Message, OSU_IN_PLACE, succeed};

unsafe extern "C" {
    safe static OSU_LOCK_SHARED: c_int;
    safe static OSU_LOCK_EXCLUSIVE: c_int;
    fn osu_try_window(comm: ffi::MPI_Comm, kind: c_int, name: *mut c_char, room: usize) -> c_int;
}

/// Makes a call that takes handles and numbers only.
macro_rules! call {
    ($call:ident($($argument:expr),*)) => {
        // SAFETY: the window's handles are valid until it is dropped.
        succeed(stringify!($call), unsafe { ffi::$call($($argument),*) })
    };
}

/// How a window is made, in the order of `osu_try_window`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum WindowKind {
    Create,
    Allocate,
    Dynamic,
}

impl WindowKind {
    pub fn call(self) -> &'static str {
        match self {
            Self::Create => "MPI_Win_create",
            Self::Allocate => "MPI_Win_allocate",
            Self::Dynamic => "MPI_Win_create_dynamic",
        }
    }

    /// Makes a small window, and gives the name that the library has for it, or `None` if there
    /// can be no such window. All ranks call this together.
    pub fn try_out(self, comm: Comm) -> Option<String> {
        let mut name = [0u8; 64];
        // SAFETY: the communicator is valid, and the trial writes no more than the name's room.
        let works = unsafe {
            osu_try_window(
                comm.raw,
                self as c_int,
                name.as_mut_ptr().cast(),
                name.len(),
            ) != 0
        };
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        works.then(|| name.to_string_lossy().into_owned())
    }
}

/// Where a window's memory comes from.
pub enum Exposure {
    Create(Message),
    Dynamic(Message),
    /// The library provides this many bytes.
    Allocate(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lock {
    Shared,
    Exclusive,
}

/// Memory of the same length on both ranks. They make it together, and drop it together.
pub struct RemoteWindow {
    raw: MPI_Win,
    comm: Comm,
    peer: c_int,
    peer_group: MPI_Group,
    /// The displacement of the peer's first byte.
    peer_start: MPI_Aint,
    start: *mut c_void,
    len: usize,
    exposure: Exposure,
    /// Whether operations were issued that no synchronisation has completed here.
    has_pending: Cell<bool>,
    /// Whether a post has opened this rank's part to the peer.
    is_posted: Cell<bool>,
}

impl RemoteWindow {
    pub fn new(comm: Comm, exposure: Exposure) -> Self {
        assert_eq!(comm.size(), 2, "a window is for two ranks");
        let (start, len) = match &exposure {
            Exposure::Create(memory) | Exposure::Dynamic(memory) => {
                memory.buffer.begin_transfer();
                (memory.address(), memory.bytes())
            }
            Exposure::Allocate(len) => (std::ptr::null_mut(), *len),
        };
        // SAFETY: constants, set before `main`.
        let (raw, group, info) = unsafe {
            (
                ffi::RSMPI_WIN_NULL,
                ffi::RSMPI_GROUP_NULL,
                ffi::RSMPI_INFO_NULL,
            )
        };
        let peer = 1 - comm.rank() as c_int;
        let mut window = Self {
            raw,
            comm,
            peer,
            peer_group: group,
            peer_start: 0,
            start,
            len,
            exposure,
            has_pending: Cell::new(false),
            is_posted: Cell::new(false),
        };
        // Operations are checked against this rank's length, so the peer's must not be shorter.
        let mut least = len as u64;
        let at = (&raw mut least).cast();
        call!(MPI_Allreduce(
            OSU_IN_PLACE,
            at,
            1,
            ffi::RSMPI_UINT64_T,
            ffi::RSMPI_MIN,
            comm.raw
        ));
        assert_eq!(least, len as u64, "the ranks' windows differ in length");
        let (len, raw) = (len as MPI_Aint, &raw mut window.raw);
        // SAFETY: the window holds the memory that it exposes, and the calls write one value each.
        unsafe {
            match window.exposure {
                Exposure::Create(_) => {
                    succeed(
                        "MPI_Win_create",
                        ffi::MPI_Win_create(start, len, 1, info, comm.raw, raw),
                    );
                }
                Exposure::Allocate(_) => {
                    let start = (&raw mut window.start).cast();
                    // At other lengths MPICH 4.0 gives rank 1 a pointer that misses its part.
                    let len = window.len.next_multiple_of(16) as MPI_Aint;
                    succeed(
                        "MPI_Win_allocate",
                        ffi::MPI_Win_allocate(len, 1, info, comm.raw, start, raw),
                    );
                }
                Exposure::Dynamic(_) => {
                    succeed(
                        "MPI_Win_create_dynamic",
                        ffi::MPI_Win_create_dynamic(info, comm.raw, raw),
                    );
                    succeed("MPI_Win_attach", ffi::MPI_Win_attach(*raw, start, len));
                    let address = &raw mut window.peer_start;
                    succeed("MPI_Get_address", ffi::MPI_Get_address(start, address));
                    let (bytes, status) =
                        (size_of::<MPI_Aint>() as c_int, ffi::RSMPI_STATUS_IGNORE);
                    let code = ffi::MPI_Sendrecv_replace(
                        address.cast(),
                        bytes,
                        ffi::RSMPI_UINT8_T,
                        peer,
                        1,
                        peer,
                        1,
                        comm.raw,
                        status,
                    );
                    succeed("MPI_Sendrecv_replace", code);
                }
            }
        }
        let mut both = group;
        call!(MPI_Comm_group(comm.raw, &mut both));
        call!(MPI_Group_incl(both, 1, &peer, &mut window.peer_group));
        call!(MPI_Group_free(&mut both));
        window
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Hands out this rank's part, within [`Origin::open`]. No epoch of the peer's may be open,
    /// which takes both ranks to arrange: this one can only check its own.
    pub fn with_bytes<T>(&self, work: impl FnOnce(&mut [u8]) -> T) -> T {
        assert!(!self.is_posted.get(), "window touched during an epoch");
        match &self.exposure {
            Exposure::Create(memory) | Exposure::Dynamic(memory) => memory.with_bytes(work),
            // The library may give no address for no bytes.
            Exposure::Allocate(0) => work(&mut []),
            Exposure::Allocate(_) => lend(|| {
                // SAFETY: the library gave this memory, and `lend` allows no second reference.
                work(unsafe { std::slice::from_raw_parts_mut(self.start.cast(), self.len) })
            }),
        }
    }

    /// The part, unless it is the library's memory.
    fn exposed(&self) -> Option<&Message> {
        match &self.exposure {
            Exposure::Create(memory) | Exposure::Dynamic(memory) => Some(memory),
            Exposure::Allocate(_) => None,
        }
    }

    /// Notes that a call has completed this rank's operations.
    #[inline(always)]
    fn settle(&self) {
        self.has_pending.set(false);
    }

    #[inline(always)]
    pub fn lock(&self, lock: Lock, rank: u32) {
        let kind = if lock == Lock::Shared {
            OSU_LOCK_SHARED
        } else {
            OSU_LOCK_EXCLUSIVE
        };
        call!(MPI_Win_lock(kind, rank as c_int, 0, self.raw));
    }

    #[inline(always)]
    pub fn unlock(&self, rank: u32) {
        call!(MPI_Win_unlock(rank as c_int, self.raw));
        if rank as c_int == self.peer {
            self.settle();
        }
    }

    #[inline(always)]
    pub fn lock_all(&self) {
        call!(MPI_Win_lock_all(0, self.raw));
    }

    #[inline(always)]
    pub fn unlock_all(&self) {
        call!(MPI_Win_unlock_all(self.raw));
        self.settle();
    }

    #[inline(always)]
    pub fn flush(&self) {
        call!(MPI_Win_flush(self.peer, self.raw));
        self.settle();
    }

    #[inline(always)]
    pub fn flush_local(&self) {
        call!(MPI_Win_flush_local(self.peer, self.raw));
        self.settle();
    }

    #[inline(always)]
    pub fn fence(&self) {
        call!(MPI_Win_fence(0, self.raw));
        self.settle();
    }

    #[inline(always)]
    pub fn post(&self) {
        self.is_posted.set(true);
        call!(MPI_Win_post(self.peer_group, 0, self.raw));
    }

    #[inline(always)]
    pub fn start(&self) {
        call!(MPI_Win_start(self.peer_group, 0, self.raw));
    }

    #[inline(always)]
    pub fn complete(&self) {
        call!(MPI_Win_complete(self.raw));
        self.settle();
    }

    #[inline(always)]
    pub fn wait(&self) {
        call!(MPI_Win_wait(self.raw));
        self.is_posted.set(false);
    }
}

impl Drop for RemoteWindow {
    fn drop(&mut self) {
        if matches!(self.exposure, Exposure::Dynamic(_)) {
            // The peer may still be completing its last operation.
            self.comm.barrier();
            call!(MPI_Win_detach(self.raw, self.start));
        }
        call!(MPI_Win_free(&mut self.raw));
        call!(MPI_Group_free(&mut self.peer_group));
        self.exposed()
            .inspect(|memory| memory.buffer.end_transfer());
    }
}
