//! The values of OMB's flags that have parts: `vect:4:2`, `fixed:1`, `cart:2:1`.

use std::fmt;
use std::path::PathBuf;

use super::values::count;
use crate::data::Derived;

/// The word before the first colon, in lower case, and the rest.
fn kind(text: &str) -> (String, &str) {
    let (kind, rest) = text.split_once(':').unwrap_or((text, ""));
    (kind.to_ascii_lowercase(), rest)
}

/// `A:B`, each from 1 to its limit.
fn two_counts(text: &str, names: [&str; 2], most: [u32; 2]) -> Result<[u32; 2], String> {
    let (first, second) = text
        .split_once(':')
        .ok_or(format!("expected {}:{}", names[0], names[1]))?;
    let parse = |index: usize, text| {
        count(1..=most[index])(text).map_err(|error| format!("{}: {error}", names[index]))
    };
    Ok([parse(0, first)?, parse(1, second)?])
}

/// `-k`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Fixed(u32),
    Rotate,
}

impl Default for Root {
    fn default() -> Self {
        Self::Fixed(0)
    }
}

impl fmt::Display for Root {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(rank) => write!(out, "fixed:{rank}"),
            Self::Rotate => write!(out, "rotate"),
        }
    }
}

pub fn root(text: &str) -> Result<Root, String> {
    match kind(text) {
        (kind, "") if kind == "rotate" => Ok(Root::Rotate),
        (kind, rank) if kind == "fixed" => count(0..=i32::MAX as u32)(rank).map(Root::Fixed),
        _ => Err("expected fixed:RANK or rotate".into()),
    }
}

/// `-N`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Neighborhood {
    Grid { dimensions: u32, radius: u32 },
    File(PathBuf),
}

impl Default for Neighborhood {
    fn default() -> Self {
        Self::Grid {
            dimensions: 1,
            radius: 1,
        }
    }
}

impl fmt::Display for Neighborhood {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Grid { dimensions, radius } => write!(out, "cart:{dimensions}:{radius}"),
            Self::File(path) => write!(out, "graph:{}", path.display()),
        }
    }
}

pub fn neighborhood(text: &str) -> Result<Neighborhood, String> {
    let (kind, rest) = kind(text);
    match (kind.as_str(), rest) {
        ("cart", _) => {
            // More would need over 2^31 ranks.
            let [dimensions, radius] =
                two_counts(rest, ["DIMENSIONS", "RADIUS"], [19, (1 << 30) - 1])?;
            Ok(Neighborhood::Grid { dimensions, radius })
        }
        ("graph", path) if !path.is_empty() => Ok(Neighborhood::File(path.into())),
        _ => Err("expected cart:DIMENSIONS:RADIUS or graph:FILE".into()),
    }
}

/// `-D`.
#[derive(Debug, Clone)]
pub enum DerivedChoice {
    Given(Derived),
    File(PathBuf),
}

pub fn derived(text: &str) -> Result<DerivedChoice, String> {
    let (kind, rest) = kind(text);
    match (kind.as_str(), rest) {
        ("cont", "") => Ok(DerivedChoice::Given(Derived::Contiguous)),
        ("vect", _) => match two_counts(rest, ["STRIDE", "BLOCK"], [i32::MAX as u32; 2])?
            .map(|number| number as usize)
        {
            [stride, block] if block > stride => {
                Err("blocks longer than the stride overlap, which MPI cannot receive".into())
            }
            [stride, block] => Ok(DerivedChoice::Given(Derived::Vector { stride, block })),
        },
        ("indx", path) if !path.is_empty() => Ok(DerivedChoice::File(path.into())),
        _ => Err("expected cont, vect:STRIDE:BLOCK or indx:FILE".into()),
    }
}

/// `-t`: `N`, or `SEND:RECV`.
#[derive(Debug, Clone, Copy)]
pub struct Counts(Option<u32>, u32);

impl Counts {
    pub fn as_test_calls(self) -> Result<u32, String> {
        match self {
            Self(None, calls) => Ok(calls),
            Self(Some(first), second) => Err(format!(
                "-t {first}:{second}: expected one number of MPI_Test calls"
            )),
        }
    }

    /// The sender's and the receiver's threads or processes. One number is the receiver's.
    pub fn as_helpers(self, what: &str, lone_sender: u32) -> Result<[u32; 2], String> {
        let Self(sender, receiver) = self;
        let mut given = sender.into_iter().chain([receiver]);
        match given.find(|count| !(1..=127).contains(count)) {
            Some(count) => Err(format!("-t: a rank has from 1 to 127 {what}, not {count}")),
            None => Ok([sender.unwrap_or(lone_sender), receiver]),
        }
    }
}

pub fn counts(text: &str) -> Result<Counts, String> {
    let number = count(0..=i32::MAX as u32);
    match text.split_once(':') {
        Some((first, second)) => Ok(Counts(Some(number(first)?), number(second)?)),
        None => Ok(Counts(None, number(text)?)),
    }
}

/// `--model`.
#[derive(Debug, Clone)]
pub enum ModelChoice {
    Mnist,
    Resnet50,
    File(PathBuf),
}

impl From<PathBuf> for ModelChoice {
    fn from(name: PathBuf) -> Self {
        match name.to_str() {
            Some("mnist") => Self::Mnist,
            Some("resnet50") => Self::Resnet50,
            _ => Self::File(name),
        }
    }
}

impl fmt::Display for ModelChoice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mnist => out.write_str("mnist"),
            Self::Resnet50 => out.write_str("resnet50"),
            Self::File(path) => path.to_string_lossy().escape_debug().fmt(out),
        }
    }
}
