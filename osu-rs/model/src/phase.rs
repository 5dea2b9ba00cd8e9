//! The marks by which a benchmark tells a syscall tracer which phase it is in.
//!
//! A mark is a failing `access` (on some CPUs `faccessat`) of a path such as
//! `/osu:timed size=8 iterations=1000`, because strace prints paths whole even under `-s 0`.
//! It holds for the whole process until the next mark. Before the first, the phase is `init`.

use std::fmt;

/// A tracer sets this variable to `1` to ask for marks.
pub const MARKS_VARIABLE: &str = "OSU_PHASE_MARKS";
/// How the path of every mark begins.
pub const MARK_PREFIX: &str = "/osu:";

/// A stretch of a benchmark's life. Validation and bookkeeping count as `Setup`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Phase {
    Init,
    Setup,
    Warmup,
    Timed,
    Finalize,
}

impl Phase {
    pub const ALL: [Self; 5] = [
        Self::Init,
        Self::Setup,
        Self::Warmup,
        Self::Timed,
        Self::Finalize,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Init => "init",
            Self::Setup => "setup",
            Self::Warmup => "warmup",
            Self::Timed => "timed",
            Self::Finalize => "finalize",
        }
    }
}

/// The start of a phase. `Display` gives the path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mark {
    pub phase: Phase,
    /// The message size in bytes.
    pub size: Option<u64>,
    /// The iterations up to the next mark. A size may have several timed stretches.
    pub iterations: Option<u64>,
    /// The place in `--passes`, from 1.
    pub pass: Option<u32>,
}

impl Mark {
    pub fn new(phase: Phase, size: Option<u64>, iterations: Option<u64>) -> Self {
        Self {
            phase,
            size,
            iterations,
            pass: None,
        }
    }

    /// Reads a mark's path. Unknown fields are passed over, so that marks can grow.
    pub fn parse(path: &str) -> Option<Self> {
        let mut words = path.strip_prefix(MARK_PREFIX)?.split(' ');
        let name = words.next()?;
        let phase = Phase::ALL.into_iter().find(|phase| phase.name() == name)?;
        let mut mark = Self::new(phase, None, None);
        for (key, value) in words.filter_map(|word| word.split_once('=')) {
            match key {
                "size" => mark.size = Some(value.parse().ok()?),
                "iterations" => mark.iterations = Some(value.parse().ok()?),
                "pass" => mark.pass = Some(value.parse().ok()?),
                _ => {}
            }
        }
        Some(mark)
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{MARK_PREFIX}{}", self.phase.name())?;
        if let Some(size) = self.size {
            write!(out, " size={size}")?;
        }
        if let Some(iterations) = self.iterations {
            write!(out, " iterations={iterations}")?;
        }
        if let Some(pass) = self.pass {
            write!(out, " pass={pass}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_reads_back() {
        let mark = Mark::new(Phase::Timed, Some(8), Some(1000));
        assert_eq!(mark.to_string(), "/osu:timed size=8 iterations=1000");
        assert_eq!(
            Mark::parse("/osu:timed size=8 later=x iterations=1000"),
            Some(mark)
        );
    }

    #[test]
    fn other_paths_are_not_marks() {
        for path in ["/etc/hosts", "/osu:lunch", "/osu:timed size=eight"] {
            assert_eq!(Mark::parse(path), None);
        }
    }
}
