//! The TOML files that users write: studies and limits.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use encoding_rs_io::DecodeReaderBytes;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::version::check_version;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// `what` names the kind of file, whose `format_version` may be up to `newest`.
pub fn read_toml<T: DeserializeOwned>(path: &Path, what: &str, newest: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format_version: Option<u32>,
    }
    let mut text = String::new();
    DecodeReaderBytes::new(File::open(path)?)
        .take(MAX_FILE_BYTES + 1)
        .read_to_string(&mut text)?;
    ensure!(
        text.len() as u64 <= MAX_FILE_BYTES,
        "larger than the limit of 1 MiB for a {what}"
    );
    // First, because a later version's keys would be refused with a less helpful message.
    let version = toml::from_str::<Version>(&text)?.format_version;
    check_version(what, version.unwrap_or(newest), newest)?;
    Ok(toml::from_str(&text)?)
}
