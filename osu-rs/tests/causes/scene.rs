//! The surroundings of two ranks: their CPUs, cgroups, namespaces and disturbances.

use std::ops::Deref;
use std::sync::{Mutex, MutexGuard, PoisonError};

use osu_model::record::Warning;

use crate::cgroup::Cgroup;
use crate::support::{Finished, Job, Record, osu, spy};

pub struct Scene {
    /// What each rank's shell does first.
    setup: [Vec<String>; 2],
    /// The commands that each rank runs under, outermost first.
    wrappers: [Vec<String>; 2],
    cpus: [String; 2],
    /// The arguments of a `mount` that only this job sees.
    mount: Option<String>,
    shield: Option<Cgroup>,
    /// A scene's cgroups and neighbours would be causes in another's job.
    _one_at_a_time: MutexGuard<'static, ()>,
}

impl Scene {
    /// Each rank on its CPU, or on its list of CPUs.
    pub fn on(cpus: [String; 2]) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        Self {
            _one_at_a_time: TURN.lock().unwrap_or_else(PoisonError::into_inner),
            setup: Default::default(),
            wrappers: Default::default(),
            cpus,
            mount: None,
            shield: None,
        }
    }

    /// Shields the ranks from the machine's other work, which would be a cause of its own. This
    /// needs root.
    pub fn shielded(cpus: [String; 2]) -> Self {
        Self {
            shield: Some(Cgroup::new("cpu").favoured()),
            ..Self::on(cpus)
        }
    }

    pub fn cgroup(&self) -> &Cgroup {
        self.shield.as_ref().expect("only a shielded scene has one")
    }

    pub fn setup(&mut self, ranks: &[usize], command: &str) -> &mut Self {
        (ranks.iter()).for_each(|&rank| self.setup[rank].push(command.to_owned()));
        self
    }

    pub fn under(&mut self, ranks: &[usize], wrapper: &str) -> &mut Self {
        (ranks.iter()).for_each(|&rank| self.wrappers[rank].push(wrapper.to_owned()));
        self
    }

    /// Runs `command` in new namespaces, and the rank after it.
    pub fn unshared(&mut self, ranks: &[usize], flags: &str, command: &str) -> &mut Self {
        let script = format!("{command} && exec \\\"\\$@\\\"");
        self.under(ranks, &format!("unshare {flags} sh -c \"{script}\" sh"))
    }

    /// Gives the whole job a mount of its own.
    pub fn with_mount(&mut self, arguments: &str) -> &mut Self {
        self.mount = Some(arguments.to_owned());
        self
    }

    /// See `disturb.c`.
    pub fn disturb(&mut self, ranks: &[usize], action: &str, amount: u32, every: u32) -> &mut Self {
        let settings = format!("DISTURB={action} DISTURB_AMOUNT={amount} DISTURB_EVERY={every}");
        let library = spy::DISTURBER.display();
        self.under(ranks, &format!("env LD_PRELOAD='{library}' {settings}"))
    }

    /// `osu ARGUMENTS` in this scene.
    pub fn job(&self, arguments: &str) -> Job {
        let script = |rank: usize| {
            let mut lines = vec!["set -e".to_owned()];
            lines.extend(self.shield.as_ref().map(Cgroup::enter));
            lines.extend(self.setup[rank].clone());
            let (cpus, wrappers) = (&self.cpus[rank], self.wrappers[rank].join(" "));
            lines.push(format!("exec taskset -c {cpus} {wrappers} \"$@\""));
            lines.join("\n")
        };
        let job = osu(arguments)
            .untuned()
            .env("OMPI_MCA_btl_tcp_if_include", "lo");
        let job = job
            .ranks(1)
            .through(&script(0))
            .and_rank(arguments)
            .through(&script(1));
        match &self.mount {
            Some(mount) => job.inside(&format!(
                r#"exec unshare --mount sh -c 'mount {mount} && exec "$@"' sh "$@""#
            )),
            None => job,
        }
    }

    /// Runs `osu ARGUMENTS`, which must succeed.
    pub fn run(&self, arguments: &str) -> Diagnosed {
        let job = self.job(&format!("{arguments} --output record")).ok();
        let text = job.read("record");
        Diagnosed {
            record: Record::parse(&text),
            text,
            job,
        }
    }
}

/// A job's record, with what the job printed.
pub struct Diagnosed {
    record: Record,
    pub text: String,
    job: Finished,
}

impl Deref for Diagnosed {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.record
    }
}

impl Diagnosed {
    /// Asserts that the job gave exactly one warning of this cause, in the record and on standard
    /// error, and that it holds these phrases.
    #[track_caller]
    pub fn assert_warns(&self, cause: &str, phrases: &[&str]) {
        let found = Vec::from_iter(self.warnings.iter().filter(|w| w.cause == cause));
        let [Warning { message, .. }] = found[..] else {
            panic!("not one {cause} warning in:\n{}", self.text);
        };
        self.job.warns(&[message]);
        for phrase in phrases {
            assert!(message.contains(phrase), "no {phrase:?} in: {message}");
        }
    }

    #[track_caller]
    pub fn assert_silent_on(&self, causes: &[&str]) {
        let found = self.warnings.iter().find(|w| causes.contains(&&*w.cause));
        assert_eq!(found, None, "{}", self.text);
    }

    pub fn total(&self, metric: &str) -> f64 {
        self.column(metric).iter().sum()
    }
}
