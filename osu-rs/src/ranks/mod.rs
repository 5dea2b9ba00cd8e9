//! What keeps the ranks together: their bookkeeping, their progress, and how a job ends.

mod control;
pub mod endings;
mod hosts;
pub mod progress;
mod rounds;
pub mod watchdog;

pub use control::Control;
pub use endings::abort;
pub use hosts::Hosts;
pub use rounds::Rounds;
