//! Reads strace's output, a line at a time and in bounded memory.

mod counter;
pub mod line;
mod lines;
mod parser;
mod phases;
mod table;

pub use lines::Lines;
pub use parser::{Event, Parser};
