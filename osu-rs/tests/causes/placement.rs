//! Causes that are known before anything is measured.

use test_needs::need;

use crate::cgroup::Cgroup;
use crate::scene::Scene;

pub const BRIEF: &str = "latency -m 8:8 -i 5 -x 1";

#[test]
fn two_ranks_on_one_core() {
    let [_, cpu] = need!(two_cores());
    let record = Scene::on([cpu.clone(), cpu.clone()]).run(BRIEF);
    record.assert_warns("shared_core", &[&format!("ranks 0-1 share core {cpu} of")]);
    record.assert_silent_on(&["busy_neighbour", "unknown"]);
    assert!(record.run.ranks.iter().all(|rank| rank.cpu_set == cpu));
}

#[test]
fn two_ranks_on_the_hardware_threads_of_one_core() {
    // hwloc is told of a machine with one core, since a test cannot switch SMT on.
    let threads = need!(two_cores())[1].parse::<u32>().unwrap() + 1;
    let machine = format!("export HWLOC_THISSYSTEM=1 HWLOC_SYNTHETIC='core:1 pu:{threads}'");
    let record = Scene::on(need!(two_cores()))
        .setup(&[0, 1], &machine)
        .run(BRIEF);
    record.assert_warns(
        "shared_core",
        &["hardware threads of the same physical core 0"],
    );
}

#[test]
fn a_rank_is_located_although_the_first_ranks_cpuset_lacks_its_cpu() {
    need!(root());
    let cpus = need!(two_cores());
    let tasks = (cpus.each_ref()).map(|cpu| Cgroup::new("cpuset").confined_to(cpu));
    let record = Scene::on(cpus.clone())
        .setup(&[0], &tasks[0].enter())
        .setup(&[1], &tasks[1].enter())
        .run(BRIEF);
    let [first, second] = [0, 1].map(|rank| &record.run.ranks[rank]);
    assert_eq!([&first.cpu_set, &second.cpu_set], cpus.each_ref());
    assert!(second.cores.parse::<u32>().is_ok() && second.cores != first.cores);
    assert_eq!(second.numa_nodes.len(), 1);
}

#[test]
fn a_container_sized_dev_shm() {
    need!(root());
    let record = Scene::on(need!(two_cores()))
        .with_mount("-t tmpfs -o size=64m shm /dev/shm")
        .run(BRIEF);
    record.assert_warns("small_shm", &["only 64 MiB for 2 ranks", "--shm-size"]);
    assert_eq!(record.run.ranks[1].shm_bytes, Some(64 << 20));
}

#[test]
fn seccomp_denies_single_copy() {
    let record = Scene::on(need!(two_cores()))
        .disturb(&[0, 1], "deny-single-copy", 0, 1)
        .run(BRIEF);
    record.assert_warns(
        "no_single_copy",
        &["ranks 0-1", "process_vm_readv", "seccomp"],
    );
    assert_eq!(record.run.ranks[0].single_copy, Some(false));
}

#[test]
fn a_variable_switches_single_copy_off() {
    let variables = "export OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_smsc=^cma \
                     UCX_TLS=^cma";
    let record = Scene::on(need!(two_cores()))
        .setup(&[0, 1], variables)
        .run(BRIEF);
    let remedy = match record.run.ranks[0].single_copy {
        Some(true) => "remove that setting",
        _ => "allow that call",
    };
    record.assert_warns("no_single_copy", &[remedy]);
}

#[test]
fn two_pods_on_one_node_count_as_one_node_without_single_copy() {
    need!(root());
    let mut scene = Scene::on(need!(two_cores()));
    // Shared-memory transports name their segments by process id, which both ranks now share.
    scene.setup(
        &[0, 1],
        "export OMPI_MCA_btl=self,tcp UCX_TLS=self,tcp UCX_NET_DEVICES=lo",
    );
    scene.setup(&[0, 1], "export KUBERNETES_SERVICE_HOST=127.0.0.1");
    for rank in 0..2 {
        let name = format!("echo pod-{rank} > /proc/sys/kernel/hostname");
        scene.unshared(&[rank], "--uts --pid --kill-child --mount-proc", &name);
    }
    let record = scene.run(BRIEF);
    record.assert_warns(
        "no_single_copy",
        &["pod-0 and pod-1 are containers on one node"],
    );
    assert_eq!(record.run.nodes.len(), 1);
    for (rank, name) in record.run.ranks.iter().zip(["pod-0", "pod-1"]) {
        assert_eq!((&*rank.host, rank.single_copy), (name, Some(false)));
        assert!(rank.pod.as_ref().unwrap().ends_with(name) && rank.container.is_some());
    }
}

#[test]
fn one_rank_under_a_tracer() {
    need!(strace());
    let record = Scene::on(need!(two_cores()))
        .under(&[1], "strace -o /dev/null -e none")
        .run(BRIEF);
    record.assert_warns("traced", &["rank 1 ran under a tracer"]);
    assert!(record.run.traced && !record.run.ranks[0].traced);
}

#[test]
fn the_distance_between_two_cores_is_recorded_and_one_core_has_none() {
    let distances = |cores| {
        let record = Scene::on(cores).run("latency -m 1:64K -i 5 -x 1");
        let rows = record.rows.iter();
        Vec::from_iter(rows.filter_map(|row| row.metric(osu_model::metric::CORE_DISTANCE)))
    };
    let cores = need!(two_cores());
    let apart = distances(cores.clone());
    assert!(
        !apart.is_empty() && apart.iter().all(|time| *time > 1.0),
        "{apart:?}"
    );
    assert!(distances([cores[0].clone(), cores[0].clone()]).is_empty());
}
