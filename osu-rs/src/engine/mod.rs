//! Measures one size of any benchmark: its buffers, warm-up, timing and counters.
//!
//! Measuring code never prints. It gives rows, which `job` records.

mod counts;
mod distribution;
mod events;
mod figure;
pub mod huge_pages;
mod kernel;
pub mod marks;
mod meter;
mod rotation;
mod runner;
mod schedule;
mod slowest;
mod stock;
mod trace;
mod validation;

pub use counts::Counts;
pub use distribution::{EXACT_SAMPLES, FEWEST_FOR_INTERVAL};
pub use events::Events;
pub use figure::Figure;
pub use kernel::{Kernel, Loops, Stretch, Timing};
pub use meter::{Meter, Method, Outcome};
pub use schedule::{Goal, Schedule};
pub use stock::{Buffers, Layout, Lifetime, Policy, Stock};
pub use trace::Trace;
pub use validation::Check;
