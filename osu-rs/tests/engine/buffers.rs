//! The buffer experiments, proved by page faults and addresses.

use std::collections::HashSet;

use osu_model::record::Row;

use crate::support::{Job, osu};

/// In the 1 MiB buffer that most of these tests use.
fn pages() -> u64 {
    (1 << 20)
        / nix::unistd::sysconf(nix::unistd::SysconfVar::PAGE_SIZE)
            .unwrap()
            .unwrap() as u64
}

/// The faults of rank 1 in the warm-up and the timed loop, in whole buffers.
///
/// Rounding leaves out the few that MPI causes in memory of its own.
fn touches(row: &Row) -> (u64, u64) {
    let counters = &row.ranks[1].counters;
    let buffers = |faults: u64| (faults + pages() / 8) / pages();
    (
        buffers(counters.page_faults_warmup),
        buffers(counters.page_faults_timed),
    )
}

/// A first pass lets MPI touch its own memory; its row is left out.
fn touches_after_first(job: Job) -> Vec<(u64, u64)> {
    job.record().rows[1..].iter().map(touches).collect()
}

#[test]
fn untouched_pages_fault_in_the_warm_up_and_written_ones_never() {
    for benchmark in ["latency", "bw -W 2", "allreduce -T mpi_float"] {
        let job = osu(&format!(
            "{benchmark} -m 1M:1M -i 3 -x 2 --passes zero,untouched,zero,untouched,ones,pattern,random"
        ));
        // Keeps glibc from unmapping MPI's scratch memory after each call.
        let job = job
            .env("MALLOC_MMAP_THRESHOLD_", "16777216")
            .env("MALLOC_TRIM_THRESHOLD_", "67108864");
        assert_eq!(
            touches_after_first(job),
            [(1, 0), (0, 0), (1, 0), (0, 0), (0, 0), (0, 0)],
            "{benchmark}"
        );
    }
}

#[test]
fn without_a_warm_up_the_faults_land_in_the_timed_loop() {
    let job = osu("latency -m 1M:1M -i 3 -x 0 --passes zero,untouched,zero");
    assert_eq!(touches_after_first(job), [(0, 1), (0, 0)]);
}

#[test]
fn nothing_of_ours_touches_it_between_sizes_or_types_or_under_validation() {
    // Each size is the first to reach the upper half of its bytes.
    let record =
        osu("latency -m 1M:4M -i 2 -x 1 -c --recv-init untouched -T mpi_char -T mpi_int").record();
    let second_type: Vec<_> = record.rows[3..].iter().map(touches).collect();
    assert_eq!(second_type, [(1, 0), (1, 0), (2, 0)]);
    let total = |row: &Row| {
        row.ranks
            .iter()
            .map(|rank| rank.counters.page_faults_warmup)
            .sum::<u64>() as f64
    };
    assert_eq!(
        record.column("page_faults_warmup"),
        record.rows.iter().map(total).collect::<Vec<_>>()
    );
}

#[test]
fn fresh_buffers_are_untouched_each_time_and_filled_outside_the_timed_region() {
    let job =
        osu("latency -m 1M:1M -i 3 -x 2 --fresh-buffers iteration --passes zero,untouched,zero");
    assert_eq!(touches_after_first(job), [(2, 3), (0, 0)]);
    for flag in ["--fresh-buffers size", "-b multiple"] {
        let job = osu(&format!(
            "latency -m 512K:2M -i 2 -x 1 --recv-init untouched {flag}"
        ));
        assert_eq!(touches_after_first(job), [(1, 0), (2, 0)], "{flag}");
    }
}

#[test]
fn passes_use_the_same_buffers() {
    let calls = osu("allreduce -m 8:64 -i 1 -x 0 --passes untouched,zero,ones")
        .logged()
        .ok()
        .calls(0);
    let buffers: HashSet<_> = calls
        .iter()
        .filter(|call| call.bytes > 0)
        .map(|call| (call.sent, call.received))
        .collect();
    assert_eq!(buffers.len(), 1);
    assert!(
        buffers
            .iter()
            .all(|(sent, received)| sent % 4096 == 0 && received % 4096 == 0)
    );
}

#[test]
fn multiple_buffers_give_each_window_slot_its_own() {
    let slots = |mode: &str| {
        let calls = osu(&format!("bw -m 8:8 -i 2 -x 0 -W 6 -b {mode}"))
            .logged()
            .ok()
            .calls(1);
        calls
            .iter()
            .filter(|call| call.name == "Irecv")
            .map(|call| call.received)
            .collect::<HashSet<_>>()
            .len()
    };
    assert_eq!((slots("single"), slots("multiple")), (1, 6));
}

#[test]
fn a_cold_cache_rotates_through_more_than_the_last_level_cache() {
    let cache = osu_host::last_level_cache_bytes().unwrap();
    let turns = (2 * cache).div_ceil(4 << 20).max(2) as usize;
    let job = osu(&format!("latency -m 4M:4M -i {turns} -x 1 --cold-cache"))
        .logged()
        .ok();
    let places: Vec<_> = job
        .calls(1)
        .iter()
        .map(|call| call.received)
        .filter(|place| *place != 0)
        .collect();
    assert!(places[..turns].is_sorted_by(|earlier, later| later - earlier == 4 << 20));
    assert_eq!(places[turns], places[0]);
}

#[test]
fn huge_pages_take_few_faults_or_are_refused() {
    let mode = std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled")
        .unwrap_or("[never]".into());
    let job = osu("latency -m 4M:4M -i 2 -x 1 --huge-pages --passes zero,untouched");
    if mode.contains("[never]") {
        test_needs::skip("transparent huge pages");
        return job.run().refuses(1, &["--huge-pages", "nr_hugepages"]);
    }
    let record = job.record();
    assert!(record.tables[1].settings.contains_key("huge_pages"));
    assert!((1..pages() / 4).contains(&record.rows[1].ranks[1].counters.page_faults_warmup));
}

#[test]
fn an_untouched_send_buffer_warns() {
    osu("bw -m 8:8 -i 1 -x 0 --send-init untouched")
        .ok()
        .warns(&["zero page"]);
    osu("allreduce -m 8:8 -i 1 -x 0 -l --send-init untouched --recv-init untouched").ok();
}

#[test]
fn each_mode_reaches_the_wire() {
    let first_byte = |arguments: &str| {
        let calls = osu(&format!("{arguments} -m 8:8 -i 1 -x 0"))
            .logged()
            .ok()
            .calls(0);
        let mut sent = calls
            .iter()
            .filter(|call| call.sent != 0)
            .map(|call| call.first_byte);
        sent.next().unwrap()
    };
    assert_eq!(first_byte("latency"), b'a');
    assert_eq!(first_byte("allreduce"), 1);
    assert_eq!(first_byte("bw --send-init zero"), 0);
    assert_eq!(first_byte("latency --send-init ones"), 1);
    assert_eq!(first_byte("allreduce -l"), 0);
    assert_eq!(first_byte("allreduce -l --send-init ones"), 1);
}
