//! Errors and warnings, as the user sees them.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Write};

/// A mistake in the arguments that clap cannot see. It ends in exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// Writes a line to standard error in one piece, so that ranks' messages do not mingle.
pub fn say(kind: &str, message: impl fmt::Display) {
    let line = format!(
        "strace-profile: {kind}: {}\n",
        printable(&message.to_string())
    );
    // With standard error closed there is nobody left to tell.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Text from a trace, unable to command the terminal or to fake a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let escape = |c: char| {
        if c.is_control() {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    text.chars().map(escape).collect()
}
