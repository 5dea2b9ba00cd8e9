//! The launchers at hand, and whether they can start the library.

use std::path::Path;
use std::process::{Command, Stdio};

use osu_chooser::{Family, Launcher, on_path};
use osu_model::library::Mpi;

use super::Report;

/// A launcher in words, and how it starts the library or why it does not. `None` if that is unknown.
type Finding = (String, Option<Result<String, String>>);

pub fn examine(library: Option<&Mpi>, report: &mut Report) {
    let library = library.and_then(|library| Some((library, Family::of(library)?)));
    let findings = match Launcher::of_this_process() {
        Some(own) => vec![(
            format!("{} started this process", own.name),
            library.and_then(|library| by_family(&own, library)),
        )],
        None => at_hand(library),
    };
    if findings.is_empty() {
        report.note("Launcher", "none was found".into());
        let problem = "no mpirun, mpiexec, srun or flux is on PATH; load an MPI module";
        report.problems.push(problem.into());
    }
    let all_fail = (findings.iter()).all(|(_, verdict)| matches!(verdict, Some(Err(_))));
    for (launcher, verdict) in findings {
        report.note("Launcher", launcher);
        match verdict {
            Some(Ok(how)) => report.note("Launcher", how),
            Some(Err(why)) if all_fail => report.problems.push(why),
            Some(Err(why)) => report.warnings.push(why),
            None => report.note("Launcher", "It is not known what it starts here.".into()),
        }
    }
}

fn at_hand(library: Option<(&Mpi, Family)>) -> Vec<Finding> {
    let mpirun = on_path("mpirun")
        .or_else(|| on_path("mpiexec"))
        .map(|path| {
            let launcher = Launcher::of_mpirun(&path);
            let verdict = library.and_then(|library| by_family(&launcher, library));
            (format!("{}, {}", launcher.name, path.display()), verdict)
        });
    let srun = on_path("srun").map(|path| {
        let verdict = library.and_then(|library| by_plugins(&path, library));
        (format!("Slurm's srun, {}", path.display()), verdict)
    });
    let flux = on_path("flux").map(|path| {
        let how = |(library, family)| match family {
            Family::OpenMpi5 => format!("{library} needs flux-pmix, and flux run -o pmi=pmix."),
            _ => format!("flux run starts {library}."),
        };
        (
            format!("Flux, {}", path.display()),
            library.map(how).map(Ok),
        )
    });
    [mpirun, srun, flux].into_iter().flatten().collect()
}

fn by_family(
    launcher: &Launcher,
    (library, family): (&Mpi, Family),
) -> Option<Result<String, String>> {
    let name = launcher.name;
    let remedy = match (name.starts_with("srun"), family) {
        (true, _) => format!("use srun --mpi={}", plugin(family)),
        _ if launcher.starts.is_empty() => return None,
        _ => "use the mpirun that came with that library".into(),
    };
    Some(match launcher.starts.contains(&family) {
        true => Ok(format!("It starts {library}.")),
        false => Err(format!(
            "{name} does not start {library} as that is usually built; {remedy}"
        )),
    })
}

fn plugin(family: Family) -> &'static str {
    match family {
        Family::Mpich => "pmi2",
        _ => "pmix",
    }
}

fn by_plugins(srun: &Path, (library, family): (&Mpi, Family)) -> Option<Result<String, String>> {
    // Without its controller, srun can wait for a long time.
    let mut list = Command::new("timeout");
    let list = list.arg("10").arg(srun).arg("--mpi=list");
    let said = list.stdin(Stdio::null()).output().ok()?;
    // Before Slurm 22.05 the list goes to standard error.
    let text = String::from_utf8_lossy(&[said.stdout, said.stderr].concat()).into_owned();
    let plugin = plugin(family);
    let has_it = text.split_whitespace().any(|word| word == plugin);
    said.status.success().then(|| match has_it {
        true => Ok(format!("srun --mpi={plugin} starts {library}.")),
        false => Err(format!(
            "{library} usually needs srun --mpi={plugin}, which this Slurm does not offer; use its \
             mpirun inside the allocation"
        )),
    })
}
