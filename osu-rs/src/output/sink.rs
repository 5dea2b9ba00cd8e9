//! A place that results are written to, where every failure is noticed.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::failure::Failure;
use crate::sys;

/// Unbuffered, so that what was measured survives the job. A file named `*.gz` is compressed.
pub struct Sink {
    file: File,
    name: String,
    compresses: bool,
}

impl Sink {
    /// Not `io::Stdout`, which takes a descriptor that is not open for writing as success.
    pub fn standard_output() -> Result<Self, Failure> {
        let name = "standard output".to_owned();
        if sys::stdout_was_closed() {
            return Err(failed(&name, &io::Error::other("it is closed")));
        }
        let descriptor = io::stdout()
            .as_fd()
            .try_clone_to_owned()
            .map_err(|error| failed(&name, &error))?;
        Ok(Self {
            file: descriptor.into(),
            name,
            compresses: false,
        })
    }

    /// Opens a file for this job alone, and leaves its contents until [`clear`](Self::clear).
    pub fn claim(path: &Path) -> Result<Self, Failure> {
        let name = path.display().to_string();
        let opened = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path);
        let sink = Self {
            file: opened.map_err(|error| failed(&name, &error))?,
            name,
            compresses: path.extension().is_some_and(|ending| ending == "gz"),
        };
        // Jobs may share a terminal or /dev/null, and some file systems have no locks.
        if sink.is_regular() && matches!(sink.file.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err(Failure::Run(format!(
                "another job is writing to {}; give each job a file of its own",
                sink.name
            )));
        }
        Ok(sink)
    }

    pub fn clear(&self) -> Result<(), Failure> {
        self.if_regular(|file| file.set_len(0))
    }

    pub fn create(path: &Path) -> Result<Self, Failure> {
        let sink = Self::claim(path)?;
        sink.clear().map(|()| sink)
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
        let mut write = |bytes: &[u8]| match self.compresses {
            // A gzip file may be a row of whole ones, so it is valid after every write.
            true => {
                let mut member = GzEncoder::new(Vec::new(), Compression::default());
                member.write_all(bytes)?;
                self.file.write_all(&member.finish()?)
            }
            false => self.file.write_all(bytes),
        };
        write(bytes.as_ref()).map_err(|error| failed(&self.name, &error))
    }

    /// A network file system may report a full disk only now.
    pub fn sync(&self) -> Result<(), Failure> {
        self.if_regular(File::sync_data)
    }

    fn is_regular(&self) -> bool {
        self.file
            .metadata()
            .is_ok_and(|metadata| metadata.is_file())
    }

    fn if_regular(&self, call: fn(&File) -> io::Result<()>) -> Result<(), Failure> {
        match self.is_regular() {
            true => call(&self.file).map_err(|error| failed(&self.name, &error)),
            false => Ok(()),
        }
    }
}

fn failed(name: &str, error: &io::Error) -> Failure {
    Failure::Run(format!("cannot write to {name}: {error}"))
}
