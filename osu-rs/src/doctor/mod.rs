//! `osu doctor`: what a job would find here, and what would go wrong. It starts no job.

mod launchers;
mod library;
mod machine;

use osu_model::launcher::Launch;
use osu_model::words::count;

use crate::failure::Failure;
use crate::output;

#[derive(Default)]
struct Report {
    /// Each with its heading.
    facts: Vec<(&'static str, String)>,
    /// What would keep every job from running.
    problems: Vec<String>,
    /// What would slow a job, or stop only some.
    warnings: Vec<String>,
}

impl Report {
    fn note(&mut self, heading: &'static str, fact: String) {
        self.facts.push((heading, fact));
    }

    fn text(&self) -> String {
        let mut text = String::new();
        let mut above = "";
        for (heading, fact) in &self.facts {
            let is_new = std::mem::replace(&mut above, heading) != *heading;
            text += &format!("{:<11}{fact}\n", if is_new { heading } else { "" });
        }
        text += "\n";
        for (kind, messages) in [("problem", &self.problems), ("warning", &self.warnings)] {
            text.extend(messages.iter().map(|words| format!("{kind}: {words}\n")));
        }
        if self.problems.is_empty() {
            text += "Nothing was found that would keep a job from starting. MPI itself was not \
                     started; `osu hello` under the launcher does that.\n";
        }
        text
    }
}

/// Under a launcher, one rank of each node reports.
pub fn run() -> Result<(), Failure> {
    let launch = Launch::detect();
    if Launch::local_rank_of(launch.as_ref()).is_some_and(|rank| launch.is_some() && rank > 0) {
        return Ok(());
    }
    let outlook = osu_host::Outlook::of_this_host(launch.is_some());
    let mut report = Report::default();
    machine::describe_host(&outlook, &mut report);
    let library = library::examine(&mut report);
    launchers::examine(library, &mut report);
    machine::examine(&outlook, &mut report);
    output::print(&report.text())?;
    match report.problems.len() {
        0 => Ok(()),
        problems => Err(Failure::Run(format!(
            "{} would keep a job from starting on {}",
            count(problems, "problem"),
            outlook.rank.host
        ))),
    }
}
