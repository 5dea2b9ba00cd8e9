//! `-c` passes sound runs, and finds one wrong bit anywhere.

use osu_model::record::Status;

use crate::support::{Record, osu};

#[test]
fn sound_runs_pass_with_every_type() {
    for arguments in [
        "latency -m 0:64K",
        "bw -m 1:64K -W 3",
        "bw -m 8:8 -b multiple -u 2",
        "allreduce -m 1:4K",
        "allreduce -m 8:64 -l -u 1",
    ] {
        let ranks = if arguments.starts_with("allreduce") {
            3
        } else {
            2
        };
        let job = osu(&format!("{arguments} -c -i 2 -x 1 -T all -T mpi_double"))
            .ranks(ranks)
            .ok();
        assert!(
            job.rows().len() >= 4 && job.rows().iter().all(|row| row[2] == "Pass"),
            "{job}"
        );
    }
}

/// OMB's own data overflows a char, which Open MPI's vector and scalar sums treat differently.
#[test]
fn char_sums_pass_with_and_without_vector_instructions() {
    for operations in ["^none", "^avx"] {
        let job = osu("allreduce -c -T mpi_char -m 16:4096 -i 12 -x 0")
            .env("OMPI_MCA_op", operations)
            .ok();
        assert_eq!(
            job.rows().iter().filter(|row| row[2] == "Pass").count(),
            9,
            "{job}"
        );
    }
}

#[test]
fn one_wrong_bit_fails_for_every_type_position_and_rank() {
    let types = ["mpi_char", "mpi_int", "mpi_float", "mpi_double"];
    // With -i 2 -x 1, the timed loop takes the first three iterations, and -c the next three.
    for (benchmark, per_iteration) in [("latency", 1), ("bw -W 4", 4), ("allreduce", 1)] {
        for (index, offset) in [0, 4099, 8191, 8].into_iter().enumerate() {
            let rank = if per_iteration > 1 { 1 } else { index % 2 };
            let nth = 3 * per_iteration + 1 + index * 3 % (3 * per_iteration - 1) + index / 3;
            let job = osu(&format!(
                "{benchmark} -c -m 4K:16K -i 2 -x 1 -T {} --output record",
                types[index]
            ));
            let job = job
                .spy("SPY_DAMAGE", &format!("{rank} 8192 {nth} {offset}"))
                .run();
            job.fails(&[
                &format!("rank {rank} at size 8192"),
                &format!("offset {offset} "),
            ]);
            assert_eq!(job.status, 1);
            assert_eq!(
                job.rows().iter().map(|row| row[2]).collect::<Vec<_>>(),
                ["Pass", "Fail"]
            );
            assert!(
                job.stdout
                    .ends_with(" exited with status 1 on message size 8192.\n"),
                "{job}"
            );
            assert_eq!(
                Record::parse(&job.read("record")).end.unwrap().status,
                Status::Failed
            );
        }
    }
}

#[test]
fn every_message_of_a_window_too_large_for_one_go_is_checked() {
    // Messages 1 to 5 are timed; the checked ones go two at a time.
    for nth in [6, 10] {
        let job = osu("bw -c -m 4M:4M -W 5 -i 1 -x 0")
            .spy("SPY_DAMAGE", &format!("1 4194304 {nth} 4194303"));
        job.run().fails(&["offset 4194303 "]);
    }
}

#[test]
fn checking_follows_the_timed_loop_on_other_buffers_and_leaves_its_figure_alone() {
    let job = osu("latency -m 8:8 -i 4 -x 2 -c -u 2")
        .logged()
        .spy("SPY_CLOCK", "Recv=2+2")
        .ok();
    assert_eq!(job.rows(), [["8", "4.50", "Pass"]]);
    let receives: Vec<_> = job
        .calls(0)
        .into_iter()
        .filter(|call| call.name == "Recv")
        .collect();
    let (timed, checked) = receives.split_at(6);
    assert_eq!(checked.len(), 6 * 3);
    assert!(
        checked
            .iter()
            .all(|call| call.received != timed[0].received)
    );
}
