//! Memory that MPI reads and writes.
//!
//! Host buffers come from `mmap`, since no allocator promises either touched or untouched pages.

use std::cell::Cell;
use std::io;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::{Advice, MmapMut, MmapOptions};

use super::gpu::{Allocation, Memory};

/// The kind of page behind a mapping.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pages {
    /// Whatever the kernel gives by default.
    Default,
    /// Huge pages of this size from the kernel's reserved pool.
    Reserved(usize),
    /// Transparent huge pages of this size.
    Transparent(usize),
    /// Device or managed memory.
    Gpu(Memory),
}

pub fn page_size() -> usize {
    let size = nix::unistd::sysconf(nix::unistd::SysconfVar::PAGE_SIZE);
    size.ok().flatten().map_or(4096, |size| size as usize)
}

thread_local! {
    static IS_LENDING: Cell<bool> = const { Cell::new(false) };
}
static LENDING_THREADS: AtomicUsize = AtomicUsize::new(0);

/// Runs `work`, which holds a reference to a buffer's bytes. Until it returns, its thread can
/// neither get another nor hand any buffer to MPI.
pub(super) fn lend<T>(work: impl FnOnce() -> T) -> T {
    assert!(!IS_LENDING.replace(true), "memory lent twice");
    LENDING_THREADS.fetch_add(1, Relaxed);
    let result = work();
    LENDING_THREADS.fetch_sub(1, Relaxed);
    IS_LENDING.set(false);
    result
}

#[inline(always)]
pub(super) fn assert_not_lent() {
    assert!(!IS_LENDING.get(), "memory given to MPI while it is lent");
}

/// Whether this process is filling or checking a buffer right now.
pub fn is_working_on_memory() -> bool {
    LENDING_THREADS.load(Relaxed) > 0
}

/// Page-aligned memory that nothing has written yet when it is made.
pub struct Mapping {
    start: *mut u8,
    len: usize,
    /// How many requests, windows and threads may be using it right now.
    transfers: Cell<usize>,
    backing: Backing,
}

enum Backing {
    Host { memory: MmapMut },
    Gpu(Allocation),
}

impl Mapping {
    pub fn new(len: usize, pages: Pages) -> io::Result<Rc<Self>> {
        let mut options = MmapOptions::new();
        let whole = |page: usize| len.max(1).next_multiple_of(page);
        let (mut memory, skipped) = match pages {
            Pages::Gpu(memory) => {
                let allocation = Allocation::new(len, memory).map_err(io::Error::other)?;
                let start = allocation.address();
                return Ok(Self::at(start, len, Backing::Gpu(allocation)));
            }
            Pages::Default => {
                // Laid out like OMB's `posix_memalign`. The kernel would align an exact mapping
                // for transparent huge pages, and give it more of them than OMB's buffer gets.
                let page = page_size();
                (options.len(whole(page) + 2 * page).map_anon()?, page)
            }
            Pages::Reserved(huge) => (options.len(whole(huge)).huge(None).map_anon()?, 0),
            Pages::Transparent(huge) => {
                // Only aligned stretches get huge pages, so map one more and start inside it.
                let memory = options.len(whole(huge) + huge).map_anon()?;
                memory.advise(Advice::HugePage)?;
                let start = memory.as_ptr().addr();
                (memory, start.next_multiple_of(huge) - start)
            }
        };
        let start = memory[skipped..][..len].as_mut_ptr();
        Ok(Self::at(start, len, Backing::Host { memory }))
    }

    fn at(start: *mut u8, len: usize, backing: Backing) -> Rc<Self> {
        Rc::new(Self {
            start,
            len,
            transfers: Cell::new(0),
            backing,
        })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Faults the first page in, and fails where a write would end the process with SIGBUS: a
    /// cgroup's limit on reserved huge pages applies only now. Kernels before 5.14 cannot do it.
    pub fn try_first_page(&self) -> io::Result<()> {
        match &self.backing {
            Backing::Host { memory } => memory.advise_range(Advice::PopulateWrite, 0, 1),
            Backing::Gpu(_) => Ok(()),
        }
    }

    /// Hands out part of the memory.
    pub fn with_bytes<T>(&self, range: Range<usize>, work: impl FnOnce(&mut [u8]) -> T) -> T {
        assert!(
            range.start <= range.end && range.end <= self.len,
            "range outside the mapping"
        );
        assert_eq!(self.transfers.get(), 0, "memory touched during a transfer");
        lend(|| match &self.backing {
            Backing::Gpu(allocation) => allocation.with_copy(range.start, range.len(), work),
            // SAFETY: the range lies in the mapping, MPI is not using it, and `lend` keeps `work`
            // from reaching it in any other way.
            Backing::Host { .. } => work(unsafe {
                std::slice::from_raw_parts_mut(self.start.add(range.start), range.len())
            }),
        })
    }
}

/// The part of a mapping that one size uses. It can slide, taking its messages along.
#[derive(Clone)]
pub struct Buffer(Rc<View>);

struct View {
    start: Cell<*mut u8>,
    len: usize,
    mapping: Rc<Mapping>,
}

impl Buffer {
    /// The first `len` bytes of the mapping.
    pub fn new(mapping: &Rc<Mapping>, len: usize) -> Self {
        assert!(len <= mapping.len, "buffer larger than its mapping");
        Self(Rc::new(View {
            start: Cell::new(mapping.start),
            len,
            mapping: Rc::clone(mapping),
        }))
    }

    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Moves the pages of managed memory back to their place. Other memory stays as it is.
    pub fn settle(&self) {
        if let Backing::Gpu(allocation) = &self.0.mapping.backing {
            allocation.settle(self.0.len);
        }
    }

    /// How far it can slide.
    pub fn room(&self) -> usize {
        self.0.mapping.len - self.0.len
    }

    /// Moves the buffer to `offset` bytes into its mapping.
    #[inline]
    pub fn slide_to(&self, offset: usize) {
        assert!(offset <= self.room(), "buffer slid off its mapping");
        assert_eq!(
            self.0.mapping.transfers.get(),
            0,
            "buffer slid in a transfer"
        );
        self.0.start.set(self.0.mapping.start.wrapping_add(offset));
    }

    /// As [`Mapping::with_bytes`], counting from the start of the buffer.
    pub fn with_bytes<T>(&self, range: Range<usize>, work: impl FnOnce(&mut [u8]) -> T) -> T {
        assert!(range.end <= self.0.len, "range outside the buffer");
        let offset = self.0.start.get().addr() - self.0.mapping.start.addr();
        self.0
            .mapping
            .with_bytes(offset + range.start..offset + range.end, work)
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    /// The address to give to MPI.
    #[inline(always)]
    pub(super) fn start(&self) -> *mut u8 {
        assert_not_lent();
        self.0.start.get()
    }

    /// Keeps Rust away from the memory until [`end_transfer`](Self::end_transfer).
    #[inline(always)]
    pub(super) fn begin_transfer(&self) {
        assert_not_lent();
        self.0.mapping.transfers.update(|count| count + 1);
    }

    #[inline(always)]
    pub(super) fn end_transfer(&self) {
        self.0.mapping.transfers.update(|count| count - 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn buffer() -> Buffer {
        Buffer::new(&Mapping::new(8, Pages::Default).unwrap(), 8)
    }

    #[test]
    #[should_panic(expected = "lent twice")]
    fn bytes_are_never_lent_twice() {
        let buffer = buffer();
        buffer.with_bytes(0..8, |_| buffer.with_bytes(0..8, |_| ()));
    }

    #[test]
    #[should_panic(expected = "while it is lent")]
    fn lent_bytes_never_reach_mpi() {
        let buffer = buffer();
        buffer.with_bytes(0..8, |_| buffer.start());
    }

    #[test]
    fn default_buffers_are_not_aligned_for_huge_pages() {
        let mappings = [(); 8].map(|()| Mapping::new(4 << 20, Pages::Default).unwrap());
        let is_aligned = |mapping: &&Rc<Mapping>| mapping.start.addr().is_multiple_of(2 << 20);
        assert!(mappings.iter().filter(is_aligned).count() <= 2);
    }
}
