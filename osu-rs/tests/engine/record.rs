//! The JSON Lines record and tidy CSV.

use osu_model::record::{End, Status};

use crate::support::{Record, osu};

#[test]
fn the_record_says_how_and_where_the_run_was_made() {
    let job = osu("bw -m 8:16 -i 3 -x 1 -W 2 --passes zero,zero --output record --expect-nodes 1");
    let job = job
        .env("OMPI_MCA_btl_vader_eager_limit", "4096")
        .env("AWS_SECRET_ACCESS_KEY", "hunter2");
    let job = job.env("UCX_AUTH_TOKEN", "hunter2").ok();
    let text = job.read("record");
    let Record {
        run,
        tables,
        rows,
        end,
        ..
    } = Record::parse(&text);

    assert_eq!(
        (run.format_version, run.osu_rs_version.as_str()),
        (1, env!("CARGO_PKG_VERSION"))
    );
    assert_eq!(run.arguments[1..4], ["bw", "-m", "8:16"]);
    assert!(run.library.name.contains("MPI") && !run.library.name.contains(['\0', '\n']));
    assert!(run.library.path.unwrap().contains("libmpi"));
    assert!(["open-mpi", "hydra"].contains(&run.launcher.unwrap().as_str()));
    assert!(run.clock.cost_ns > 0.0 && !run.traced);
    assert_eq!(run.environment["OMPI_MCA_btl_vader_eager_limit"], "4096");
    assert!(!text.contains("hunter2") && !run.environment.contains_key("PATH"));
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    assert!(run.nodes.len() == 1 && run.nodes[0].kernel.contains(release.trim()));
    assert_eq!(
        run.ranks.iter().map(|rank| rank.rank).collect::<Vec<_>>(),
        [0, 1]
    );
    assert!(
        run.ranks
            .iter()
            .all(|rank| !rank.host.is_empty() && !rank.numa_nodes.is_empty())
    );

    let passes: Vec<_> = tables
        .iter()
        .map(|table| table.pass.as_deref().unwrap())
        .collect();
    assert_eq!(passes, ["zero", "zero#2"]);
    assert_eq!(tables[0].settings["window"], "2");
    let places: Vec<_> = rows
        .iter()
        .map(|row| (row.table, row.size.unwrap()))
        .collect();
    assert_eq!(places, [(1, 8), (1, 16), (2, 8), (2, 16)]);
    assert_eq!(
        end,
        Some(End {
            status: Status::Complete,
            rows: 4,
            ..End::default()
        })
    );
    let printed: Vec<_> = job.rows().iter().map(|row| row[1].to_owned()).collect();
    assert_eq!(
        printed,
        rows.iter()
            .map(|row| format!("{:.2}", row.metrics["bandwidth_mb_s"]))
            .collect::<Vec<_>>()
    );
}

#[test]
fn each_rank_reports_its_own_cpu_set() {
    let arguments = "latency -m 8:8 -i 1 -x 0";
    let job = osu(arguments).ranks(1).through(r#"exec taskset -c 1 "$@""#);
    let record = job
        .and_rank(arguments)
        .through(r#"exec taskset -c 0,1 "$@""#)
        .record();
    assert_eq!(
        record
            .run
            .ranks
            .iter()
            .map(|rank| rank.cpu_set.as_str())
            .collect::<Vec<_>>(),
        ["1", "0-1"]
    );
}

#[test]
fn raw_samples_keep_their_order_on_every_rank() {
    let job = || osu("allreduce -m 8:8 -i 3 -x 0").spy("SPY_CLOCK", "Allreduce=9+-2");
    assert!(
        job().record().rows[0]
            .ranks
            .iter()
            .all(|rank| rank.samples_us.is_none())
    );
    let job = osu("allreduce -m 8:8 -i 3 -x 0 --samples").spy("SPY_CLOCK", "Allreduce=9+-2");
    let ranks = job.record().rows.remove(0).ranks.into_iter();
    let samples: Vec<Vec<f64>> = ranks
        .map(|rank| {
            rank.samples_us
                .unwrap()
                .iter()
                .map(|us| us.round())
                .collect()
        })
        .collect();
    assert_eq!(samples, [[9.0, 7.0, 5.0], [18.0, 14.0, 10.0]]);
}

#[test]
fn csv_has_one_value_a_line_at_full_precision() {
    let job =
        osu("latency -m 8:8 -i 3 -x 0 --passes untouched,zero --format csv --output record").ok();
    let mut lines = job.stdout.lines();
    assert_eq!(
        lines.next(),
        Some("source,run,pass,benchmark,datatype,size,metric,value")
    );
    let lines: Vec<_> = lines.collect();
    let second = &Record::parse(&job.read("record")).rows[1];
    for metric in [
        "latency_us",
        "p50_us",
        "p99_us",
        "max_us",
        "iterations",
        "page_faults_warmup",
        "page_faults_timed",
    ] {
        let line = format!(
            "stdout,2,zero,latency,MPI_CHAR,8,{metric},{}",
            second.metrics[metric]
        );
        assert!(lines.contains(&line.as_str()), "{line}: {job}");
    }
    assert!(lines.iter().all(|line| line.split(',').count() == 8));
}

#[test]
fn memory_does_not_grow_with_the_iterations() {
    let peak_kibibytes = |iterations: &str| {
        let job = osu(&format!("latency -m 8:8 -i {iterations}")).spy("SPY_HOLLOW", "1");
        let peaks = job.spy("SPY_PEAK", "peaks").ok().read("peaks");
        let peaks = Vec::from_iter(peaks.lines().map(|peak| peak.parse::<u64>().unwrap()));
        assert_eq!(peaks.len(), 2);
        peaks[0] + peaks[1]
    };
    // Keeping the samples would take 16 MB more.
    assert!(peak_kibibytes("3e6") < peak_kibibytes("1e6") + 4000);
}
