//! Syscall profiles of MPI programs, by rank and benchmark phase.
//!
//! ```no_run
//! let profile = strace_profile::Profile::load(&["profiles"])?;
//! for row in profile.rows().iter().filter(|row| row.phase == "timed") {
//!     println!("rank {:?}: {} × {}", row.rank, row.calls, row.syscall);
//! }
//! # Ok::<(), strace_profile::Error>(())
//! ```

mod cli;
mod diff;
mod group;
mod load;
mod message;
mod profile;
mod report;
mod run;
mod saved;
mod tally;
mod trace;

#[doc(hidden)]
pub use cli::main;
pub use load::{Error, is_profile};
pub use profile::{Profile, Row};
pub use tally::Clock;
