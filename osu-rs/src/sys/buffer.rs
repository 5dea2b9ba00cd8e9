//! Memory that MPI reads and writes.
//!
//! Host buffers come from `mmap`, since no allocator promises either touched or untouched pages.

use std::cell::Cell;
use std::io;
use std::ops::Range;
use std::rc::Rc;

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

/// Page-aligned memory that nothing has written yet when it is made.
pub struct Mapping {
    start: *mut u8,
    len: usize,
    /// How many sets of requests may be using it right now.
    transfers: Cell<usize>,
    backing: Backing,
}

enum Backing {
    Host { _memory: MmapMut },
    Gpu(Allocation),
}

impl Mapping {
    pub fn new(len: usize, pages: Pages) -> io::Result<Rc<Self>> {
        let mut options = MmapOptions::new();
        let (mut memory, alignment) = match pages {
            Pages::Gpu(memory) => {
                let allocation = Allocation::new(len, memory).map_err(io::Error::other)?;
                return Ok(Self::at(
                    allocation.address(),
                    len,
                    Backing::Gpu(allocation),
                ));
            }
            Pages::Default => (options.len(len.max(1)).map_anon()?, 1),
            Pages::Reserved(huge) => (
                options
                    .len(len.max(1).next_multiple_of(huge))
                    .huge(None)
                    .map_anon()?,
                1,
            ),
            Pages::Transparent(huge) => {
                // Only aligned stretches get huge pages, so map one more and start inside it.
                let memory = options
                    .len(len.max(1).next_multiple_of(huge) + huge)
                    .map_anon()?;
                memory.advise(Advice::HugePage)?;
                (memory, huge)
            }
        };
        let skipped = memory.as_ptr().addr().next_multiple_of(alignment) - memory.as_ptr().addr();
        let start = memory[skipped..].as_mut_ptr();
        Ok(Self::at(start, len, Backing::Host { _memory: memory }))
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

    /// Hands out part of the memory. `Send` keeps mappings and messages, which could reach the
    /// same bytes, out of the closure.
    pub fn with_bytes<T>(
        &self,
        range: Range<usize>,
        work: impl FnOnce(&mut [u8]) -> T + Send,
    ) -> T {
        assert!(
            range.start <= range.end && range.end <= self.len,
            "range outside the mapping"
        );
        assert_eq!(self.transfers.get(), 0, "memory touched during a transfer");
        if let Backing::Gpu(allocation) = &self.backing {
            return allocation.with_copy(range.start, range.len(), work);
        }
        // SAFETY: the range lies in the mapping, MPI is not using it, and `work` cannot alias it.
        work(unsafe { std::slice::from_raw_parts_mut(self.start.add(range.start), range.len()) })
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
        self.0.start.set(self.0.mapping.start.wrapping_add(offset));
    }

    /// As [`Mapping::with_bytes`], counting from the start of the buffer.
    pub fn with_bytes<T>(
        &self,
        range: Range<usize>,
        work: impl FnOnce(&mut [u8]) -> T + Send,
    ) -> T {
        assert!(range.end <= self.0.len, "range outside the buffer");
        let offset = self.start().addr() - self.0.mapping.start.addr();
        self.0
            .mapping
            .with_bytes(offset + range.start..offset + range.end, work)
    }

    #[inline(always)]
    pub(super) fn start(&self) -> *mut u8 {
        self.0.start.get()
    }

    /// Keeps Rust away from the memory until [`end_transfer`](Self::end_transfer).
    #[inline(always)]
    pub(super) fn begin_transfer(&self) {
        self.0.mapping.transfers.update(|count| count + 1);
    }

    #[inline(always)]
    pub(super) fn end_transfer(&self) {
        self.0.mapping.transfers.update(|count| count - 1);
    }
}
