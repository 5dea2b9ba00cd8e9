use std::fs;

use serde_json::{Value, json};
use test_needs::need;

use super::{k8s, k8s_folder, mpijob, objects};

fn pod<'a>(job: &'a Value, role: &str) -> &'a Value {
    &job["spec"]["mpiReplicaSpecs"][role]["template"]["spec"]
}

fn container<'a>(job: &'a Value, role: &str) -> &'a Value {
    &pod(job, role)["containers"][0]
}

/// The launch script's arguments.
fn launch_arguments(job: &Value) -> &[Value] {
    &container(job, "Launcher")["args"].as_array().unwrap()[5..]
}

fn refusal(args: &[&str]) -> String {
    let result = k8s(args).assert().code(2).stdout("");
    String::from_utf8_lossy(&result.get_output().stderr).into_owned()
}

#[test]
fn ranks_are_shared_out_as_the_placement_asks() {
    for (placement, workers, slots, rule) in [
        ("across-nodes", 3, 2, Some("podAntiAffinity")),
        ("same-node", 3, 2, Some("podAffinity")),
        ("host-ipc", 3, 2, Some("podAffinity")),
        ("same-pod", 1, 6, None),
    ] {
        let job = mpijob(&[
            "--placement",
            placement,
            "--mpi=mpich",
            "--ranks=6",
            "--ranks-per-worker=2",
        ]);
        assert_eq!(
            job["spec"]["mpiReplicaSpecs"]["Worker"]["replicas"],
            workers
        );
        assert_eq!(job["spec"]["slotsPerWorker"], slots);
        let resources = json!({"requests": {"cpu": format!("{}m", 750 * slots)}, "limits": {}});
        assert_eq!(container(&job, "Worker")["resources"], resources);
        let rules = pod(&job, "Worker")["affinity"].as_object();
        assert_eq!(
            rules
                .and_then(|rules| rules.keys().next())
                .map(String::as_str),
            rule
        );
    }
}

#[test]
fn a_job_may_be_any_osu_command() {
    let job = mpijob(&["train_step", "--", "--preset", "resnet-50"]);
    assert_eq!(job["metadata"]["name"], "osu-train-step-across-nodes");
    assert_eq!(
        launch_arguments(&job),
        ["--", "train_step", "--preset", "resnet-50"]
    );
}

#[test]
fn the_images_tag_follows_the_job_unless_it_is_given() {
    for (args, image) in [
        (&["--mpi=mpich"][..], "localhost/osu-rs:mpich"),
        (&["--gpus=1"], "localhost/osu-rs:openmpi-cuda"),
        (
            &["--limit=nvidia.com/gpu=1"],
            "localhost/osu-rs:openmpi-cuda",
        ),
        (&["--limit=nvidia.com/gpu=0"], "localhost/osu-rs:openmpi"),
        (
            &["--image=example.org:5000/osu"],
            "example.org:5000/osu:openmpi",
        ),
        (&["--image=osu:v2", "--mpi=intel"], "osu:v2"),
        (&["--image=osu@sha256:00"], "osu@sha256:00"),
    ] {
        let job = mpijob(args);
        for role in ["Launcher", "Worker"] {
            assert_eq!(container(&job, role)["image"], image);
        }
    }
}

#[test]
fn users_text_stays_text() {
    let texts = [
        "1:8",
        "no",
        "~",
        "",
        "0x10",
        "1e3",
        "a: b",
        "# c",
        "'\"\\",
        "{{ .x }}",
        "a\n---\nb",
        " a ",
        "\u{85}\u{2028}\u{7f}é😀",
        "$(OSU_MPI)",
    ];
    for text in texts {
        let job = mpijob(&["--env", &format!("A={text}"), "latency", "--", text]);
        // Kubernetes reads `$$` as `$`.
        let expected = json!(text.replace('$', "$$"));
        assert_eq!(launch_arguments(&job)[2], expected);
        assert_eq!(
            container(&job, "Worker")["env"][0],
            json!({"name": "A", "value": expected})
        );
    }
}

#[test]
fn flags_go_over_files_and_maps_are_merged() {
    let job = mpijob(&[
        "-f",
        "values/efa.yaml",
        "-f",
        "values/bandwidth.yaml",
        "--limit=memory=1Gi",
        "bibw",
    ]);
    let limits = json!({"vpc.amazonaws.com/efa": 1, "hugepages-2Mi": "5120Mi", "memory": "1Gi"});
    assert_eq!(container(&job, "Worker")["resources"]["limits"], limits);
    assert_eq!(pod(&job, "Worker")["hostNetwork"], true);
    assert_eq!(launch_arguments(&job), ["--", "bibw"]);
}

fn with_values(text: &str, flags: &[&str]) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    mpijob(&[&["-f", file.path().to_str().unwrap()], flags].concat())
}

fn variable<'a>(job: &'a Value, name: &str) -> Option<&'a str> {
    let variables = container(job, "Worker")["env"].as_array().unwrap();
    variables.iter().find(|own| own["name"] == name)?["value"].as_str()
}

#[test]
fn a_sites_own_settings_reach_the_job_and_its_pods() {
    let text = "args: [-i, 1000000]\nworkerAnnotations: {net: sriov}\nvolumes: [{name: v, emptyDir: {}}]\n\
        volumeMounts: [{name: v, mountPath: /v}]\n\
        affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]}}";
    let flags = "--label=team=a --queue=q --scheduler=s --priority-class=p --runtime-class=r --service-account=me";
    let job = with_values(text, &Vec::from_iter(flags.split(' ')));
    assert_eq!(launch_arguments(&job), ["--", "latency", "-i", "1000000"]);
    assert_eq!(job["metadata"]["labels"]["team"], "a");
    assert_eq!(job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"], "q");
    assert_eq!(job["spec"]["runPolicy"]["suspend"], true);
    for (role, rules, network) in [("Launcher", 1, Value::Null), ("Worker", 2, json!("sriov"))] {
        let metadata = &job["spec"]["mpiReplicaSpecs"][role]["template"]["metadata"];
        assert_eq!(
            (&metadata["labels"]["team"], &metadata["annotations"]["net"]),
            (&json!("a"), &network)
        );
        assert_eq!(metadata["labels"]["istio.io/dataplane-mode"], "none");
        assert_eq!(metadata["annotations"]["linkerd.io/inject"], "disabled");
        let own = pod(&job, role);
        let names = [
            "schedulerName",
            "priorityClassName",
            "runtimeClassName",
            "serviceAccountName",
        ];
        assert_eq!(names.map(|name| &own[name]), ["s", "p", "r", "me"]);
        let required =
            &own["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        assert_eq!(
            (
                required.as_array().unwrap().len(),
                &required[0]["topologyKey"]
            ),
            (rules, &json!("rack"))
        );
        assert_eq!(own["volumes"][2]["name"], "v");
        assert_eq!(container(&job, role)["volumeMounts"][2]["mountPath"], "/v");
    }
    let policy = &mpijob(&["--queue=q", "--scheduler=volcano"])["spec"]["runPolicy"];
    assert_eq!(
        (&policy["schedulingPolicy"]["queue"], &policy["suspend"]),
        (&json!("q"), &Value::Null)
    );
}

#[test]
fn a_job_that_asks_for_a_fabric_is_held_to_it_on_each_mpi() {
    for (flags, fabric, ucx_devices) in [
        ("-f values/rdma.yaml --mpi=intel", Some("rdma"), None),
        ("-f values/efa.yaml --mpi=mpich", Some("efa"), None),
        ("--limit=rdma/hca=1", Some("rdma"), None),
        ("--limit=rdma/hca=1 --fabric=any", Some("any"), Some("net1")),
        ("--limit=rdma/hca=0", None, Some("net1")),
    ] {
        let job = mpijob(&Vec::from_iter(
            flags.split(' ').chain(["--interface=net1"]),
        ));
        assert_eq!(variable(&job, "OSU_EXPECT_FABRIC"), fabric, "{flags}");
        assert_eq!(variable(&job, "UCX_NET_DEVICES"), ucx_devices, "{flags}");
    }
}

#[test]
fn a_cpu_limit_is_not_undercut_by_the_default_request() {
    let job = mpijob(&["--limit=cpu=500m"]);
    assert_eq!(
        container(&job, "Worker")["resources"]["requests"],
        json!({})
    );
}

#[test]
fn plain_objects_have_the_mpijobs_pods_and_a_fresh_key() {
    need!(program("ssh-keygen"));
    let flags = [
        "--name=job",
        "--mpi=mpich",
        "--ranks=4",
        "--ranks-per-worker=2",
    ];
    let plain = || objects(&[&flags[..], &["--no-operator"]].concat());
    let (job, first, second) = (mpijob(&flags), plain(), plain());
    let find =
        |objects: &[Value], kind: &str| objects.iter().find(|o| o["kind"] == kind).unwrap().clone();

    let hostfile = "job-worker-0.job:2\njob-worker-1.job:2\n";
    assert_eq!(find(&first, "ConfigMap")["data"]["hostfile"], hostfile);
    assert_ne!(
        find(&first, "Secret")["stringData"],
        find(&second, "Secret")["stringData"]
    );

    let (worker, launcher) = (find(&first, "Pod"), find(&first, "Job"));
    for (role, spec) in [
        ("Worker", &worker["spec"]),
        ("Launcher", &launcher["spec"]["template"]["spec"]),
    ] {
        let mut spec = spec.clone();
        // The operator adds its own mounts after the template's two.
        for list in ["/volumes", "/containers/0/volumeMounts"] {
            spec.pointer_mut(list)
                .unwrap()
                .as_array_mut()
                .unwrap()
                .truncate(2);
        }
        for (field, value) in pod(&job, role).as_object().unwrap() {
            assert_eq!(spec[field], *value, "{role}'s {field}");
        }
    }
}

#[test]
fn a_job_that_cannot_work_is_refused_with_the_cause() {
    let long_name = format!("--name={}", "a".repeat(55));
    for (args, cause) in [
        (&["--ranks=0"][..], "ranks must be from 1"),
        (
            &["--ranks=3", "--ranks-per-worker=2"],
            "3 ranks do not divide",
        ),
        (&["--ranks-per-worker=2"], "two workers or more"),
        (
            &["--placement=same-node", "--host-network"],
            "share an ssh port",
        ),
        (&["--placement=host-ipc"], "needs MPICH"),
        (&["--gpus=1", "--mpi=intel"], "give an image with a tag"),
        (&["--name=9a"], "start with a letter"),
        (&["--name=a.b"], "only a-z"),
        (&["--name="], "only a-z"),
        (&[&long_name], "too long"),
        (&["latency -m 8"], "not a benchmark's name"),
        (&["--image="], "not an image's name"),
        (&["--env=A"], "NAME=VALUE"),
        (&["bw", "--", "--format=csv"], "passes --format"),
        (
            &["bw", "--", "--expect-nodes", "1"],
            "passes --expect-nodes",
        ),
        (&["--queue=q", "--no-operator"], "only an MPIJob can wait"),
        (&["-f", "missing.yaml"], "missing.yaml"),
    ] {
        let message = refusal(&[&["render"], args].concat());
        assert!(message.contains(cause), "{args:?} gave: {message}");
    }
}

#[test]
fn a_faulty_values_file_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.yaml");
    for (text, cause) in [
        ("rank: 4", "no value named \"rank\""),
        ("ranks: two", "ranks must be of type integer"),
        ("placement: spread", "one of across-nodes,"),
        (
            "args: [--precision, 0.50]",
            "each of args must be of type string or integer (in quotes)",
        ),
        ("env: {A: 1}", "env.A must be"),
        ("ranks: 2\nranks: 4", "duplicate"),
        ("- ranks", "must be of type object"),
    ] {
        fs::write(&path, text).unwrap();
        let message = refusal(&["render", "-f", path.to_str().unwrap()]);
        assert!(
            message.contains("mine.yaml") && message.contains(cause),
            "{text} gave: {message}"
        );
    }
}

#[test]
fn a_values_file_may_be_saved_by_windows() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.yaml");
    let text = "\u{feff}benchmark: bw\r\n";
    for bytes in [
        text.as_bytes().to_vec(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        fs::write(&path, bytes).unwrap();
        assert_eq!(
            launch_arguments(&mpijob(&["-f", path.to_str().unwrap()])),
            ["--", "bw"]
        );
    }
}

#[test]
fn the_charts_own_files_agree() {
    assert_eq!(mpijob(&["-f", "chart/values.yaml"]), mpijob(&[]));
    let chart = fs::read_to_string(k8s_folder().join("chart/Chart.yaml")).unwrap();
    let chart: Value = serde_saphyr::from_str(&chart).unwrap();
    assert_eq!(chart["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn run_names_a_missing_kubectl_and_leaves_no_files() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let mut run = k8s(&["run", "--kubeconfig=none", "--out", out.to_str().unwrap()]);
    let result = run.env("PATH", folder.path()).assert().code(1);
    assert!(String::from_utf8_lossy(&result.get_output().stderr).contains("cannot run kubectl"));
    assert!(!out.exists());
}
