//! Sweeps over the ranks, and lists of sizes.

use crate::support::{Record, osu};

#[test]
fn a_rank_sweep_doubles_up_to_the_job_and_the_other_ranks_take_no_part() {
    let job = osu("allreduce -m 8,64 -i 2 -x 0 -c --min-ranks 2 --output record").ranks(5);
    let job = job.spy("SPY_CLOCK", "Allreduce=10").logged().ok();
    let record = Record::parse(&job.read("record"));
    let stated = record.tables.iter().map(|table| &*table.settings["ranks"]);
    assert_eq!(Vec::from_iter(stated), ["2", "4", "5"]);
    assert_eq!(record.column("sweep_ranks"), [2.0, 2.0, 4.0, 4.0, 5.0, 5.0]);
    assert_eq!(record.column("validation_passed"), [1.0; 6]);
    let times = record.column("latency_us").into_iter().map(f64::round);
    assert_eq!(Vec::from_iter(times), [15.0, 15.0, 25.0, 25.0, 30.0, 30.0]);
    let calls = |rank| job.sequence(rank).matches("Allreduce:64").count();
    assert_eq!([0, 1, 2, 3, 4].map(calls), [12, 12, 8, 8, 4]);
    assert_eq!(job.rows()[2], ["8", "25.00", "Pass", "4"]);
}

#[test]
fn ranks_that_sit_out_hear_of_a_failure() {
    let job = osu("allreduce -m 8:8 -i 2 -x 0 -c --min-ranks 2").ranks(3);
    let job = job.spy("SPY_DAMAGE", "1 8 -1 0").run();
    job.fails(&["validation failed on rank 1"]);
    assert_eq!(job.rows().len(), 1);
}

#[test]
fn a_sweep_that_cannot_run_is_refused_at_once() {
    for (line, why) in [
        ("reduce --min-ranks 3", "more than the job's 2 ranks"),
        ("reduce --min-ranks 1", "from 2 to"),
        ("neighbor_alltoall --min-ranks 2", "does not apply"),
        ("link-map -m 8,16", "no list of sizes"),
        ("latency -m 65,536", "the one number 65536"),
    ] {
        osu(line).run().refuses(2, &[why]);
    }
    let job = osu("reduce --min-ranks 2 -k fixed:2").ranks(3).run();
    job.refuses(2, &["not among the first 2 ranks"]);
}

#[test]
fn a_list_gives_its_sizes_and_names_one_that_cannot_be_sent() {
    assert_eq!(osu("latency -m 1K,0,3 -i 1").ok().sizes(), [0, 3, 1024]);
    let job = osu("allreduce -m 2,12,13,1K -i 1").ok();
    assert_eq!(job.sizes(), [12, 1024]);
    job.warns(&["no row of 2 bytes"]);
    job.warns(&["13 bytes are no whole number"]);
}
