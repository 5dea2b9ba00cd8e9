use crate::support::{Finished, Record, assert_metrics, osu};

const LAYERS: &str = "# first layer first\n100\n200\n300\n400\n";

/// One step of [`LAYERS`], on a clock that only the allreduces and its own readings move.
fn step(flags: &str, clock: &str) -> Finished {
    let job = osu(&format!(
        "train-step --model layers -i 1 -x 0 --output record {flags}"
    ));
    job.ranks(1)
        .file("layers", LAYERS)
        .logged()
        .spy("SPY_CLOCK", clock)
        .ok()
}

/// The bytes of each gradient allreduce: of the pure communication, and of the step.
fn buckets(job: &Finished) -> Vec<Vec<u64>> {
    let calls = job.calls(0);
    let loops = calls
        .split(|call| call.name == "Barrier")
        .filter(|calls| !calls.is_empty());
    loops
        .map(|calls| {
            calls
                .iter()
                .map(|call| call.bytes)
                .filter(|bytes| *bytes > 4)
                .collect()
        })
        .collect()
}

#[test]
fn gradients_go_last_layer_first_in_buckets_of_those_that_are_ready() {
    // They are ready after 600, 800, 1000 and 1200 µs.
    let run = |flags| buckets(&step(&format!("--compute-time 1.2ms {flags}"), "Wtime=1"));
    assert_eq!(
        run("--cycle-time 0.01ms"),
        [vec![4000], vec![1600, 1200, 800, 400]]
    );
    assert_eq!(run("--cycle-time 0.5ms")[1], [1600, 2000, 400]);
    assert_eq!(
        run("--cycle-time 1 --fusion 2000"),
        [vec![1600, 2000, 400], vec![1600, 2000, 400]]
    );
    assert_eq!(run("--cycle-time 1 --fusion 0")[0], [1600, 1200, 800, 400]);
}

#[test]
fn only_what_outlasts_the_computation_is_exposed() {
    let job = step(
        "--compute-time 12ms --cycle-time 0.001ms",
        "Wtime=1 Allreduce=500",
    );
    let row = &Record::parse(&job.read("record")).rows[0];
    let [step, exposed, pure] =
        ["step_us", "exposed_comm_us", "pure_comm_us"].map(|name| row.metrics[name]);
    assert_metrics(
        row,
        &[
            ("compute_us", 12_000.0),
            ("exposed_comm_us", step - 12_000.0),
            ("scaling_efficiency_pct", 1.2e6 / step),
        ],
    );
    // The last gradient needs one agreement and its allreduce, and may find an agreement under way.
    assert!(
        (1000.0..1510.0).contains(&exposed) && (1000.0..1010.0).contains(&pure),
        "{job}"
    );
    assert!(
        job.stdout.contains("The compute is simulated: 12 ms"),
        "{job}"
    );
}

#[test]
fn the_presets_run_and_validate() {
    for (model, ranks, bytes) in [
        ("mnist -c", 3, 4 * 1_199_882),
        ("resnet50", 2, 4 * 25_557_032),
    ] {
        let record = osu(&format!("train-step --model {model} -i 1 -x 0"))
            .ranks(ranks)
            .record();
        assert_eq!(record.rows[0].size, Some(bytes));
        assert!((0.0..100.0).contains(&record.column("scaling_efficiency_pct")[0]));
    }
    let damaged =
        osu("train-step --model mnist -c -i 1 -x 0 --fusion 0").spy("SPY_DAMAGE", "1 5120 3 0");
    damaged.run().fails(&["validation failed on rank 1"]);
}

#[test]
fn a_file_may_weigh_its_layers_below_a_header() {
    let job =
        osu("train-step --model layers --compute-time 3ms --cycle-time 0.01ms -i 1 -x 0").ranks(1);
    let job = job
        .file("layers", "parameters,compute\n100,0\n200,5\n")
        .logged()
        .spy("SPY_CLOCK", "Wtime=1");
    assert_eq!(buckets(&job.ok())[1], [1200]);
}

#[test]
fn a_bad_model_is_refused() {
    let run = |text: &str| {
        osu("train-step --model layers --compute-time 1")
            .file("layers", text)
            .run()
    };
    run("100\n1,024\n").refuses(2, &["line 2", "needs the header parameters,compute"]);
    run("100\n0\n").refuses(2, &["line 2", "without parameters"]);
    run("").refuses(2, &["no parameters line"]);
    osu("train-step --model resnet")
        .run()
        .refuses(2, &["neither mnist"]);
    osu("train-step --model layers")
        .file("layers", LAYERS)
        .run()
        .refuses(2, &["needs --compute-time"]);
}
