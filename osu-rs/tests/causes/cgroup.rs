//! Cgroups below the test's own, removed when dropped.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

pub struct Cgroup {
    folder: PathBuf,
    controller: &'static str,
    v2: bool,
}

impl Cgroup {
    pub fn new(controller: &'static str) -> Self {
        Self::try_new(controller).unwrap_or_else(|error| {
            panic!("cannot make a {controller} cgroup below this process's own: {error}")
        })
    }

    pub fn try_new(controller: &'static str) -> std::io::Result<Self> {
        let memberships = fs::read_to_string("/proc/self/cgroup")?;
        let own = |wanted: &str| {
            memberships.lines().find_map(|line| {
                let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
                controllers.split(',').any(|c| c == wanted).then_some(path)
            })
        };
        let (parent, v2) = match own(controller) {
            Some(path) => (format!("/sys/fs/cgroup/{controller}{path}"), false),
            None => (format!("/sys/fs/cgroup{}", own("").unwrap_or("/")), true),
        };
        Self::below(Path::new(&parent), controller, v2)
    }

    fn below(parent: &Path, controller: &'static str, v2: bool) -> std::io::Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        if v2 {
            fs::write(
                parent.join("cgroup.subtree_control"),
                format!("+{controller}"),
            )?;
        }
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let folder = parent.join(format!("osu-test-{}-{number}", std::process::id()));
        fs::create_dir(&folder)?;
        Ok(Self {
            folder,
            controller,
            v2,
        })
    }

    pub fn child(&self) -> Self {
        Self::below(&self.folder, self.controller, self.v2).unwrap()
    }

    pub fn name(&self) -> &str {
        self.folder.file_name().unwrap().to_str().unwrap()
    }

    /// The shell command that moves the shell into this group.
    pub fn enter(&self) -> String {
        format!("echo $$ > '{}/cgroup.procs'", self.folder.display())
    }

    /// Gives the group nearly all the CPU time it asks for, whatever else the machine is doing.
    pub fn favoured(self) -> Self {
        self.set(("cpu.shares", "262144"), ("cpu.weight", "10000"))
    }

    pub fn with_cpus(self, cpus: f64) -> Self {
        let quota = (cpus * 1e5).to_string();
        self.set(("cpu.cfs_quota_us", &quota), ("cpu.max", &quota))
    }

    pub fn with_memory(self, bytes: &str) -> Self {
        self.set(("memory.limit_in_bytes", bytes), ("memory.max", bytes))
    }

    pub fn confined_to(self, cpu: &str) -> Self {
        // Version 1 admits no process before the group has memory nodes.
        let nodes = fs::read_to_string("/sys/devices/system/node/has_memory");
        fs::write(self.folder.join("cpuset.mems"), nodes.unwrap_or("0".into())).unwrap();
        self.set(("cpuset.cpus", cpu), ("cpuset.cpus", cpu))
    }

    fn set(self, v1: (&str, &str), v2: (&str, &str)) -> Self {
        let (file, value) = if self.v2 { v2 } else { v1 };
        fs::write(self.folder.join(file), value).unwrap();
        self
    }

    /// The kernel's own total.
    pub fn throttled_us(&self) -> f64 {
        let stat = fs::read_to_string(self.folder.join("cpu.stat")).unwrap();
        let field = |key| {
            stat.lines()
                .find_map(|line| line.strip_prefix(key)?.parse().ok())
        };
        let v1 = field("throttled_time ").map(|ns: f64| ns / 1e3);
        v1.or(field("throttled_usec ")).unwrap()
    }

    /// Whether the kernel counts throttling by ancestors in each group (Linux 6.6).
    pub fn counts_locally(&self) -> bool {
        self.folder.join("cpu.stat.local").exists()
    }

    /// The shell command that shows only this group, where a container would see it. It needs a
    /// mount namespace.
    pub fn hide_ancestors(&self) -> String {
        let top = match self.v2 {
            true => "/sys/fs/cgroup".to_owned(),
            false => format!("/sys/fs/cgroup/{}", self.controller),
        };
        format!("mount --bind '{}' {top}", self.folder.display())
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        // A process leaves its group a moment after its parent has seen it exit.
        for _ in 0..500 {
            if fs::remove_dir(&self.folder).is_ok() {
                return;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        assert!(
            std::thread::panicking(),
            "{:?} is still in use",
            self.folder
        );
    }
}
