//! What a job on one host records of its network. `scripts/checks/fabric` has the jobs on several.

use osu_model::cause;
use osu_model::library::Vendor;
use osu_model::record::DeviceKind;
use test_needs::need;

use crate::support::{LIBRARY, Record, osu};

const BRIEF: &str = "latency -m 8:8 -i 50 -x 0";

fn carriers(record: &Record) -> Vec<(&str, DeviceKind)> {
    let devices = record.hosts.iter().flat_map(|host| host.carriers());
    Vec::from_iter(devices.map(|device| (device.name.as_str(), device.kind)))
}

#[test]
fn shared_memory_is_told_from_tcp_within_a_host() {
    let shared = osu(BRIEF).record();
    assert_eq!(carriers(&shared), [("shm", DeviceKind::SharedMemory)]);
    assert_eq!(shared.hosts[0].ranks, [0, 1]);
    assert!(!shared.has_warning(cause::NO_SHARED_MEMORY));

    let tcp = osu(BRIEF)
        .env("OMPI_MCA_btl", "self,tcp")
        .env("OMPI_MCA_btl_tcp_if_include", "lo")
        .env("MPIR_CVAR_NOLOCAL", "1")
        .env("UCX_TLS", "tcp,self")
        .env("UCX_NET_DEVICES", "lo")
        .record();
    assert_eq!(carriers(&tcp), [("lo", DeviceKind::Loopback)]);
    assert!(tcp.hosts[0].devices[0].sent_bytes > Some(2 * 50 * 8));
    assert!(tcp.has_warning(cause::NO_SHARED_MEMORY));
}

#[test]
fn a_setting_from_a_file_is_recorded_without_its_addresses() {
    need!(that("Open MPI 4", LIBRARY.is(Vendor::OpenMpi, 4)));
    let file = "btl_vader_eager_limit = 8192\ncoll_tuned_allreduce_algorithm = 4\n\
                btl_tcp_if_include = lo\n";
    let record = osu(BRIEF)
        .file("params.conf", file)
        .env("OSU_NO_MPI_T", "")
        .env("OMPI_MCA_mca_base_param_files", "params.conf")
        .env("OMPI_MCA_btl", "self,vader,tcp")
        .record();
    let setting = |name: &str| record.settings.get(name).map(String::as_str);
    assert_eq!(setting("btl_vader_eager_limit"), Some("8192"));
    assert_eq!(setting("coll_tuned_allreduce_algorithm"), Some("ring"));
    assert_eq!(setting("btl_tcp_if_exclude"), Some("ADDRESS/8,sppp"));
    assert!(
        !record
            .run
            .environment
            .contains_key("OMPI_MCA_btl_vader_eager_limit")
    );
}

/// Gives the job a sysfs with an InfiniBand port, whatever this machine has, and no device files.
const WITH_PORT: &str = r#"exec unshare --mount sh -ec '
    mount -t tmpfs class /sys/class
    [ ! -d /dev/infiniband ] || mount -t tmpfs none /dev/infiniband
    port=/sys/class/infiniband/mlx5_7/ports/1
    mkdir -p $port $port/../../device
    echo "4: ACTIVE" >$port/state
    echo InfiniBand >$port/link_layer
    echo "200 Gb/sec (4X HDR)" >$port/rate
    ulimit -l 64
    exec "$@"' sh "$@""#;

#[test]
fn a_port_that_the_job_cannot_use_is_named() {
    need!(root());
    need!(that("Open MPI 4", LIBRARY.is(Vendor::OpenMpi, 4)));
    let job = osu(BRIEF).inside(WITH_PORT);
    let job = job
        .through(r#"exec setpriv --bounding-set=-ipc_lock "$@""#)
        .ok();
    job.warns(&[
        "InfiniBand port mlx5_7:1 (200 Gbit/s)",
        "/dev/infiniband is missing",
    ]);
    job.warns(&["may lock only 64 KiB", "mlx5_7:1"]);
}
