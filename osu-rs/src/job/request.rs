//! What a rank is asked to do, and whether all were asked the same. If not, they would wait for
//! each other.

use std::collections::BTreeMap;

use super::Subject;
use crate::failure::Failure;
use crate::options::Options;
use crate::ranks::Control;

/// A command line that parsed.
pub struct Request {
    pub action: Action,
    /// The benchmark and the flags given, for comparison between ranks.
    pub given: BTreeMap<String, String>,
}

pub enum Action {
    /// Help or the version.
    Print(String),
    Run(Subject, Box<Options>),
}

type Given = Result<BTreeMap<String, String>, String>;

pub fn agree(control: &Control, request: Result<Request, String>) -> Result<Action, Failure> {
    let mut given: Given = request
        .as_ref()
        .map(|request| request.given.clone())
        .map_err(String::clone);
    if let Ok(given) = &mut given {
        given.insert(
            "the osu-rs version".into(),
            env!("CARGO_PKG_VERSION").into(),
        );
    }
    control
        .judge(&given, |all| compare(&all))
        .map_err(Failure::Usage)?;
    request
        .map(|request| request.action)
        .map_err(Failure::Usage)
}

fn compare(all: &[Given]) -> Result<(), String> {
    let mut flags = Vec::new();
    for (rank, given) in all.iter().enumerate() {
        match given {
            Ok(given) => flags.push(given),
            Err(error) if all.iter().all(|other| other == given) => return Err(error.clone()),
            Err(error) => return Err(format!("rank {rank}: {error}")),
        }
    }
    let first = flags[0];
    for (rank, other) in flags.iter().enumerate() {
        if let Some(what) = first
            .keys()
            .chain(other.keys())
            .find(|what| first.get(*what) != other.get(*what))
        {
            let [here, there] =
                [other, first].map(|given| match given.get(what).map(String::as_str) {
                    None => "not given".to_owned(),
                    Some("") => "given".to_owned(),
                    Some(value) => format!("'{value}'"),
                });
            return Err(format!(
                "the ranks disagree: {what} is {here} on rank {rank}, but {there} on rank 0"
            ));
        }
    }
    Ok(())
}
