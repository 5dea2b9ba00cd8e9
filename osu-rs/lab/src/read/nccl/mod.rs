//! The output of nccl-tests, and of rccl-tests, which is AMD's fork of it.

mod columns;
mod document;
mod json;
mod options;
mod rccl_list;
mod run;
mod signs;
mod tables;
mod text;
mod transport;

pub use self::json::JsonReader;
pub use self::text::TextReader;
