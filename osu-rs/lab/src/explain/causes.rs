//! The warnings, worst first.

use osu_model::cause::{self, NETWORK, Origin};
use serde::Serialize;

use crate::health::is_among;
use crate::load::survey::Survey;

/// These tell what became of the flags, and cast no doubt on a figure.
const HARMLESS: [cause::Cause; 4] = [
    cause::EMPTY_CALL,
    cause::MEM_LIMIT,
    cause::NO_EFFECT,
    cause::ROUNDED_SIZE,
];

const TAKE_CPU: [cause::Cause; 4] = [
    cause::BUSY_NEIGHBOUR,
    cause::CPU_QUOTA,
    cause::SHARED_CORE,
    cause::STEAL_TIME,
];
/// How the clauses start that some warnings add after their remedy.
const AFTERTHOUGHTS: [&str; 2] = ["; the rank is not bound", "; if they stay"];
/// How a count of like findings starts.
const TALLIES: [&str; 2] = [" (the worst of ", " (likewise on "];

#[derive(Serialize)]
pub struct Cause {
    pub cause: String,
    pub launches: usize,
    /// Never empty.
    pub messages: Vec<String>,
}

impl Cause {
    pub fn all_of(survey: &Survey) -> Vec<Self> {
        let warnings = survey.warnings.iter();
        let mut causes = Vec::from_iter(warnings.map(|(name, warned)| Self {
            cause: name.clone(),
            launches: warned.launches.len(),
            messages: warned.messages.clone(),
        }));
        causes.sort_by_key(|cause| (cause.place(), usize::MAX - cause.launches));
        causes
    }

    /// The network's causes, then the others with evidence, stalls without any, and the flags'.
    fn place(&self) -> usize {
        let is_this = |cause: &cause::Cause| cause.name == self.cause;
        let origin = cause::ALL.iter().find(|cause| is_this(cause));
        let after_network = match origin.map(|cause| cause.origin) {
            _ if self.is_harmless() => 3,
            Some(Origin::Request) => 2,
            _ if is_this(&cause::UNKNOWN) => 1,
            _ => 0,
        };
        (NETWORK.iter().position(is_this)).unwrap_or(NETWORK.len() + after_network)
    }

    pub fn is_harmless(&self) -> bool {
        is_among(&HARMLESS, &self.cause)
    }

    /// Whether it can make a sound link look slow.
    pub fn slows_messages(&self) -> bool {
        is_among(NETWORK, &self.cause) || is_among(&TAKE_CPU, &self.cause)
    }

    /// The last clause of its warning, if that has several.
    pub fn remedy(&self) -> Option<&str> {
        let (_, remedy) = before(&self.messages[0], &AFTERTHOUGHTS).rsplit_once("; ")?;
        Some(before(remedy, &TALLIES))
    }
}

fn before<'a>(text: &'a str, marks: &[&str]) -> &'a str {
    let end = marks.iter().filter_map(|mark| text.find(mark)).min();
    &text[..end.unwrap_or(text.len())]
}
