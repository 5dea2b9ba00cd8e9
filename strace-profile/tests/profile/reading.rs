//! What people already have.

use strace_profile::{Clock, Profile, is_profile};
use test_needs::need;

use crate::support::{Folder, brief, calls, has_note, parse, ranks_by_run, timed_loop, totals};

/// Children that overlap, signals, restarted calls, a killed sleeper, and output that mimics strace.
const BUSY: &str = r#"
    for i in 1 2 3; do (cat /absent /etc/passwd >/dev/null 2>&1; sleep 0.02) & done
    timeout 0.05 sleep 5; wait
    echo 'f(x) = 3' >&2; printf 'no newline' >&2; echo '12 apples' >&2; printf 'a\nb = 2\n' >&2
"#;

#[test]
fn counts_equal_straces_own_summary_of_the_same_run() {
    need!(strace());
    let folder = Folder::new();
    folder.write("busy", BUSY);
    let options = [
        "",
        "-f",
        "-t",
        "-f -t",
        "-tt -T",
        "-f -tt -T",
        "-f -ttt",
        "-f -T -r",
        "-f -ttt -r -T -i -n -yy -Y -xx -v -s 500",
    ];
    for options in options {
        for destination in ["-o both", "2>both"] {
            folder
                .sh(&format!("strace -C {options} {destination} sh busy"))
                .ok();
            let both = folder.read("both");
            let (lines, table) = both.split_at(both.find("% time").unwrap());
            assert_eq!(
                totals(&parse(lines)),
                totals(&parse(table)),
                "{options} {destination}\n{lines}"
            );
            let profile = folder.load("both");
            assert_eq!(
                totals(&profile),
                totals(&parse(table)),
                "the table was counted twice"
            );
            assert!(!has_note(&profile, "summary"), "{:?}", profile.notes());
        }
    }
}

#[test]
fn tables_are_read_with_any_columns_and_labelled_as_cpu_time() {
    need!(strace());
    let folder = Folder::new();
    folder.sh("strace -o lines cat /absent; strace -c -o plain cat /absent; strace -c -U name,errors,max-time,calls -o custom cat /absent");
    assert_eq!(totals(&folder.load("plain")), totals(&folder.load("lines")));
    assert_eq!(
        totals(&folder.load("custom")),
        totals(&folder.load("lines"))
    );
    let clock = |name| folder.load(name).rows()[0].clock;
    assert_eq!(
        [clock("plain"), clock("custom"), clock("lines")],
        [Some(Clock::Cpu), None, None]
    );

    let german = "% time     seconds  usecs/call     calls    errors syscall\r\n 50,00    0,250000          12        20         3 read\r\n";
    let cut = parse(german);
    assert_eq!(
        (brief(&cut).as_str(), cut.rows()[0].seconds),
        ("read=20/3", Some(0.25))
    );
    assert!(has_note(&cut, "cut short"));
}

#[test]
fn the_files_of_strace_ff_are_one_trace() {
    need!(strace());
    let folder = Folder::new();
    folder
        .sh("mkdir ff; strace -ff -o ff/rank3 sh -c '/bin/true; /bin/true; true'")
        .ok();
    let profile = folder.load("ff");
    assert_eq!(ranks_by_run(&profile), [[3]]);
    assert_eq!(totals(&profile)["execve"], (3, 0));
}

#[test]
fn ranks_and_runs_come_from_file_names() {
    let folder = Folder::new();
    for name in [
        "a/1-rank0.txt",
        "a/1-rank1.txt",
        "a/2-rank0.txt",
        "a/2-rank10.txt",
        "b/out.0",
        "b/out.1",
        "c/rank.2",
        "c/rank.3",
        "d/x",
    ] {
        folder.write(name, "close(3) = 0\n");
    }
    folder.write("a/README", "Traces of Monday's runs.\n");
    let profile =
        Profile::load(&["a", "b", "c", "d", "a/1-rank0.txt"].map(|name| folder.path(name)))
            .unwrap();
    assert_eq!(
        ranks_by_run(&profile),
        [vec![0, 1], vec![0, 10], vec![0, 1], vec![2, 3], vec![]]
    );
    assert_eq!(brief(&profile), "close=9/0");
    assert!(has_note(&profile, "README"));
}

#[test]
fn odd_lines_are_counted_as_strace_counts_them() {
    for (text, expected) in [
        (
            "\x1b[33mclose\x1b[0m(3)\u{a0}= \x1b[32m0\x1b[0m\rbrk(NULL) = 0x1\r",
            "brk=1/0 close=1/0",
        ),
        (
            "5 <... read resumed>\"\", 8) = 0\n5 close(3 <unfinished ...>\n",
            "read=1/0",
        ),
        (
            "close(3) = 0\nexit_group(0) = ?\npause( <detached ...>\nread(0,  <unfinished ...>) = ?\n",
            "close=1/0",
        ),
        (
            "wait4(-1, 0x7f, 0, NULL) = ? ERESTARTSYS (To be restarted if SA_RESTART is set)\n",
            "wait4=1/1",
        ),
        (
            "write(1, \"a) = -1 EIO (x)\", 15) = 15\nwrite(1, \") = 1 <unfinished ...>\", 9) = 9\n",
            "write=2/0",
        ),
        (
            "write(1, \"x\\n\", 2x\nsin(0) = 0\n) = -1 EIO (Input/output error)\n",
            "write=1/1",
        ),
        (
            "clone(child_stack=NULL, flags=SIGCHLDstrace: Process 9 attached\n, child_tidptr=0x7f) = 9\n",
            "clone=1/0",
        ),
        (
            "50%openat(AT_FDCWD, \"a\", O_RDONLY) = 3\n[1,0]<stderr>:close(3) = 0\n0: close(4) = 0\n",
            "close=2/0 openat=1/0",
        ),
        (
            "\u{feff}close(3) = 0\r\nfuture_call(1) = 0 <0.000001>\r\nsyscall_0x1ff(0) = 0\r\nread(3, \"a",
            "close=1/0 future_call=1/0",
        ),
        (
            "read(3, \"\", 1) = 0\n > /lib/libc.so.6(read+0x1d) [0xf81d]\nopen(\"a\", O_RDONLY) = -1 ENO",
            "open=1/1 read=1/0",
        ),
    ] {
        assert_eq!(brief(&parse(text)), expected, "{text}");
    }
}

#[test]
fn a_line_of_any_length_is_one_call() {
    let text = format!(
        "write(1, \"{}\", 9) = 9\nclose(1) = 0\n",
        "x".repeat(30 << 20)
    );
    assert_eq!(brief(&parse(text)), "close=1/0 write=1/0");
}

#[test]
fn a_call_belongs_to_the_phase_in_which_it_began() {
    let profile = parse(format!(
        "8 poll([], 0, -1 <unfinished ...>\n{}",
        timed_loop(8, 1, "8 <... poll resumed>) = 0 <2.5>\n")
    ));
    let row = &profile.rows()[0];
    assert_eq!(
        (row.phase, row.seconds, row.clock),
        ("init", Some(2.5), Some(Clock::Wall))
    );
}

#[test]
fn ranks_in_one_trace_of_a_launcher_keep_their_own_phases() {
    let mark = |pid, text| {
        format!("{pid} access(\"/osu:{text}\", F_OK) = -1 ENOENT (No such file or directory)\n")
    };
    let text = mark(10, "warmup size=8")
        + &mark(20, "timed size=8")
        + "20 clone3({}, 88) = 21\n21 getpid() = 20\n10 getuid() = 0\n";
    let profile = parse(text);
    assert_eq!(
        calls(&profile, |row| row.phase == "timed"
            && row.syscall == "getpid"),
        1
    );
    assert_eq!(
        calls(&profile, |row| row.phase == "warmup"
            && row.syscall == "getuid"),
        1
    );
}

#[test]
fn what_is_no_trace_is_refused_with_its_name() {
    let folder = Folder::new();
    folder.write(
        "osu/table",
        "# OSU MPI Latency Test v7.4\n# Size  Avg Latency(us)\n8   0.16\n",
    );
    folder.write("empty", "");
    folder.write("newer", "# strace-profile begin {\"format\":2}\n");
    folder.write("damaged", "# strace-profile begin {\"format\":1,\n");
    folder.write("mixed/deep/trace", "close(3) = 0\n");
    folder
        .sh("gzip -c mixed/deep/trace >packed; ln -s .. mixed/deep/loop; mkdir none")
        .ok();
    for (name, cause) in [
        ("osu", "no profile"),
        ("none", "no profile"),
        ("osu/table", "no syscalls"),
        ("empty", "no syscalls"),
        ("absent", "No such file"),
        ("packed", "compressed"),
        ("newer", "newer strace-profile"),
        ("damaged", "line 1"),
    ] {
        folder
            .sh(&format!("strace-profile report mixed {name}"))
            .fails(1, &[name, cause]);
    }
    assert_eq!(
        ["mixed", "newer", "osu", "empty", "absent"].map(|name| is_profile(folder.path(name))),
        [true, true, false, false, false]
    );
    assert!(
        folder
            .sh("zcat packed | strace-profile report --format csv -")
            .ok()
            .ends_with("1,,all,,close,1,0,\n")
    );
}

#[test]
fn profiles_of_format_1_still_open() {
    let profile = Profile::load(&[concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/format-1"
    )])
    .unwrap();
    assert_eq!(profile.notes(), [""; 0]);
    assert_eq!(
        ranks_by_run(&profile),
        [[0, 1], [0, 1]],
        "a full run and a summary"
    );
    for run in [1, 2] {
        assert_eq!(
            calls(&profile, |row| (row.run, row.phase, row.size)
                == (run, "timed", Some(65536))),
            6
        );
    }
    assert_eq!(profile.iterations("timed", Some(65536)), Some(12));
    assert_eq!(
        Vec::from_iter(totals(&profile).keys()),
        ["mkdir", "process_vm_readv"]
    );
}
