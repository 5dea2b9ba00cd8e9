//! What the MPI library chooses by itself, and what it is known to get wrong.

use osu_model::cause;
use osu_model::known_fault::{self, Circumstance};
use osu_model::library::Vendor;
use test_needs::need;

use crate::support::{Job, LIBRARY, osu};

/// A run that meets a fault, with its way round undone.
fn provoke(fault: &known_fault::KnownFault, benchmark: &str, flags: &str) -> Job {
    let job = |own| osu(&format!("{benchmark} {own} -i 3 -x 0 --timeout 10 {flags}"));
    match fault.circumstance {
        None => job("-m 64:64"),
        Some(Circumstance::LargeInPlaceAwayFromRankZero) => job("-m 4K:4K -l -k fixed:1"),
        Some(Circumstance::UnevenGraph) => {
            // Rank 4 only receives, from four ranks. A more even graph is often spared.
            let edges = "0,1\n0,2\n0,3\n0,4\n1,4\n2,4\n3,4\n";
            (job("-m 64:64 -N graph:edges").ranks(5)).file("edges", edges)
        }
        Some(Circumstance::OneByteAtomicOverUcx) => job("")
            .env("OMPI_MCA_osc", "ucx")
            .env("UCX_TLS", "tcp,self")
            .env("UCX_NET_DEVICES", "lo"),
        Some(Circumstance::EightByteSwapInSharedMemory) => {
            job("-T mpi_double").env("OMPI_MCA_osc", "rdma")
        }
        Some(other) => panic!("no run is known that meets {other:?}"),
    }
}

#[test]
fn each_known_fault_of_this_library_is_refused_is_real_and_has_a_way_round() {
    let mut faults = known_fault::ALL
        .iter()
        .filter(|fault| fault.is_in(&LIBRARY))
        .peekable();
    need!(that("a library with known faults", faults.peek().is_some()));
    for fault in faults {
        for benchmark in fault.benchmarks {
            let exposed = |flags| match fault.setting {
                Some((name, _)) => {
                    provoke(fault, benchmark, flags).through(&format!(r#"unset {name}; exec "$@""#))
                }
                None => provoke(fault, benchmark, flags),
            };
            exposed("")
                .run()
                .refuses(1, &[fault.effect, &fault.remedy(), "--ignore-known-faults"]);
            let goes_wrong = |filling: u8| {
                let overruled = (exposed("-c --ignore-known-faults"))
                    .env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")
                    .env("MALLOC_PERTURB_", &filling.to_string())
                    .run();
                overruled.warns(&[fault.effect]);
                overruled.status != 0
            };
            // MPICH's fault on uneven graphs depends on what the heap holds, so one build can be
            // spared in launch after launch. Each try therefore has glibc fill it in another way.
            let fillings = [255, 0, 254, 1, 85, 170, 128, 127];
            assert!(
                fillings.into_iter().any(goes_wrong),
                "{benchmark} is mended"
            );
            if fault.setting.is_some() {
                provoke(fault, benchmark, "-c").ok();
            }
        }
    }
}

#[test]
fn the_librarys_own_settings_are_recorded_unless_that_is_switched_off() {
    let (variable, name, value) = match LIBRARY.vendor {
        Vendor::OpenMpi => ("OMPI_MCA_", "coll_tuned_priority", "31"),
        _ => ("", "MPIR_CVAR_BCAST_MIN_PROCS", "9"),
    };
    let (text, chosen) = ("MPIR_CVAR_IBCAST_TREE_TYPE", "knomial_1");
    need!(that(
        "MPI_T",
        [Vendor::OpenMpi, Vendor::Mpich].contains(&LIBRARY.vendor)
    ));
    let with = |switch| {
        let job = osu("latency -m 8:8 -i 2").env(&format!("{variable}{name}"), value);
        let job = job.env(text, chosen).env("OSU_NO_MPI_T", switch);
        job.record().settings
    };
    let settings = with("");
    assert_eq!(settings[name], value);
    // MPICH's MPI_T would give this one's default.
    let expected = (LIBRARY.vendor == Vendor::Mpich).then_some(chosen);
    assert_eq!(settings.get(text).map(String::as_str), expected);
    assert_eq!(with("1").len(), 0);
}

fn over_tcp(arguments: &str) -> Job {
    let job = osu(&format!("{arguments} -m 8:8 -i 2 -x 0"));
    job.env("OMPI_MCA_btl", "self,tcp")
        .env("OMPI_MCA_btl_tcp_if_include", "lo")
}

#[test]
fn a_window_that_bypasses_the_chosen_transport_is_named() {
    need!(that("Open MPI 4", LIBRARY.is(Vendor::OpenMpi, 4)));
    for (job, component, bypasses) in [
        (over_tcp("put_latency"), "sm", true),
        (over_tcp("put_latency"), "pt2pt", false),
        (osu("put_latency -m 8:8 -i 2 -x 0"), "rdma", false),
    ] {
        let record = job.env("OMPI_MCA_osc", component).record();
        assert_eq!(record.fact("osc"), Some(component));
        assert_eq!(
            record.has_warning(cause::WINDOW_BYPASS),
            bypasses,
            "{component}"
        );
    }
}

#[test]
fn a_window_that_cannot_be_made_is_refused_with_the_remedy() {
    need!(that("Open MPI 4", LIBRARY.is(Vendor::OpenMpi, 4)));
    for kind in ["create", "dynamic"] {
        let job = over_tcp(&format!("get_bw -w {kind}")).env("OMPI_MCA_osc", "sm,rdma");
        job.run()
            .refuses(1, &["cannot make a window", "--mca osc pt2pt"]);
    }
}

#[test]
fn the_librarys_own_variable_sets_the_thread_level_and_the_record_has_it() {
    let level = |job: Job| job.record().fact("thread_level").map(str::to_owned);
    assert_eq!(level(osu("hello")).unwrap(), "single");
    let raised = osu("hello").env("OMPI_MPI_THREAD_LEVEL", "3");
    let raised = raised.env("MPIR_CVAR_DEFAULT_THREAD_LEVEL", "MPI_THREAD_MULTIPLE");
    assert_eq!(level(raised).unwrap(), "multiple");
    assert_eq!(
        level(osu("latency_mt -m 8:8 -i 1 -x 0")).unwrap(),
        "multiple"
    );
}
