//! `--huge-pages`: finds a kind of huge page that this process really gets.

use std::fs;

use nix::sys::resource::{UsageWho, getrusage};

use crate::sys::{Mapping, Pages, page_size};

/// Reserved pages if the node has enough for `bytes` in that many mappings, else transparent ones.
pub fn choose(bytes: u64, mappings: u64) -> Result<Pages, String> {
    let reserved = meminfo("Hugepagesize:")
        .map(|kibibytes| kibibytes << 10)
        .filter(|size| {
            meminfo("HugePages_Free:")
                .is_some_and(|free| free as u64 >= bytes / *size as u64 + mappings)
        });
    let transparent = fs::read_to_string("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size").ok();
    let transparent = transparent.and_then(|size| size.trim().parse().ok());
    let mut kinds = reserved
        .map(Pages::Reserved)
        .into_iter()
        .chain(transparent.map(Pages::Transparent));
    kinds.find(|pages| is_granted(*pages)).ok_or_else(|| {
        "--huge-pages: the kernel grants none; reserve some (vm.nr_hugepages), or set \
         /sys/kernel/mm/transparent_hugepage/enabled to madvise"
            .to_owned()
    })
}

fn meminfo(field: &str) -> Option<usize> {
    let text = fs::read_to_string("/proc/meminfo").ok()?;
    text.lines().find_map(|line| {
        line.strip_prefix(field)?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    })
}

/// `madvise` succeeds even where huge pages are switched off, so count the faults of a trial.
fn is_granted(pages: Pages) -> bool {
    let (Pages::Reserved(size) | Pages::Transparent(size)) = pages else {
        return false;
    };
    let faults = || getrusage(UsageWho::RUSAGE_THREAD).map_or(0, |usage| usage.minor_page_faults());
    Mapping::new(size, pages).is_ok_and(|trial| {
        let before = faults();
        trial.with_bytes(0..size, |bytes| std::hint::black_box(bytes).fill(1));
        ((faults() - before) as usize) < size / page_size() / 2
    })
}
