//! The command and the library, against the real strace and real launchers.

mod benchmarks;
mod diff;
mod launchers;
mod properties;
mod reading;
mod report;
mod run;
mod signals;
mod support;
