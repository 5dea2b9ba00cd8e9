//! From a benchmark's name and arguments to what this rank is asked to do.

use std::collections::BTreeMap;
use std::ffi::OsString;

use clap::builder::Resettable;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, CommandFactory, FromArgMatches};
use osu_model::catalog;

use super::arguments::{Arguments, group_of};
use super::resolve;
use crate::benchmarks::Spec;
use crate::job::{Action, Request, Subject};
use crate::options::Flags;
use crate::sheet::title;

pub fn parse(subject: Subject, arguments: &[OsString]) -> Result<Request, String> {
    let (spec, mut command) = (subject.spec(), command(subject));
    let mut given = BTreeMap::from([("the benchmark".to_owned(), spec.entry.name.to_owned())]);
    let words = attach_percentiles(&name_validation_log(arguments));
    let action = match command.try_get_matches_from_mut(words) {
        Ok(mut matches) => {
            let (flags, idle) = flags_given(&command, &mut matches, &spec)?;
            given.extend(flags);
            let typed = Arguments::from_arg_matches(&matches).map_err(|error| one_line(&error))?;
            match typed.version {
                true => Action::Print(title(spec.entry, false) + "\n"),
                false => Action::Run(subject, Box::new(resolve::options(typed, &spec, idle)?)),
            }
        }
        Err(help) if help.kind() == ErrorKind::DisplayHelp => {
            given.insert("--help".into(), String::new());
            Action::Print(help.render().to_string())
        }
        Err(error) => return Err(one_line(&error)),
    };
    Ok(Request { action, given })
}

/// The command line of one benchmark, with the flags that it does not take hidden.
fn command(subject: Subject) -> Command {
    let spec = subject.spec();
    // Only OMB's benchmarks are installed under names of their own.
    let joint = if spec.entry.is_ombs() { '-' } else { ' ' };
    let command = Arguments::command()
        .no_binary_name(true)
        .bin_name(format!("osu{joint}{}", spec.entry.name.replace('_', "-")))
        .about(
            spec.about
                .map_or_else(|| format!("OSU {}", spec.entry.title), str::to_owned),
        )
        .long_about(None)
        .after_help(subject.defaults());
    command.mut_args(|argument| {
        let is_taken = spec.takes(group_of(argument.get_id().as_str()));
        match spec.help.iter().find(|help| argument.get_short() == Some(help.flag)) {
            Some(help) => help.value_name.into_iter().fold(argument.help(help.text), Arg::value_name),
            None if !argument.is_positional() => argument.hide(!is_taken),
            None if spec.takes(Flags::SUITE) => argument.value_name("NAME").help(
                "Benchmarks, or the families pt2pt, blocking, non-blocking, persistent, neighborhood and one-sided [default: all]",
            ),
            None if spec.takes(Flags::TUNING) => argument.value_name("COLLECTIVE").help(
                "Any of allreduce, bcast, reduce, allgather, alltoall, reduce_scatter and barrier [default: all]",
            ),
            None => argument.hide(!spec.takes(Flags::DEVICE)),
        }
    })
}

/// The same without the hidden flags, which a shell would still offer.
pub(super) fn accepted(subject: Subject) -> Command {
    let full = command(subject);
    Command::new("osu")
        .about(full.get_about().cloned().unwrap_or_default())
        .after_help(full.get_after_help().cloned().unwrap_or_default())
        .args(
            full.get_arguments()
                .filter(|argument| !argument.is_hide_set())
                // The other flag may be a hidden one.
                .map(|argument| argument.clone().conflicts_with(Resettable::Reset)),
        )
}

/// Each flag with its value, and the flags that have no effect.
type FlagsGiven = (Vec<(String, String)>, Vec<String>);

/// Refuses a flag that the benchmark does not take, and removes the idle ones from `matches`.
fn flags_given(
    command: &Command,
    matches: &mut ArgMatches,
    spec: &Spec,
) -> Result<FlagsGiven, String> {
    let (mut given, mut idle) = (Vec::new(), Vec::new());
    for argument in command.get_arguments() {
        let id = argument.get_id().as_str();
        if !matches.try_contains_id(id).unwrap_or(false)
            || matches.value_source(id) != Some(ValueSource::CommandLine)
        {
            continue;
        }
        let flag = match (argument.get_short(), argument.get_long()) {
            (Some(short), Some(long)) => format!("-{short}/--{long}"),
            (None, Some(long)) => format!("--{long}"),
            _ if spec.flags.intersects(Flags::SUITE | Flags::TUNING) => {
                "the choice of benchmarks".into()
            }
            _ => "the buffer placement".into(),
        };
        let values = matches
            .get_raw(id)
            .into_iter()
            .flatten()
            .filter(|_| argument.get_action().takes_values());
        given.push((
            flag.clone(),
            values
                .map(|value| value.to_string_lossy())
                .collect::<Vec<_>>()
                .join(","),
        ));
        let group = group_of(id);
        if group == Flags::LINKS && spec.takes(Flags::SUITE) && !matches.get_flag("link_map") {
            return Err(format!("{flag} needs --link-map"));
        }
        if group == Flags::CONGESTION && spec.takes(Flags::SUITE) && !names_congestion(matches) {
            return Err(format!("{flag} needs congestion among the suite's names"));
        }
        if spec.takes(group) {
            continue;
        }
        if !spec.idle_flags.contains(group) {
            let is_bound = group == Flags::COLD_CACHE && spec.takes(Flags::BUFFERS);
            let why = if is_bound {
                ", whose requests, windows or threads keep their addresses; try --fresh-buffers iteration"
            } else {
                ""
            };
            return Err(format!("{flag} does not apply to {}{why}", spec.entry.name));
        }
        idle.push(flag);
        // A switch must keep a value, so the caller turns that off.
        if argument.get_action().takes_values() {
            matches
                .try_clear_id(id)
                .map_err(|error| error.to_string())?;
        }
    }
    Ok((given, idle))
}

fn names_congestion(matches: &ArgMatches) -> bool {
    let words = matches.get_many::<String>("placement").unwrap_or_default();
    let mut names = words.flat_map(|word| word.split(','));
    names.any(|name| catalog::find(name) == Some(catalog::CONGESTION))
}

/// Rewrites OMB's `-clog:DIR` and `--validation=log:DIR`, and `-c log:DIR`, as `--validation-log=DIR`.
fn name_validation_log(arguments: &[OsString]) -> Vec<OsString> {
    let rewrite = |value: &str| match value.strip_prefix("log")? {
        "" => Some("--validation-log=validation_output".into()),
        folder => Some(format!("--validation-log={}", folder.strip_prefix(':')?).into()),
    };
    let mut previous = "";
    let words = arguments.iter().map(|word| {
        let text = word.to_str().unwrap_or_default();
        let apart = ["-c", "--validation"]
            .contains(&std::mem::replace(&mut previous, text))
            .then_some(text);
        let value = apart
            .or(text.strip_prefix("-c"))
            .or(text.strip_prefix("--validation="));
        value.and_then(rewrite).unwrap_or_else(|| word.clone())
    });
    words.collect()
}

/// Rewrites OMB's `-z50,99`, and the `-z 50,99` that people mean by it, as `-z=50,99`.
///
/// Letting `-z` take any following word would swallow the placement in `-z D D`.
fn attach_percentiles(arguments: &[OsString]) -> Vec<OsString> {
    let is_numeric =
        |text: &str| text.starts_with(|first: char| first.is_ascii_digit() || first == '.');
    let mut rewritten = Vec::new();
    let mut words = arguments.iter().peekable();
    while let Some(word) = words.next() {
        let text = word.to_str().unwrap_or_default();
        let switches = text
            .strip_prefix('-')
            .map(|letters| letters.trim_start_matches(['c', 'f', 'l']));
        let attached = match switches {
            Some(letters) if letters.starts_with('z') => Some(&letters[1..]),
            _ => (text.len() > 3 && "--tail-lat".starts_with(text)).then_some(""),
        };
        let value = match attached {
            Some("") => words
                .next_if(|next| next.to_str().is_some_and(is_numeric))
                .and_then(|next| next.to_str()),
            other => other.filter(|value| !value.starts_with('=')),
        };
        rewritten.push(match (attached, value) {
            (Some(attached), Some(value)) => {
                format!("{}={value}", &text[..text.len() - attached.len()]).into()
            }
            _ => word.clone(),
        });
    }
    rewritten
}

/// clap's message, without the usage text that follows it.
pub fn one_line(error: &clap::Error) -> String {
    let text = error.render().to_string();
    let paragraph = text.split("\n\n").next().unwrap_or_default();
    let message = paragraph
        .lines()
        .map(str::trim)
        .collect::<Vec<_>>()
        .join(" ");
    format!("{} (see --help)", message.trim_start_matches("error: "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Options;

    fn options(name: &str, line: &str) -> Result<Options, String> {
        let arguments: Vec<_> = line.split_whitespace().map(OsString::from).collect();
        match parse(Subject::find(name).unwrap(), &arguments)?.action {
            Action::Run(_, options) => Ok(*options),
            Action::Print(text) => Err(text),
        }
    }

    #[test]
    fn percentiles_may_be_attached_or_apart() {
        let percentiles = |line| {
            let options = options("allreduce", line).unwrap();
            options
                .sampling
                .percentiles
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(" ")
        };
        for line in [
            "-z5,99.9",
            "-z 5,99.9 -i 3",
            "--tail-lat=5,99.9",
            "--tail 5,99.9",
            "-fz5,99.9",
            "-z -z=5,99.9",
        ] {
            assert_eq!(percentiles(line), "5 99.9", "{line}");
        }
        for line in ["-z", "-z -i 3", "-z H H", "-cfz"] {
            assert_eq!(percentiles(line), "50 90 99", "{line}");
        }
    }

    #[test]
    fn a_flag_of_another_benchmark_is_refused_and_left_out_of_the_help() {
        assert_eq!(
            options("latency", "-W 8").unwrap_err(),
            "-W/--window-size does not apply to latency"
        );
        assert!(
            !options("latency", "-h")
                .unwrap_err()
                .contains("--window-size")
        );
        assert!(options("bw", "-h").unwrap_err().contains("--window-size"));
    }

    #[test]
    fn every_abbreviation_of_a_release_still_means_the_same_flag() {
        const RELEASED: &str = "accelerator array-size assume-cuda-aware buffer-num cold-cache \
            compute-time cycle-time ddt duration expect-nodes format fresh-buffers full fusion graph \
            help huge-pages in-place iterations link-map max-time mem-limit message-size model nhbr \
            nodes num-pairs num-test-calls output pair-time papi partitions passes precision \
            print-rate quiet recv-init root-rank rounds samples send-init session skip slow-factor \
            sync-option tail-lat timeout type validation validation-log validation-warmup \
            vary-window version warmup win-options window-size";
        let mut command = Arguments::command();
        command.build();
        let means = |typed: &str| {
            let names = |flag: &Arg| {
                let aliases = flag.get_all_aliases().unwrap_or_default();
                Vec::from_iter(
                    flag.get_long()
                        .into_iter()
                        .chain(aliases)
                        .map(str::to_owned),
                )
            };
            let flags = Vec::from_iter(command.get_arguments().map(names));
            let with = |fits: &dyn Fn(&String) -> bool| {
                let fitting = flags.iter().filter(|names| names.iter().any(fits));
                Vec::from_iter(fitting.map(|names| names[0].clone()))
            };
            Some(with(&|name| name == typed))
                .filter(|exact| !exact.is_empty())
                .unwrap_or_else(|| with(&|name| name.starts_with(typed)))
        };
        for name in RELEASED.split(' ') {
            for typed in (1..=name.len()).map(|len| &name[..len]) {
                let rivals = RELEASED.split(' ').filter(|other| other.starts_with(typed));
                if typed == name || rivals.count() == 1 {
                    assert_eq!(means(typed), [name], "--{typed}");
                }
            }
        }
    }

    #[test]
    fn long_names_can_be_abbreviated_and_the_last_value_counts() {
        assert_eq!(
            options("bw", "-i 5 --iter 7").unwrap().pace.iterations,
            Some(7)
        );
    }
}
