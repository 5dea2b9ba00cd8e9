//! A place that results are written to, where every failure is noticed.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::Path;

use crate::failure::Failure;
use crate::sys;

/// Unbuffered, so that what was measured survives the job.
pub struct Sink {
    file: File,
    name: String,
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
        })
    }

    pub fn create(path: &Path) -> Result<Self, Failure> {
        let name = path.display().to_string();
        Ok(Self {
            file: File::create(path).map_err(|error| failed(&name, &error))?,
            name,
        })
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
        self.file
            .write_all(bytes.as_ref())
            .map_err(|error| failed(&self.name, &error))
    }

    /// A network file system may report a full disk only now.
    pub fn sync(&self) -> Result<(), Failure> {
        let is_regular = self
            .file
            .metadata()
            .is_ok_and(|metadata| metadata.is_file());
        if is_regular {
            self.file
                .sync_data()
                .map_err(|error| failed(&self.name, &error))
        } else {
            Ok(())
        }
    }
}

fn failed(name: &str, error: &io::Error) -> Failure {
    Failure::Run(format!("cannot write to {name}: {error}"))
}
