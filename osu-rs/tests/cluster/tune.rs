//! `osu tune` on the real library's algorithms, with times that `tune/plant.c` makes up.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use osu_model::library::Vendor;
use osu_model::rules::{COLLECTIVES, Summary};

use crate::support::{Finished, Job, LIBRARY, Record, osu, side_by_side, spy};

static PLANT: LazyLock<PathBuf> = LazyLock::new(|| spy::compile("tune.so", "tune", ".c"));

fn is_open_mpi() -> bool {
    LIBRARY.vendor == Vendor::OpenMpi
}

/// On four ranks. MPICH takes them for two nodes, and so its device splits collectives.
fn launch(arguments: &str) -> Job {
    osu(arguments).ranks(4).env("MPIR_CVAR_NUM_CLIQUES", "2")
}

fn planted(flags: &str, fast: &str) -> Job {
    let libraries = format!("{}:{}", PLANT.display(), spy::YIELD.display());
    let job = launch(&format!("tune {flags} --rules rules --output record"));
    job.env("LD_PRELOAD", &libraries).env("PLANT_FAST", fast)
}

/// With the lines that `tuned` printed.
fn switched_on(tuned: &Finished, job: Job) -> Job {
    let lines = tuned.stdout.lines();
    let variables = lines.filter_map(|line| line.strip_prefix("export ")?.split_once('='));
    variables.fold(job, |job, (name, value)| job.env(name, value))
}

fn algorithms(job: &Finished) -> Vec<&str> {
    Vec::from_iter(job.rows().iter().map(|row| row[row.len() - 1]))
}

#[test]
fn the_last_rank_decides_and_only_a_winner_gets_a_rule() {
    let job = planted("allreduce -m 512:2K", "3:1024").ok();
    let rows = [
        ["512", "100000.00", "100000.00", "1.00", "default"],
        [
            "1024",
            "100000.00",
            "50000.00",
            "2.00",
            "recursive_doubling",
        ],
        ["2048", "100000.00", "100000.00", "1.00", "default"],
    ];
    assert_eq!(job.rows(), rows, "{job}");
    assert!(job.stdout.contains("with 4 ranks on 1 host."), "{job}");
    assert!(job.stderr.contains("race 1 of 3"), "{job}");
    let record = Record::parse(&job.read("record"));
    assert_eq!(record.fact("algorithm_1024"), Some("recursive_doubling"));
    let summary = Summary::find(&job.read("rules")).unwrap().unwrap();
    assert_eq!(
        (summary.ranks, &summary.sizes["allreduce"][..]),
        (4, &[512, 1024, 2048][..])
    );
    let again = switched_on(&job, launch("tune barrier")).run();
    again.refuses(1, &["are in force", "set to nothing"]);
}

/// The rule is made to name an algorithm that cannot run, so a call fails exactly where it applies.
#[test]
fn each_collectives_rule_takes_effect_at_the_sizes_and_ranks_that_were_meant() {
    let tuned = planted("-m 1K:1K", "1:1024 1:0").ok();
    assert_eq!(
        algorithms(&tuned)
            .iter()
            .filter(|name| **name != "default")
            .count(),
        7,
        "{tuned}"
    );
    // MPICH finds no algorithm in this branch.
    const DEAD_END: &str = r#"{"comm_type=inter":{"algorithm=MPIR_Scan_allcomm_nb":{}}}"#;
    let poison = |line: &str| match line.split_once("  # ") {
        Some((rule, name)) if rule.split(' ').count() == 4 && name != "default" => {
            format!("{} 99 0 0\n", rule.split(' ').next().unwrap())
        }
        _ if ["<1536\":", "<6144\":", "<=4\":{\"algorithm"]
            .iter()
            .any(|key| line.contains(key)) =>
        {
            format!("{}:{DEAD_END},\n", line.split_once(':').unwrap().0)
        }
        _ => format!("{line}\n"),
    };
    let with_only = |name: &str, arguments: &str| {
        // The job's own barriers and sums must not meet another collective's poison.
        let rules = tuned.read("rules");
        let mut is_own = false;
        let lines = rules.lines().map(|line| {
            if line.starts_with("\"collective=") || line.contains(", for three ranges") {
                is_own =
                    line.contains(&format!("={name}\"")) || line.contains(&format!("# {name},"));
            }
            if is_own {
                poison(line)
            } else {
                format!("{line}\n")
            }
        });
        let path = tuned.path(&format!("{name}{}", arguments.replace(' ', "")));
        fs::write(&path, String::from_iter(lines)).unwrap();
        let file = match is_open_mpi() {
            true => "OMPI_MCA_coll_tuned_dynamic_rules_filename",
            false => "MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE",
        };
        let job = launch(&format!("{name} -i 1 -x 0 -c {arguments}"));
        switched_on(&tuned, job).env(file, path.to_str().unwrap())
    };
    side_by_side(COLLECTIVES, |name| {
        let inside: &[&str] = match name {
            "barrier" => &[""],
            _ => {
                with_only(name, "-m 764,1536").ok();
                &["-m 768:768", "-m 1532:1532"]
            }
        };
        for sizes in inside {
            let job = with_only(name, sizes).run();
            assert!(job.status != 0 && job.stdout.contains("Latency"), "{job}");
        }
        for ranks in [3, 5] {
            with_only(name, "-m 1K:1K").ranks(ranks).ok();
        }
    });
}

#[test]
fn the_rule_of_every_algorithm_delivers_right_data_also_to_calls_unlike_the_raced_one() {
    // Each wins at a size of its own. The first sizes hold fewer elements than there are ranks.
    for first in [4, 64] {
        let fast = (0..12).map(|step| format!("{}:{}", step + 1, first << step));
        let flags = format!("-m {first}:{}", first << 9);
        let tuned = planted(&flags, &Vec::from_iter(fast).join(" ")).ok();
        let mut winners = algorithms(&tuned);
        winners.retain(|name| *name != "default");
        assert!(winners.len() >= 18, "{tuned}");
        let sizes = (0..10).map(|step| first << step);
        let sizes = sizes.flat_map(|size: u32| [size * 3 / 4, size, size * 3 / 2 - 1]);
        let sizes = Vec::from_iter(sizes.map(|size| size.to_string())).join(",");
        let others = [
            "allreduce -l",
            "alltoall -l",
            "reduce -k rotate -T mpi_double",
            "suite blocking",
        ];
        side_by_side(others, |other| {
            switched_on(&tuned, launch(&format!("{other} -m {sizes} -i 1 -x 0 -c"))).ok();
        });
    }
}

#[test]
fn an_algorithm_that_is_wrong_at_any_size_or_does_not_fit_is_left_out_and_ends_nothing() {
    let job = planted("allreduce -m 8:16", "3:8").ranks(3);
    let job = job.env("PLANT_WRONG", "3:16").ok();
    job.warns(&["allreduce's algorithm recursive_doubling gave wrong data on rank 1 at 16 B"]);
    assert_eq!(algorithms(&job), ["default"; 2], "{job}");
    assert!(!job.path("rules").exists());

    let job = planted("allgather -m 8:8", "0:1").ranks(3).ok();
    let mut words = vec![
        "recursive_doubling, which needs a power of two",
        "No rules were written",
    ];
    words.extend(is_open_mpi().then_some("two_proc, which was refused by the library"));
    assert!(
        words.iter().all(|words| job.stdout.contains(words)),
        "{job}"
    );
    assert!(!job.path("rules").exists());

    let job = planted("allreduce -m 8:8", "3:8")
        .env("PLANT_WRONG", "0:8")
        .run();
    job.fails(&["validation failed on rank 1", "the library's own choice"]);
    assert!(!job.path("rules").exists());
}

#[test]
fn a_barrier_that_slows_the_next_call_down_gives_way_to_another_or_to_the_default() {
    let tuned = |after| {
        let job = planted("barrier alltoall bcast -m 8:16", "1:0 3:0 1:16");
        job.env("PLANT_AFTER", after).ok()
    };
    let barrier = |job: &Finished| algorithms(job)[4].to_owned();
    let (harmless, one, both) = (tuned(""), tuned("1:8"), tuned("1:8 3:16"));
    let (first, second) = (barrier(&harmless), barrier(&one));
    assert!(
        first != "default" && second != "default" && first != second,
        "{one}"
    );
    assert!(!harmless.stdout.contains("slower"), "{harmless}");
    let why = format!("Left out: {first}, which made a following alltoall at 8 B 10% slower.");
    assert!(one.stdout.contains(&why), "{one}");

    // It is the winner of 16 B, with its 50 ms, that is timed after the barrier.
    let why = format!("Left out: {second}, which made a following alltoall at 16 B 20% slower.");
    assert!(both.stdout.contains(&why), "{both}");
    assert_eq!(
        both.rows()[4],
        ["100000.00", "100000.00", "1.00", "default"]
    );
    // MPICH's built-in rules, which every file has, name the algorithm too.
    let mentions = |job: &Finished| job.read("rules").matches(&second).count();
    assert!(mentions(&one) > mentions(&both), "{}", one.read("rules"));
}

#[test]
fn without_a_gain_an_earlier_file_stays() {
    let job = planted("barrier", "0:1").file("rules", "earlier").ok();
    assert!(
        job.stdout.contains("the earlier file is as it was"),
        "{job}"
    );
    assert_eq!(job.read("rules"), "earlier");
}

#[test]
fn a_forced_algorithm_is_not_taken_for_the_default_and_the_lines_switch_it_off() {
    let (variable, value, off) = match is_open_mpi() {
        true => ("OMPI_MCA_coll_tuned_allreduce_algorithm", "3", "0"),
        false => (
            "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM",
            "recursive_doubling",
            "auto",
        ),
    };
    let job = planted("allreduce -m 8:8", "3:8").env(variable, value).ok();
    job.warns(&[variable, "forces an algorithm"]);
    assert_eq!(job.rows()[0][3], "2.00");
    assert!(
        job.stdout.contains(&format!("export {variable}={off}\n")),
        "{job}"
    );
}

#[test]
fn rules_that_would_be_passed_by_are_not_written() {
    let job = |flags| planted(flags, "1:8");
    if !is_open_mpi() {
        let job = job("").env("MPIR_CVAR_DEVICE_COLLECTIVES", "all").run();
        return job.refuses(1, &["device would pass the algorithms by"]);
    }
    let outranked = |flags| job(flags).env("OMPI_MCA_coll_adapt_priority", "90");
    let some = outranked("bcast allreduce -m 8:8").ok();
    some.warns(&[
        "bcast is not tuned",
        "component adapt would pass the rules by",
    ]);
    assert!(!some.read("rules").contains("bcast"));
    assert!(
        some.stdout
            .contains("export OMPI_MCA_coll_adapt_priority=90"),
        "{some}"
    );
    outranked("bcast")
        .run()
        .refuses(1, &["nothing can be tuned", "coll=^adapt"]);
    let allowed = outranked("bcast -m 8:8")
        .env("OMPI_MCA_coll", "^adapt")
        .ok();
    assert_eq!(algorithms(&allowed), ["basic_linear"]);
    let without = job("").env("OMPI_MCA_coll", "^tuned").run();
    without.refuses(1, &["component tuned, which this job does not use"]);
}

#[test]
fn a_budget_leaves_the_largest_sizes_out_and_says_so() {
    // Each call moves the program's clocks on by a microsecond for each of its bytes.
    let job = osu("tune allreduce -m 1K:4M --budget 60 --output record");
    let job = job.spy("SPY_WIRE", "0 1e6").ok();
    let record = Record::parse(&job.read("record"));
    assert!((1..12).contains(&record.rows.len()), "{job}");
    job.warns(&["allreduce from", "--budget left no time"]);
    assert!(job.stderr.contains("of its budget of 60 s"), "{job}");
    assert_eq!(record.skipped.len(), 1);
    osu("tune --budget 1ms --quiet").run().fails(&["too small"]);
}

#[test]
fn a_bad_request_is_refused_before_any_race() {
    for (flags, why) in [
        ("gather", "'gather' cannot be tuned"),
        ("--rules no/folder", "--rules no/folder: No such file"),
        ("--rules .", "Is a directory"),
        ("--rules same --output same", "the file of --output"),
        ("-i 5", "does not apply to tune"),
    ] {
        osu(&format!("tune {flags}")).run().refuses(2, &[why]);
    }
    let job = osu("tune --rules same --output same")
        .file("same", "kept")
        .run();
    job.refuses(2, &["name the same file"]);
    assert_eq!(job.read("same"), "kept");
}
