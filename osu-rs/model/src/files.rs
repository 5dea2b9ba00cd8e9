//! Keeps an output from overwriting an input.

use std::path::Path;

/// Whether writing to `output` would destroy `input`, under whatever name or link either is given.
/// An `input` of `-` is standard input.
pub fn would_overwrite(output: &Path, input: &Path) -> bool {
    let input = match input.to_str() {
        Some("-") => Path::new("/dev/stdin"),
        _ => input,
    };
    // Only regular files lose their content, and opening a named pipe could block.
    output.is_file() && input.is_file() && same_file::is_same_file(output, input).unwrap_or(false)
}
