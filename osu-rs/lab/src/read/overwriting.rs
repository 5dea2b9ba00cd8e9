//! Keeps a command from writing over what it reads.

use std::path::Path;

use osu_model::files::would_overwrite;
use walkdir::WalkDir;

use super::read_path;
use crate::error::Usage;

/// Refuses an `output` that is one of the `inputs`, or that holds results and lies in one of them.
pub fn refuse_overwriting<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<(), Usage> {
    let holds_results = || {
        let mut is_empty = true;
        let read = read_path(output, |log| {
            is_empty &= log.is_empty();
            Ok(())
        });
        read.is_err() || !is_empty
    };
    let lies_in = |folder: &Path| {
        let mut entries = WalkDir::new(folder).follow_links(true).into_iter();
        entries.any(|entry| entry.is_ok_and(|entry| would_overwrite(output, entry.path())))
    };
    let is_at_stake = |input: &Path| {
        would_overwrite(output, input) || (input.is_dir() && holds_results() && lies_in(input))
    };
    if output.is_file() && inputs.into_iter().any(is_at_stake) {
        let output = output.display();
        return Err(Usage(format!("{output} is an input, so it is left alone")));
    }
    Ok(())
}
