//! Finds the MPI library that belongs to the launcher and the loaded modules.
//!
//! The download holds one build of `osu` for each ABI, and none names a library. The program
//! `osu-chooser` stands in for `osu`, chooses a library here, and becomes the build that fits it.
//! Nothing is loaded in order to choose: only the libraries' symbol tables are read.

mod choice;
pub mod handover;
mod launcher;
mod library;
mod places;

pub use choice::{Choice, OVERRIDE, choose};
pub use launcher::{Launcher, on_path};
pub use library::{Family, Library};
pub use places::Surroundings;
