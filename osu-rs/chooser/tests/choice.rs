//! The choice among made-up installations, whose libraries are real shared objects.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use osu_chooser::{Launcher, Surroundings, choose};

const OPEN_MPI_4: (&str, &str) = ("libmpi.so.40", "ompi_mpi_comm_self");
const OPEN_MPI_5: (&str, &str) = ("libmpi.so.40", "ompi_mpi_comm_self MPI_Session_init");
const MPICH: (&str, &str) = ("libmpi.so.12", "MPIR_Dup_fn");
const DEBIANS_MPICH: (&str, &str) = ("libmpich.so.12", "MPIR_Dup_fn");

const ORTE: &str = "OMPI_COMM_WORLD_RANK=0";
const PRRTE: &str = "OMPI_COMM_WORLD_RANK=0 PRTE_LAUNCHED=1";
const HYDRA: &str = "MPI_LOCALRANKID=0 PMI_RANK=0";
const SRUN: &str = "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0";

struct Site(tempfile::TempDir);

impl Site {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn debian() -> Self {
        let site = Self::new();
        site.library("usr/lib", OPEN_MPI_4);
        site.library("usr/lib", DEBIANS_MPICH);
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        let path = self.0.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn library(&self, folder: &str, (soname, symbols): (&str, &str)) {
        let source = self.path("source.c");
        fs::write(
            &source,
            format!("int MPI_Init, {};", symbols.replace(' ', ",")),
        )
        .unwrap();
        let mut compile = Command::new("cc");
        compile.args(["-shared", &format!("-Wl,-soname,{soname}"), "-o"]);
        compile.args([self.path(&format!("{folder}/{soname}")), source]);
        assert!(compile.status().unwrap().success());
    }

    /// `@` stands for the site's root, in the variables and in the answer.
    fn choose(&self, variables: &str, starter: Option<&str>) -> Result<String, String> {
        let root = self.0.path().canonicalize().unwrap();
        let at = root.to_str().unwrap();
        let variables = variables.replace('@', at);
        let pairs = Vec::from_iter(variables.split(' ').filter_map(|pair| pair.split_once('=')));
        let variable = |name: &str| Some(pairs.iter().find(|it| it.0 == name)?.1.to_owned());
        let mut around = Surroundings::default();
        around.launcher = Launcher::from_variables(variable);
        if let Some(starter) = starter {
            fs::write(self.path(starter), "").unwrap();
            around.launcher.as_mut().unwrap().program = Some(self.path(starter));
        }
        around.variables = pairs.iter().map(|(a, b)| (a.into(), b.into())).collect();
        (around.own_prefix, around.root) = (root.join("venv"), root.clone());
        let chosen = choose(&around).map_err(|refusal| refusal.replace(at, "@"))?;
        Ok(chosen.library.path.to_str().unwrap().replace(at, "@"))
    }

    #[track_caller]
    fn takes(&self, variables: &str, starter: Option<&str>, library: &str) {
        assert_eq!(self.choose(variables, starter).as_deref(), Ok(library));
    }

    #[track_caller]
    fn refuses(&self, variables: &str, starter: Option<&str>, phrases: &[&str]) {
        let refusal = self.choose(variables, starter).unwrap_err();
        for phrase in phrases.iter().chain(&["OSU_MPI_LIBRARY"]) {
            assert!(refusal.contains(phrase), "no '{phrase}' in: {refusal}");
        }
    }
}

#[test]
fn the_launcher_tells_a_systems_two_libraries_apart() {
    let (site, open_mpi, mpich) = (
        Site::debian(),
        "@/usr/lib/libmpi.so.40",
        "@/usr/lib/libmpich.so.12",
    );
    site.takes(ORTE, Some("usr/bin/orterun"), open_mpi);
    site.takes(HYDRA, None, mpich);
    site.takes(&format!("{SRUN} PMIX_RANK=0"), None, open_mpi);
    site.takes(&format!("{SRUN} PMI_RANK=0"), None, mpich);
    for unclear in ["", SRUN, "FLUX_TASK_RANK=0 PMI_RANK=0"] {
        site.refuses(unclear, None, &["2 MPI libraries", open_mpi, mpich]);
    }
}

#[test]
fn a_library_that_the_launcher_cannot_start_is_never_taken() {
    let site = Site::debian();
    let phrases = ["Open MPI 5's mpirun", "libmpi.so.40 (Open MPI 4)"];
    site.refuses(PRRTE, None, &phrases);
    site.library("five/lib", OPEN_MPI_5);
    site.takes(PRRTE, Some("five/bin/prted"), "@/five/lib/libmpi.so.40");
    let loaded = format!("{ORTE} LD_LIBRARY_PATH=@/five/lib");
    site.takes(&loaded, Some("usr/bin/orted"), "@/usr/lib/libmpi.so.40");
    Site::new().refuses(HYDRA, None, &["no MPI library was found"]);
}

#[test]
fn a_loaded_module_comes_before_the_system_even_under_the_wrong_plugin() {
    let site = Site::debian();
    site.library("a/lib", OPEN_MPI_5);
    site.library("b/lib", OPEN_MPI_5);
    let loaded = format!("{SRUN} PMI_RANK=0 LD_LIBRARY_PATH=@/usr/lib::@/b/lib:@/a/lib");
    site.takes(&loaded, None, "@/b/lib/libmpi.so.40");

    site.library("intel/lib/release", MPICH);
    let intel = "@/intel/lib/release/libmpi.so.12";
    site.takes(&format!("{SRUN} I_MPI_ROOT=@/intel"), None, intel);
    site.library("cray/lib", ("libmpi.so", "MPIR_Dup_fn"));
    site.library("cray/lib-abi-mpich", MPICH);
    let cray = "@/cray/lib-abi-mpich/libmpi.so.12";
    site.takes(&format!("{SRUN} CRAY_MPICH_DIR=@/cray"), None, cray);
}

#[test]
fn a_launcher_and_a_module_that_disagree_are_refused() {
    let site = Site::new();
    site.library("mpich/lib", MPICH);
    site.library("mvapich/lib", ("libmpi.so.0", "MPIR_Dup_fn"));
    let starter = Some("mpich/bin/hydra_pmi_proxy");
    let phrases = ["installed with @/mpich/bin", "@/mvapich/lib/libmpi.so.0"];
    let loaded = format!("{HYDRA} LD_LIBRARY_PATH=@/mvapich/lib");
    site.refuses(&loaded, starter, &phrases);
    let named = format!("{loaded} OSU_MPI_LIBRARY=@/mvapich");
    site.takes(&named, starter, "@/mvapich/lib/libmpi.so.0");

    symlink(site.path("mpich"), site.path("alias")).unwrap();
    let same = format!("{HYDRA} LD_LIBRARY_PATH=@/alias/lib");
    site.takes(&same, starter, "@/mpich/lib/libmpi.so.12");
}

#[test]
fn a_module_of_another_abi_is_named_and_not_passed_over() {
    for (library, abi) in [
        (("libmpi.so", "sgi"), "an unknown ABI"),
        (("libmpi.so.12", OPEN_MPI_4.1), "Open MPI other than"),
        (("libmpi_abi.so.1", MPICH.1), "the standard ABI"),
    ] {
        let site = Site::debian();
        site.library("other/lib", library);
        let loaded = format!("{SRUN} PMI_RANK=0 LD_LIBRARY_PATH=@/other/lib");
        site.refuses(&loaded, None, &[abi, "from source"]);
    }
    let site = Site::new();
    site.library("venv/lib", ("libmpi_abi.so.1", MPICH.1));
    site.library("venv/lib", MPICH);
    site.takes("", None, "@/venv/lib/libmpi.so.12");
}

#[test]
fn the_linkers_own_list_of_folders_counts() {
    let site = Site::new();
    site.library("opt/hpcx/lib", OPEN_MPI_4);
    let list = site.path("etc/ld.so.conf.d/hpcx.conf");
    fs::write(list, "# HPC-X\n/opt/hpcx/lib\n").unwrap();
    site.takes(ORTE, None, "@/opt/hpcx/lib/libmpi.so.40");
}

#[test]
fn an_override_that_is_no_library_is_refused() {
    let site = Site::debian();
    let mut bytes = fs::read(site.path("usr/lib/libmpi.so.40")).unwrap();
    fs::write(site.path("cut"), &bytes[..1000]).unwrap();
    // The machine's number, here that of POWER.
    bytes[18] = 21;
    fs::write(site.path("foreign"), bytes).unwrap();
    site.refuses("OSU_MPI_LIBRARY=@/gone", None, &["cannot be read"]);
    for name in ["@/cut", "@/foreign", "@/source.c", "@", "/dev/zero"] {
        let named = format!("OSU_MPI_LIBRARY={name}");
        site.refuses(&named, None, &["holds no MPI library"]);
    }
}

#[test]
fn the_program_becomes_the_build_with_the_library_loaded() {
    let site = Site::new();
    site.library("my mpi/lib", OPEN_MPI_4);
    site.library("tools", ("profiler.so", "profiler"));
    let chooser = site.path("download/bin/osu");
    // A file that this process had open for writing could be busy when it is run.
    let install = |from: PathBuf, to: &PathBuf| {
        assert!(
            Command::new("install")
                .args([&from, to])
                .status()
                .unwrap()
                .success()
        );
    };
    install(env!("CARGO_BIN_EXE_osu-chooser").into(), &chooser);
    let run = |script: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).arg(&chooser);
        shell.env("OSU_MPI_LIBRARY", site.path("my mpi"));
        shell.env("LD_PRELOAD", site.path("tools/profiler.so"));
        let output = shell.output().unwrap();
        (
            output.status.code(),
            String::from_utf8(output.stderr).unwrap(),
        )
    };
    let (status, said) = run(r#""$0""#);
    assert!(status == Some(1) && said.contains("keep the download's folders"));

    let build = site.path("download/libexec/osu-rs/openmpi/osu");
    let script = r#"#!/bin/sh
        [ -e /proc/$$/fd/1 ] || echo closed >&2
        echo "$1 ${LD_PRELOAD#*/tools/} $OSU_CHOOSER_REASON" >&2
        grep -q 'my mpi/lib/libmpi.so.40' /proc/$$/maps && exit 7"#;
    fs::write(site.path("script"), script).unwrap();
    install(site.path("script"), &build);
    let expected = "closed\na b profiler.so:libmpi.so.40 OSU_MPI_LIBRARY names it\n";
    assert_eq!(run(r#""$0" 'a b' >&-"#), (Some(7), expected.into()));
}
