//! Causes that show in the counters of a timed loop.

use osu_model::metric;
use test_needs::{need, skip};

use crate::placement::BRIEF;
use crate::scene::Scene;
use crate::support::spy;

/// Every round trip takes 100 us or more, so that a loop's length hardly depends on the machine.
fn paced(cpus: [String; 2]) -> Scene {
    let mut scene = Scene::shielded(cpus);
    scene.disturb(&[1], "spin", 100, 1);
    scene
}

const TWO_SIZES: &str = "latency -m 8:16 -i 3000 -x 10";

#[test]
fn a_quota_on_the_ranks_parent_cgroup() {
    need!(root());
    let mut scene = paced(need!(two_cores()));
    let pod = scene.cgroup().child().with_cpus(1.0);
    let containers = [pod.child(), pod.child()];
    scene.setup(&[0], &containers[0].enter());
    scene.setup(&[1], &containers[1].enter());
    let record = scene.run(TWO_SIZES);
    let phrases = [
        "stalls",
        pod.name(),
        "throttled for",
        "raise the CPU limit to 2",
    ];
    record.assert_warns("cpu_quota", &phrases);
    record.assert_silent_on(&["busy_neighbour"]);
    assert_eq!(record.run.ranks[1].cpu_quota, Some(1.0));
    // Counted once for each rank, it would pass the kernel's total for the whole launch.
    let throttled_us = record.total(metric::THROTTLED);
    assert!(throttled_us > 1e5 && throttled_us <= pod.throttled_us());
}

#[test]
fn a_quota_that_the_container_cannot_see() {
    need!(root());
    let mut scene = paced(need!(two_cores()));
    let pod = scene.cgroup().child().with_cpus(1.0);
    let container = pod.child();
    scene.setup(&[0, 1], &container.enter());
    scene.unshared(&[0, 1], "--mount", &container.hide_ancestors());
    let record = scene.run(TWO_SIZES);
    assert_eq!(record.run.ranks[0].cpu_quota, None);
    // An older kernel shows it only as idle CPUs, which other work on the machine would fill.
    match container.counts_locally() || record.rows[0].ranks[0].counters.idle_us > Some(1e5) {
        true => record.assert_warns("cpu_quota", &["a limit outside its container"]),
        false => {
            skip("Linux 6.6 or an idle machine");
            record.assert_silent_on(&["unknown"]);
        }
    }
}

#[test]
fn a_low_quota_is_named_even_if_the_job_ends_before_it_bites() {
    need!(root());
    let mut scene = Scene::shielded(need!(two_cores()));
    let pod = scene.cgroup().child().with_cpus(1.5);
    let record = scene.setup(&[0, 1], &pod.enter()).run(BRIEF);
    record.assert_warns("cpu_quota", &["a limit of 1.5 CPUs for 2 ranks"]);
}

#[test]
fn an_ample_quota_is_recorded_and_not_blamed() {
    need!(root());
    let mut scene = paced(need!(two_cores()));
    let pod = scene.cgroup().child().with_cpus(3.0);
    let record = scene.setup(&[0, 1], &pod.enter()).run(TWO_SIZES);
    record.assert_silent_on(&["cpu_quota"]);
    assert_eq!(record.run.ranks[0].cpu_quota, Some(3.0));
    assert_eq!(record.total(metric::THROTTLED), 0.0);
}

#[test]
fn a_busy_neighbour_on_one_ranks_core() {
    need!(root());
    let [_, cpu] = need!(two_cores());
    // It starts before the rank, in its cgroup, and ends with it.
    let neighbour =
        format!(r#"taskset -c {cpu} sh -c "while kill -0 $$; do :; done" >/dev/null 2>&1 &"#);
    let record = paced(need!(two_cores()))
        .setup(&[1], &neighbour)
        .run(TWO_SIZES);
    record.assert_warns(
        "busy_neighbour",
        &["rank 1 on", &format!("used CPU {cpu};")],
    );
    assert!(record.total(metric::INVOLUNTARY_SWITCHES) >= 10.0);
}

#[test]
fn an_unbound_rank_that_migrates() {
    let both = need!(two_cores()).join(",");
    let mut scene = Scene::on([both.clone(), both]);
    scene.disturb(&[1], "migrate", 0, 2);
    let record = scene.run("latency -m 8:8 -i 60 -x 0");
    record.assert_warns(
        "unbound_ranks",
        &["is not bound", "migrated", "--bind-to core"],
    );
    assert!(record.rows[0].ranks[1].counters.migrations.unwrap() >= 30);
}

#[test]
fn page_faults_in_the_timed_loop() {
    // Few messages, since on a busy machine the rank polls away a time slice for each.
    let mut scene = Scene::on(need!(two_cores()));
    let record = scene
        .disturb(&[1], "fault", 1000, 1)
        .run("latency -m 8:8 -i 20 -x 1");
    record.assert_warns("page_faults", &["rank 1 on", "20 iterations"]);
    let counters = &record.rows[0].ranks[1].counters;
    assert!((20_000..20_500).contains(&counters.page_faults_timed));
    assert!((1_000..1_500).contains(&counters.page_faults_warmup));
}

#[test]
fn an_untouched_buffer_without_warm_up_faults_unless_that_is_the_experiment() {
    let scene = Scene::on(need!(two_cores()));
    let large = "latency -m 16M:16M -i 2 -x 0 --recv-init untouched";
    let record = scene.run(large);
    match record.run.nodes[0].huge_page_mode.as_deref() {
        Some("always") => skip("transparent huge pages not set to always"),
        _ => record.assert_warns("page_faults", &["--recv-init zero"]),
    }
    let fresh = scene.run(&format!("{large} --fresh-buffers iteration"));
    assert!(fresh.total(metric::PAGE_FAULTS_TIMED) >= 16.0);
    fresh.assert_silent_on(&["page_faults"]);
}

#[test]
fn one_rank_that_is_slow_to_finish_a_collective() {
    let mut scene = Scene::on(need!(two_cores()));
    let record = scene
        .disturb(&[1], "linger", 10_000_000, 1)
        .run("allreduce -m 8:8 -i 50 -x 2");
    record.assert_warns("slow_rank", &["rank 1 on", "times the other ranks'"]);
}

/// Only the kernel can count a sleep, so no fake clock serves. Each message may wait a time slice
/// on a busy machine, so the rank sleeps long and seldom.
const LONG_SLEEP_US: u32 = 150_000;

#[test]
fn one_rank_that_sleeps_before_it_answers() {
    let mut scene = Scene::on(need!(two_cores()));
    let record = scene
        .disturb(&[1], "sleep", LONG_SLEEP_US, 1)
        .run("latency -m 8:8 -i 2 -x 0");
    record.assert_warns("slow_rank", &["rank 1 on", "asleep or stopped"]);
}

#[test]
fn a_shared_core_does_not_hide_a_slow_rank() {
    let [cpu, _] = need!(two_cores());
    let mut scene = Scene::on([cpu.clone(), cpu]);
    scene.disturb(&[1], "sleep", LONG_SLEEP_US, 1);
    let record = scene.run("allreduce -m 8:8 -i 2 -x 0");
    record.assert_warns("shared_core", &[]);
    record.assert_warns("slow_rank", &["rank 1 on"]);
}

#[test]
fn stalls_that_no_counter_explains() {
    // A fake hour, beside which no real wait for a CPU is notable.
    let library = spy::LIBRARY.display();
    let stall = format!("env LD_PRELOAD='{library}' SPY_FAULT='0 Send 20 hour'");
    let record = Scene::on(need!(two_cores()))
        .under(&[0], &stall)
        .run("latency -m 8:8 -i 50 -x 10");
    record.assert_warns(
        "unknown",
        &["100% of the time at 8 B", "stall", "cause unknown"],
    );
    // The others are about the machine, such as a container's small /dev/shm.
    let about_rows = record
        .warnings
        .iter()
        .filter(|warning| warning.table.is_some());
    assert_eq!(about_rows.count(), 1, "{}", record.text);
}
