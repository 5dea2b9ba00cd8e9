//! What the record says about an ordinary launch.

use test_needs::need;

use crate::cgroup::Cgroup;
use crate::placement::BRIEF;
use crate::scene::Scene;

#[test]
fn ranks_on_their_own_cores_are_described_and_not_blamed() {
    need!(root());
    let record = Scene::on(need!(two_cores()))
        .with_mount("-t tmpfs -o size=1g shm /dev/shm")
        .run(BRIEF);
    record.assert_silent_on(&["shared_core", "small_shm", "no_single_copy", "traced"]);
    assert!(
        record
            .run
            .transport
            .as_ref()
            .unwrap()
            .contains("shared memory")
    );
    for (rank, cpu) in record.run.ranks.iter().zip(need!(two_cores())) {
        assert_eq!((&rank.cpu_set, rank.single_copy), (&cpu, Some(true)));
        assert_eq!((rank.numa_nodes.len(), rank.shm_bytes), (1, Some(1 << 30)));
        let counters = &record.rows[0].ranks[rank.rank as usize].counters;
        assert_eq!(counters.last_cpu, cpu.parse().ok());
        assert_eq!(counters.migrations, Some(0));
        assert!(counters.run_queue_wait_us.is_some() && counters.steal_us.is_some());
        assert!(counters.timed_us > 0.0 && counters.span_us > counters.timed_us);
    }
}

#[test]
fn tuning_variables_are_recorded_and_secrets_are_not() {
    let variables = "export OMPI_MCA_btl_tcp_eager_limit=65536 UCX_API_TOKEN=hunter2 \
                     DB_PASSWORD=hunter2 FI_LOG=https://me:hunter2@example.org";
    let record = Scene::on(need!(two_cores()))
        .setup(&[0, 1], variables)
        .run(BRIEF);
    assert_eq!(
        record.run.environment["OMPI_MCA_btl_tcp_eager_limit"],
        "65536"
    );
    for private in ["hunter2", "precondition_transports", "tcp://", "PMIX_"] {
        assert!(!record.text.contains(private), "{private}");
    }
}

#[test]
fn buffers_beyond_a_parent_cgroups_memory_are_refused() {
    need!(root());
    let mut scene = Scene::on(need!(two_cores()));
    let pod = Cgroup::new("memory").with_memory("300M");
    let container = pod.child();
    scene.setup(&[0, 1], &container.enter());
    // One rank's buffers would fit; those of both do not.
    scene
        .job("latency -m 100M:100M -i 1 -x 0")
        .run()
        .fails(&[pod.name()]);
    assert_eq!(scene.run("latency -m 16M:16M -i 1 -x 0").rows.len(), 1);
}
