//! OMB's tree of programs, the completions and the man pages.

use std::process::Command;

use osu_model::catalog;

use crate::support::osu;

fn output(command: &mut Command) -> String {
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

#[test]
fn the_libexec_tree_has_ombs_paths() {
    let job = osu("install-links --libexec .").launcher(None).ok();
    let tree = job.path("libexec/osu-micro-benchmarks/mpi");
    for path in [
        "pt2pt/osu_mbw_mr",
        "pt2pt/persistent/osu_bw_persistent",
        "congestion/osu_bw_fan_in",
        "collective/osu_bcast_persistent",
        "collective/osu_ineighbor_alltoall",
        "one-sided/osu_put_bw",
        "startup/osu_init",
    ] {
        let title = catalog::find(path.rsplit('/').next().unwrap())
            .unwrap()
            .title;
        assert!(
            output(Command::new(tree.join(path)).arg("-v")).contains(title),
            "{path}"
        );
    }
    assert_eq!(
        output(Command::new("find").arg(&tree).args(["-type", "l"]))
            .lines()
            .count(),
        78
    );
}

#[test]
fn bash_completes_a_benchmarks_own_flags() {
    let script = osu("completions bash").launcher(None).ok().stdout;
    let job = osu("list").launcher(None).file("completions", script).ok();
    let complete = |line: &str| {
        let script = format!(
            r#"source completions; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            spec=$(complete -p "${{COMP_WORDS[0]}}"); function=${{spec#*-F }}
            "${{function%% *}}" "${{COMP_WORDS[0]}}" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}""#
        );
        output(
            Command::new("bash")
                .args(["-c", &script])
                .current_dir(job.path(".")),
        )
    };
    assert_eq!(complete("osu put_b"), "put_bw put_bibw\n");
    assert_eq!(
        complete("osu put_bw --win"),
        "--window-size --win-options\n"
    );
    assert_eq!(complete("osu_bw --win"), "--window-size\n");
    assert_eq!(complete("osu-put-bw -s fl"), "flush flush_local\n");
}

#[test]
fn each_benchmark_has_a_man_page_with_its_own_flags() {
    let job = osu("man-pages man1").launcher(None).ok();
    assert_eq!(
        std::fs::read_dir(job.path("man1")).unwrap().count(),
        11 + 2 * 78
    );
    assert!(job.read("man1/osu-congestion.1").contains("victims"));
    assert!(job.read("man1/osu.1").contains("install\\-links"));
    assert!(job.read("man1/osu-install-links.1").contains("libexec"));
    assert!(job.read("man1/osu_gather.1").contains("root\\-rank"));
    assert!(!job.read("man1/osu-bcast.1").contains("root\\-rank"));
}

#[test]
fn a_rank_for_which_the_chooser_found_no_mpi_ends_the_job() {
    let refused = r#"OSU_CHOOSER_REFUSAL='there is none' exec "$@""#;
    let first = osu("latency").ranks(1).through(refused).and_rank("latency");
    let second = osu("latency").ranks(1).and_rank("latency").through(refused);
    for job in [first, second] {
        job.run().fails(&["there is none"]);
    }
}
