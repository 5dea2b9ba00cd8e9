//! What keeps the ranks together: their bookkeeping, their progress, and how a job ends.

mod clock;
mod control;
pub mod endings;
mod hosts;
pub mod progress;
mod rounds;
pub mod watchdog;

pub use clock::SharedClock;
pub use control::Control;
pub use endings::abort;
pub use hosts::Hosts;
pub use rounds::Rounds;
