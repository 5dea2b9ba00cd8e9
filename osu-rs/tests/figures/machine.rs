//! Threads, caches, counters and bindings that would make a figure mean something else.

use std::collections::HashSet;

use test_needs::need;

use crate::support::osu;

#[test]
fn threads_that_share_a_core_get_a_warning_before_the_table() {
    let [cpu, _] = need!(two_cores());
    let job = osu("latency_mt -t 4:4 -m 8:8 -i 1 -x 0 --format jsonl");
    let job = job.through(&format!(r#"exec taskset -c {cpu} "$@""#)).ok();
    job.warns(&["the 8 threads of ranks 0-1 share CPU", "lower -t"]);
    let place = |text| job.stdout.find(text).unwrap();
    assert!(place("crowded_threads") < place(r#""type":"table""#));
}

#[test]
fn a_cold_cache_is_warmed_up_for_a_lap_so_no_timed_iteration_meets_new_memory() {
    for (arguments, call, window) in [("latency", "Recv", 1), ("bw -W 2", "Irecv", 2)] {
        let job = osu(&format!("{arguments} -m 2M:2M -i 3 -x 1 --cold-cache"));
        let calls = job.logged().ok().calls(1);
        let places: Vec<_> = calls
            .iter()
            .filter(|made| made.name == call)
            .map(|made| made.received)
            .collect();
        let (warm_up, timed) = places.split_at(places.len() - 3 * window);
        let seen: HashSet<_> = warm_up.iter().collect();
        assert!(timed.iter().all(|place| seen.contains(place)));
        assert_eq!(warm_up.len(), seen.len() * window, "more than a lap");
    }
}

#[test]
fn an_l3_preset_is_refused_where_it_would_count_another_cache() {
    let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap();
    for preset in ["PAPI_L3_TCM", "cache-references,PAPI_L3_TCA", "PAPI_L3_LDM"] {
        let job = osu(&format!("latency -m 8:8 -i 1 -x 0 -P {preset}:counts")).run();
        let is_refused = job.status == 1 && job.stderr.contains("not known to count the L3 cache");
        assert_eq!(is_refused, !cpus.contains("GenuineIntel"), "{job}");
    }
}

#[test]
fn reading_the_topology_changes_no_binding() {
    need!(strace());
    let job = osu("hello").ranks(1).env("OSU_PHASE_MARKS", "1");
    let traced = r#"exec strace -f -o calls -e 'trace=sched_setaffinity,/access' "$@""#;
    let calls = job.through(traced).ok().read("calls");
    let (_, ours) = calls.split_once("/osu:setup").unwrap();
    assert!(!ours.contains("sched_setaffinity"), "{ours}");
}

#[test]
fn the_memory_check_counts_whole_huge_pages() {
    let mode = std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
    let enabled = std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled");
    let has_them =
        mode.is_ok_and(|size| size == "2097152\n") && !enabled.unwrap().contains("[never]");
    need!(that("transparent huge pages", has_them));
    // On each rank the one-byte reply takes a page of 2 MiB.
    let job = osu("bw -m 1G:1G -W 100000 -b multiple --huge-pages").run();
    job.refuses(1, &["204800005 MiB"]);
}

#[test]
fn get_local_rank_wraps_a_program_as_ombs_does() {
    let tree = osu("install-links --libexec .").launcher(None).ok();
    let wrapper = tree.path("libexec/osu-micro-benchmarks/get_local_rank");
    let script = format!(
        r#"LOCAL_RANK=7 exec {} sh -c 'echo "$LOCAL_RANK $0"' 'two words'"#,
        wrapper.display()
    );
    let job = osu("").through(&script).ok();
    let mut lines: Vec<_> = job.stdout.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["0 two words", "1 two words"]);
}
