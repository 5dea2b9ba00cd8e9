//! `--huge-pages`: finds a kind of huge page that this process really gets.

use std::fs;

use nix::sys::resource::{UsageWho, getrusage};

use crate::sys::{Mapping, Pages, page_size};

pub fn transparent() -> Option<Pages> {
    let size = fs::read_to_string("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size").ok()?;
    Some(Pages::Transparent(size.trim().parse().ok()?)).filter(|pages| is_granted(*pages))
}

/// `madvise` succeeds even where huge pages are switched off, so count the faults of a trial.
pub fn is_granted(pages: Pages) -> bool {
    let (Pages::Reserved(size) | Pages::Transparent(size)) = pages else {
        return false;
    };
    let faults = || getrusage(UsageWho::RUSAGE_THREAD).map_or(0, |usage| usage.minor_page_faults());
    Mapping::new(size, pages).is_ok_and(|trial| {
        let before = faults();
        // An older kernel does not know the request; it has only the limits that could be read.
        let is_denied = |error: std::io::Error| error.raw_os_error() != Some(libc::EINVAL);
        if trial.try_first_page().is_err_and(is_denied) {
            return false;
        }
        trial.with_bytes(0..size, |bytes| std::hint::black_box(bytes).fill(1));
        ((faults() - before) as usize) < size / page_size() / 2
    })
}
