use std::fs;

use assert_cmd::Command;

fn dry_run(file: &str, flags: &[&str]) -> assert_cmd::assert::Assert {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("study.toml"), file).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_osu-lab"));
    command
        .current_dir(&folder)
        .args(["study", "study.toml", "--dry-run"]);
    command.args(flags).assert()
}

fn commands(file: &str, flags: &[&str]) -> Vec<String> {
    let result = dry_run(file, flags).success();
    let text = String::from_utf8_lossy(&result.get_output().stdout).replace('\'', "");
    text.lines().map(str::to_owned).collect()
}

fn study_of(environment: &str) -> String {
    format!("benchmarks = ['bw']\nrepetitions = 1\n[[environments]]\nname = 'pods'\n{environment}")
}

#[test]
fn the_shipped_study_runs_both_benchmarks_in_both_placements() {
    let file = include_str!("../../../studies/kubernetes.toml");
    let commands = commands(file, &["--kubernetes", "--image mine"]);
    for placement in ["same-node", "across-nodes"] {
        for benchmark in ["latency", "allreduce"] {
            let start = format!("osu-lab k8s run --placement {placement} --image mine --ranks=2 ");
            let end = format!(" {benchmark} -- -m 8:1M");
            let is_it = |command: &&String| command.starts_with(&start) && command.contains(&end);
            assert_eq!(commands.iter().filter(is_it).count(), 10);
        }
    }
}

#[test]
fn variables_and_strace_are_for_the_ranks() {
    let file = study_of("kubernetes = ''\nstrace = true\nvariables = { UCX_TLS = 'tcp' }");
    let command = &commands(&file, &[])[0];
    assert!(
        command.starts_with("osu-lab k8s run --env=UCX_TLS=tcp --profile "),
        "{command}"
    );
}

#[test]
fn a_faulty_environment_is_refused_before_any_launch() {
    for (environment, flags, cause) in [
        ("kubernetes = '--placment same-node'", &[][..], "--placment"),
        ("kubernetes = '--ranks 4'", &[], "the study sets --ranks"),
        ("kubernetes = '--profile'", &[], "strace = true"),
        ("kubernetes = 'latency'", &[], "no benchmark"),
        ("kubernetes = ''\nlauncher = 'mpirun'", &[], "both"),
        ("kubernetes = ''\nomb = '.'", &[], "do not apply"),
        (
            "launcher = 'mpirun'",
            &["--kubernetes=--no-operator"],
            "would do nothing",
        ),
    ] {
        let result = dry_run(&study_of(environment), flags).code(2);
        let message = String::from_utf8_lossy(&result.get_output().stderr);
        assert!(message.contains(cause), "{environment} gave: {message}");
    }
}
