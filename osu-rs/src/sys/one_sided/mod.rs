//! A window of memory shared by two ranks, and its synchronisation.

mod operations;

use std::ffi::{c_int, c_void};

use mpi::ffi::{self, MPI_Aint, MPI_Group, MPI_Win};

use super::{Comm, Message, succeed};

unsafe extern "C" {
    safe static OSU_LOCK_SHARED: c_int;
    safe static OSU_LOCK_EXCLUSIVE: c_int;
    fn osu_has_windows(comm: ffi::MPI_Comm, allocated: c_int) -> c_int;
}

/// Makes a call that takes handles and numbers only.
macro_rules! call {
    ($call:ident($($argument:expr),*)) => {
        // SAFETY: the window's handles are valid until it is dropped.
        succeed(stringify!($call), unsafe { ffi::$call($($argument),*) })
    };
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
///
/// MPI may use an operation's messages until the next synchronisation, so its caller must leave
/// them alone until then.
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
}

impl RemoteWindow {
    /// Tries to make one, from the library's memory or from ours. All ranks call this together.
    pub fn is_possible(comm: Comm, allocated: bool) -> bool {
        // SAFETY: the communicator is valid, and the trial touches no memory of ours.
        unsafe { osu_has_windows(comm.raw, allocated.into()) != 0 }
    }

    pub fn new(comm: Comm, exposure: Exposure) -> Self {
        assert_eq!(comm.size, 2, "a window is for two ranks");
        let (start, len) = match &exposure {
            Exposure::Create(memory) | Exposure::Dynamic(memory) => {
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
        let peer = 1 - comm.rank as c_int;
        let mut window = Self {
            raw,
            comm,
            peer,
            peer_group: group,
            peer_start: 0,
            start,
            len,
            exposure,
        };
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

    /// Hands out this rank's part. The ranks must have made sure that the peer leaves it alone.
    /// `Send` keeps the window itself out of the closure.
    pub fn with_bytes<T>(&self, work: impl FnOnce(&mut [u8]) -> T + Send) -> T {
        match &self.exposure {
            Exposure::Create(memory) | Exposure::Dynamic(memory) => memory.with_bytes(work),
            Exposure::Allocate(_) => {
                // SAFETY: the library gave this memory, which no other reference reaches.
                work(unsafe { std::slice::from_raw_parts_mut(self.start.cast(), self.len) })
            }
        }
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
    }

    #[inline(always)]
    pub fn lock_all(&self) {
        call!(MPI_Win_lock_all(0, self.raw));
    }

    #[inline(always)]
    pub fn unlock_all(&self) {
        call!(MPI_Win_unlock_all(self.raw));
    }

    #[inline(always)]
    pub fn flush(&self) {
        call!(MPI_Win_flush(self.peer, self.raw));
    }

    #[inline(always)]
    pub fn flush_local(&self) {
        call!(MPI_Win_flush_local(self.peer, self.raw));
    }

    #[inline(always)]
    pub fn fence(&self) {
        call!(MPI_Win_fence(0, self.raw));
    }

    #[inline(always)]
    pub fn post(&self) {
        call!(MPI_Win_post(self.peer_group, 0, self.raw));
    }

    #[inline(always)]
    pub fn start(&self) {
        call!(MPI_Win_start(self.peer_group, 0, self.raw));
    }

    #[inline(always)]
    pub fn complete(&self) {
        call!(MPI_Win_complete(self.raw));
    }

    #[inline(always)]
    pub fn wait(&self) {
        call!(MPI_Win_wait(self.raw));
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
    }
}
