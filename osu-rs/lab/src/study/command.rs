//! From an environment and a benchmark to a command line.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use osu_model::peer::{self, Tool};
use walkdir::WalkDir;

use super::file::Environment;
use super::peers::Job;

/// What fills a launcher's placeholders.
pub struct Values<'a> {
    pub benchmark: &'a str,
    pub ranks: u32,
    pub options: &'a [String],
    /// What each rank runs, with its wrappers and options.
    pub program: &'a [String],
    pub out: &'a str,
    pub repetition: &'a str,
}

impl Values<'_> {
    fn words(&self, name: &str) -> Result<Vec<String>> {
        Ok(match name {
            "benchmark" => vec![self.benchmark.to_owned()],
            "ranks" => vec![self.ranks.to_string()],
            "out" => vec![self.out.to_owned()],
            "repetition" => vec![self.repetition.to_owned()],
            "options" => self.options.to_vec(),
            "program" => self.program.to_vec(),
            _ => bail!(
                "there is no placeholder {{{name}}}; there are {{ranks}}, {{benchmark}}, {{options}}, {{program}}, {{out}} and {{repetition}}"
            ),
        })
    }

    /// A list that stands alone becomes several words. Within a word, as after `sh -c`, it is
    /// quoted for a shell.
    pub fn fill(&self, template: &[String]) -> Result<Vec<String>> {
        let mut filled = Vec::new();
        for word in template {
            if let Some(("", name, "")) = placeholder(word) {
                filled.extend(self.words(name)?);
                continue;
            }
            let (mut text, mut rest) = (String::new(), word.as_str());
            while let Some((before, name, after)) = placeholder(rest) {
                let words = self.words(name)?;
                text += before;
                text += &if matches!(name, "options" | "program") {
                    shell_words::join(words)
                } else {
                    words.concat()
                };
                rest = after;
            }
            filled.push(text + rest);
        }
        Ok(filled)
    }
}

/// Splits a word at its first `{name}`. A shell's `${name}` is not one.
fn placeholder(word: &str) -> Option<(&str, &str, &str)> {
    word.match_indices('{').find_map(|(at, _)| {
        let (before, (name, after)) = (&word[..at], word[at + 1..].split_once('}')?);
        let is_name = !name.is_empty()
            && name
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        (is_name && !before.ends_with('$')).then_some((before, name, after))
    })
}

fn mentions(template: &[String], name: &str) -> bool {
    template
        .iter()
        .any(|word| word.contains(&format!("{{{name}}}")))
}

/// The tool that runs `benchmark`. A launcher that names the program itself may run any.
pub fn tool(environment: &Environment, benchmark: &str) -> Tool {
    let launcher = &environment.launcher.0;
    let names_program = environment.kubernetes.is_none()
        && mentions(launcher, "benchmark")
        && !mentions(launcher, "program");
    match environment.program_keys().next() {
        Some((_, tool)) => tool,
        None if names_program => Tool::of(benchmark),
        None => Tool::Omb,
    }
}

/// The launcher, with the rank count and the program added where it leaves them out.
pub fn template(
    environment: &Environment,
    has_options: bool,
    several_rank_counts: bool,
) -> Result<Vec<String>> {
    let mut words = environment.launcher.0.clone();
    if !mentions(&words, "ranks") {
        let name = words[0]
            .rsplit('/')
            .next()
            .and_then(|name| name.split('.').next());
        let place = match (name, words.get(1).map(String::as_str)) {
            (Some("mpirun" | "mpiexec" | "srun"), _) => Some(1),
            (Some("flux"), Some("run")) => Some(2),
            _ => None,
        };
        if let Some(place) = place {
            let sets_ranks = |word: &String| {
                matches!(
                    word.split('=').next(),
                    Some("-n" | "-np" | "--np" | "--ntasks")
                ) || word
                    .strip_prefix("-n")
                    .is_some_and(|count| count.parse::<u32>().is_ok())
            };
            ensure!(
                !words.iter().any(sets_ranks),
                "its launcher has a rank count; leave it out and set `ranks`, or write {{ranks}}"
            );
            words.splice(place..place, ["-n".to_owned(), "{ranks}".to_owned()]);
        }
        ensure!(
            place.is_some() || !several_rank_counts,
            "its launcher needs {{ranks}}, as the study has several rank counts"
        );
    }
    if !mentions(&words, "program") {
        if !mentions(&words, "benchmark") {
            words.push("{program}".to_owned());
        } else {
            let wraps = (environment.strace && environment.kubernetes.is_none())
                || environment.apptainer.is_some()
                || environment.program_keys().next().is_some();
            ensure!(
                !wraps,
                "its launcher needs {{program}} for `apptainer`, `strace`, `omb` or `osu` to apply, and for `nccl_tests`, `rccl_tests` or `imb`"
            );
            ensure!(
                !has_options || mentions(&words, "options"),
                "its launcher needs {{options}}, or the study's arguments would be lost"
            );
        }
    }
    Ok(words)
}

/// What puts a rank into its container, if it has one.
pub fn container(environment: &Environment) -> Vec<String> {
    let Some(image) = &environment.apptainer else {
        return Vec::new();
    };
    let bind = ["--bind", "{out}"]
        .into_iter()
        .filter(|_| environment.strace);
    let words = ["apptainer", "exec"].into_iter().chain(bind);
    words.map(str::to_owned).chain(image.0.clone()).collect()
}

/// What gives a rank the environment's variables. Launchers differ in which they pass on: Open MPI
/// gives other nodes only its own, and ssh none.
pub fn variables(environment: &Environment) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for (name, value) in &environment.variables {
        words.push(match name.as_str() {
            // A container has its own programs.
            "PATH" if environment.apptainer.is_some() => continue,
            "PATH" => format!(
                "PATH={}",
                env::join_paths(search_path(environment))?.display()
            ),
            _ => format!("{name}={value}"),
        });
    }
    if !words.is_empty() {
        words.insert(0, "env".to_owned());
    }
    Ok(words)
}

/// What each rank runs there, up to the benchmark's options, and the host's programs that this needs.
pub fn program(environment: &Environment, job: &Job, folder: &Path) -> (Vec<String>, Vec<String>) {
    let mut words = Vec::new();
    let on_host = environment.apptainer.is_none();
    let mut needed = Vec::from_iter((!on_host).then(|| "apptainer".to_owned()));
    let mut start = |words: &mut Vec<String>, program: String| {
        needed.extend(on_host.then(|| program.clone()));
        words.push(program);
    };
    if environment.strace {
        start(&mut words, "strace-profile".to_owned());
        words.extend(["run", "--out", "{out}/profile"].map(str::to_owned));
        words.extend_from_slice(&environment.strace_arguments.0);
        words.push("--".to_owned());
    }
    let name = peer::own_name(&job.benchmark);
    let below = |place: &Path, name: String| {
        let mut files = WalkDir::new(folder.join(place))
            .follow_links(true)
            .max_depth(7)
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let found = on_host
            .then(|| files.find(|file| file.file_name() == name.as_str()))
            .flatten();
        let path = found.map_or_else(|| place.join(&name), |file| file.into_path());
        path.display().to_string()
    };
    let gpu_tests = (environment.nccl_tests.as_ref()).or(environment.rccl_tests.as_ref());
    let other = (environment.omb.as_ref())
        .map(|place| below(place, format!("osu_{name}")))
        .or_else(|| gpu_tests.map(|place| below(place, format!("{name}_perf"))))
        .or_else(|| environment.imb.clone());
    if let Some(program) = other {
        start(&mut words, program);
        words.extend(job.selectors());
    } else {
        let osu = environment.osu.clone().unwrap_or_else(|| "osu".to_owned());
        start(&mut words, osu);
        words.extend([name, "--format", "jsonl"].map(str::to_owned));
    }
    (words, needed)
}

/// The search path of a launch: the environment's or ours, then the folder of this program,
/// where a build leaves `osu` and `strace-profile`.
pub fn search_path(environment: &Environment) -> Vec<PathBuf> {
    let path = environment
        .variables
        .get("PATH")
        .map(Into::into)
        .or_else(|| env::var_os("PATH"));
    let own = env::current_exe()
        .ok()
        .and_then(|program| Some(program.parent()?.to_owned()));
    path.iter().flat_map(env::split_paths).chain(own).collect()
}

/// Whether a launch that starts in `folder` would find `program`.
pub fn exists(program: &str, environment: &Environment, folder: &Path) -> bool {
    let runs = |path: PathBuf| {
        path.metadata()
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    if program.contains('/') {
        return runs(folder.join(program));
    }
    search_path(environment)
        .iter()
        .any(|place| runs(folder.join(place).join(program)))
}
