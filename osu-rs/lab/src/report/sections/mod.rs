//! The parts of the page. Each is made from the [`Report`] alone, and left out if it is empty.

mod causes;
mod figures;
mod method;
#[cfg(target_os = "linux")]
pub mod syscalls;
mod verdict;

use anyhow::Result;
use maud::Markup;

use super::Report;

pub struct Section {
    pub id: &'static str,
    pub heading: &'static str,
    pub body: Markup,
}

pub fn all(report: &Report<'_>) -> Result<Vec<Section>> {
    let sections = [
        Some(verdict::section(report)),
        Some(figures::section(report)?),
        causes::section(report),
        #[cfg(target_os = "linux")]
        syscalls::section(report)?,
        Some(method::section(report)),
    ];
    Ok(sections.into_iter().flatten().collect())
}
