//! `--filter`: the user's syscalls, plus those that the wrapper cannot do without.

use std::fmt;

/// Each needed syscall, with the classes of strace that hold it.
///
/// `execve` shows that the program started and the `access` family carries the marks. strace stops
/// a new thread at every call until the thread makes one that the filter matches, and glibc begins
/// each thread and child with `set_robust_list`.
const NEEDED: [(&str, &[&str]); 5] = [
    ("execve", &["file", "process"]),
    ("access", &["file"]),
    ("faccessat", &["file", "desc"]),
    ("faccessat2", &["file", "desc"]),
    ("set_robust_list", &[]),
];
/// The classes that strace also accepts without `%`.
const BARE_CLASSES: [&str; 9] = [
    "all", "desc", "file", "ipc", "memory", "net", "network", "process", "signal",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Filter {
    negated: bool,
    terms: Vec<String>,
}

fn is_name(term: &str) -> bool {
    !term.starts_with(['%', '/']) && !BARE_CLASSES.contains(&term)
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.strip_prefix("trace=").unwrap_or(text);
        let list = text.strip_prefix('!').unwrap_or(text);
        let mut terms: Vec<String> = list.split(',').map(|term| term.trim().to_owned()).collect();
        terms.sort();
        terms.dedup();
        let filter = Self {
            negated: list.len() < text.len(),
            terms,
        };
        if filter
            .bare_terms()
            .any(|term| matches!(term, "" | "none") || term.contains('!'))
        {
            return Err(
                "expected syscalls such as process_vm_readv,futex or %net, or !futex,poll"
                    .to_owned(),
            );
        }
        let needed = |term: &str| !is_name(term) || NEEDED.iter().any(|(name, _)| *name == term);
        if let Some(term) = filter
            .bare_terms()
            .find(|term| filter.negated && needed(term))
        {
            return Err(format!(
                "leaving out {term} could hide the phase marks or the program's start; name the calls to trace"
            ));
        }
        Ok(filter)
    }

    fn bare_terms(&self) -> impl Iterator<Item = &str> {
        (self.terms.iter()).map(|term| term.trim_start_matches('?').split('@').next().unwrap_or(""))
    }

    /// Whether the filter asks for `syscall`; `None` if only strace could tell.
    pub fn includes(&self, syscall: &str) -> Option<bool> {
        let named = self.bare_terms().any(|term| term == syscall);
        (named || self.bare_terms().all(is_name)).then_some(named != self.negated)
    }

    /// The value of strace's `-e`. A `?` excuses a name that this CPU lacks.
    pub fn expression(&self) -> String {
        let extras = NEEDED.iter().filter(|_| !self.negated);
        extras.fold(format!("trace={self}"), |list, (name, _)| {
            format!("{list},?{name}")
        })
    }

    /// The needed syscalls that the user did not ask for.
    pub fn hidden(&self) -> Vec<String> {
        let asked = |name: &str, classes: &[&str]| {
            let covers = |term: &str| {
                term == name
                    || term == "all"
                    || term.starts_with('/')
                    || classes.contains(&term.trim_start_matches('%'))
            };
            self.negated || self.bare_terms().any(covers)
        };
        (NEEDED.iter())
            .filter(|(name, classes)| !asked(name, classes))
            .map(|(name, _)| (*name).to_owned())
            .collect()
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let not = if self.negated { "!" } else { "" };
        write!(out, "{not}{}", self.terms.join(","))
    }
}
