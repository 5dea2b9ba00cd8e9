//! Reading the kernel's small text files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// A file's text, trimmed. Paths in it need not be UTF-8.
pub fn text(path: impl AsRef<Path>) -> Option<String> {
    rest_of(&File::open(path).ok()?)
}

/// The same for a file that is kept open, since opening it costs more than reading it.
pub fn text_again(mut file: &File) -> Option<String> {
    file.rewind().ok()?;
    rest_of(file)
}

fn rest_of(file: &File) -> Option<String> {
    // These files state no size, so `fs::read` would ask for it in vain and then read 32 bytes.
    let mut bytes = Vec::with_capacity(8 << 10);
    let mut sizeless = file.take(u64::MAX);
    sizeless.read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// The same for a file that does not change while a job runs, which is read only once.
pub fn lasting_text(path: PathBuf) -> Option<String> {
    static KNOWN: Mutex<BTreeMap<PathBuf, Option<String>>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().ok()?;
    known
        .entry(path)
        .or_insert_with_key(|path| text(path))
        .clone()
}

/// The number that is a file's whole content.
pub fn number(path: impl AsRef<Path>) -> Option<u64> {
    text(path)?.parse().ok()
}

/// What follows `key` on its line, as in `key value` or `key : value`.
pub fn value<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    const SEPARATORS: [char; 3] = [' ', '\t', ':'];
    text.lines()
        .filter_map(|line| line.strip_prefix(key))
        .find(|rest| rest.starts_with(SEPARATORS))
        .map(|rest| rest.trim_start_matches(SEPARATORS))
}

/// The number that follows `key` on its line.
pub fn field(text: &str, key: &str) -> Option<u64> {
    value(text, key)?.split_whitespace().next()?.parse().ok()
}

/// The environment, without the variables that are not UTF-8.
pub fn environment() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

/// A folder that stands in for `/`, holding these files.
#[cfg(test)]
pub fn fake_root(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (path, content) in files {
        let path = root.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    root
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_found_by_its_whole_key() {
        let text = "file_dirty 1\nfile 2\nMemAvailable:   30 kB\nse.nr_migrations   :    4";
        assert_eq!(field(text, "file"), Some(2));
        assert_eq!(field(text, "MemAvailable"), Some(30));
        assert_eq!(field(text, "se.nr_migrations"), Some(4));
        assert_eq!(field(text, "dirty"), None);
    }
}
