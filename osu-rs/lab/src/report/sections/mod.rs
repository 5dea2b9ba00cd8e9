//! The parts of the page. Each is made from the [`Report`] alone, and left out if it is empty.

mod causes;
mod figures;
mod links;
mod method;
mod pairs;
mod soak;
#[cfg(target_os = "linux")]
pub mod syscalls;
mod verdict;

use anyhow::Result;
use maud::Markup;

use super::gallery::Gallery;
use super::{Report, panel};
use crate::link_map::LinkMap;
use crate::pair_map::PairMap;
use crate::soak::Soak;

pub struct Section {
    pub id: &'static str,
    pub heading: &'static str,
    pub body: Markup,
}

/// What the link maps and soak runs found, a line each.
pub fn headlines(report: &Report<'_>) -> Vec<String> {
    let maps = links::shown(report).into_iter().map(LinkMap::headline);
    maps.chain(pairs::shown(report).into_iter().map(PairMap::headline))
        .chain(soak::shown(report).into_iter().map(Soak::headline))
        .collect()
}

pub fn all(report: &Report<'_>) -> Result<Vec<Section>> {
    let gallery = &mut Gallery::new(report.figure_folder.clone())?;
    let shelves = panel::shelves(report);
    let sections = [
        Some(verdict::section(report, &shelves)),
        links::section(report, gallery)?,
        pairs::section(report, gallery)?,
        soak::section(report, gallery)?,
        figures::section(report, &shelves, gallery)?,
        causes::section(report),
        #[cfg(target_os = "linux")]
        syscalls::section(report)?,
        Some(method::section(report)),
    ];
    Ok(sections.into_iter().flatten().collect())
}
