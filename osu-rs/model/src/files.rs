//! Tells when two paths lead to one file, as when an output would overwrite an input.

use std::path::Path;

/// Whether writing to `output` would destroy `input`, under whatever name or link either is given.
/// An `input` of `-` is standard input.
pub fn would_overwrite(output: &Path, input: &Path) -> bool {
    let input = match input.to_str() {
        Some("-") => Path::new("/dev/stdin"),
        _ => input,
    };
    are_one(output, input)
}

/// Whether both are the same regular file. Other kinds lose no content, and a named pipe could block.
pub fn are_one(one: &Path, other: &Path) -> bool {
    one.is_file() && other.is_file() && same_file::is_same_file(one, other).unwrap_or(false)
}
