//! How a failure becomes a message and an exit status.

use std::process::ExitCode;
use std::{fmt, io};

/// A mistake in what the user asked for: exit status 2, where other errors give 1.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Prints the error and gives its exit status. A closed pipe, as after `| head`, is no error.
pub fn report(error: anyhow::Error) -> ExitCode {
    let io_error = error.downcast_ref::<io::Error>();
    if io_error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("osu-lab: {error:#}");
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}
