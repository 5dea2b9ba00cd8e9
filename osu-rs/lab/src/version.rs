//! Refuses files from later releases.

use anyhow::{Result, bail};

pub fn check_version(what: &str, found: u32, newest: u32) -> Result<()> {
    if found > newest {
        bail!(
            "this {what} has format version {found}, and this osu-lab reads up to {newest}: use a newer release"
        );
    }
    Ok(())
}
