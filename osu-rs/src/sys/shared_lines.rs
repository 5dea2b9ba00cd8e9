//! A few cache lines that two processes of one host share, without MPI.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::AtomicU64;

use memmap2::{MmapOptions, MmapRaw};

/// Far enough apart that fetching one line does not prefetch the next.
const STRIDE: usize = 256;
const BYTES: usize = SharedLines::COUNT * STRIDE;

pub struct SharedLines(MmapRaw);

impl SharedLines {
    pub const COUNT: usize = 9;

    /// The lines start at zero. The file may be removed once the other process has opened it.
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut file = Self::options().create_new(true).mode(0o600).open(path)?;
        // Writing fails on a full file system, where a store to a mere hole would be fatal.
        let mapped = file.write_all(&[0; BYTES]).and_then(|()| Self::map(&file));
        mapped.inspect_err(|_| drop(fs::remove_file(path)))
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        Self::map(&Self::options().open(path)?)
    }

    fn options() -> OpenOptions {
        File::options().read(true).write(true).clone()
    }

    fn map(file: &File) -> io::Result<Self> {
        let mapping = MmapOptions::new().populate().map_raw(file)?;
        match mapping.len() {
            BYTES => Ok(Self(mapping)),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = &AtomicU64> {
        (0..Self::COUNT).map(|line| {
            // SAFETY: The mapping is page-aligned, has `BYTES` bytes and lives as long as `self`.
            // It is only ever accessed atomically.
            unsafe { AtomicU64::from_ptr(self.0.as_mut_ptr().add(line * STRIDE).cast()) }
        })
    }
}
