//! Finding this process's cgroups, in either version of the hierarchy.

use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use crate::files;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Version {
    V1,
    V2,
}

#[derive(Debug, Clone)]
pub struct Cgroup {
    pub version: Version,
    /// Its path in the hierarchy, as this process sees it.
    pub name: String,
    pub folder: PathBuf,
}

impl Cgroup {
    /// Equal for all processes of one kernel. Names are not: each container calls its group `/`.
    pub fn id(&self) -> String {
        match self.folder.metadata() {
            Ok(folder) => format!("{}:{}", folder.dev(), folder.ino()),
            Err(_) => self.name.clone(),
        }
    }

    pub fn text(&self, file: &str) -> Option<String> {
        files::text(self.folder.join(file))
    }

    /// `None` also for `max` and `-1`, which mean no limit.
    pub fn number(&self, file: &str) -> Option<u64> {
        files::number(self.folder.join(file))
    }
}

/// This process's cgroup for `controller`, then each ancestor that is visible under `root`.
pub fn lineage(root: &Path, controller: &str) -> Vec<Cgroup> {
    let memberships = files::text(root.join("proc/self/cgroup")).unwrap_or_default();
    let mounts = files::lasting_text(root.join("proc/self/mountinfo")).unwrap_or_default();
    let Some((version, own)) = membership(&memberships, controller) else {
        return Vec::new();
    };
    let visible = mounts.lines().filter_map(|line| {
        let (top, mount_point) = mount(line, version, controller)?;
        let below = Path::new(own).strip_prefix(&top).ok()?;
        // A group outside the process's cgroup namespace reads `/../name`.
        let outside = below.components().any(|part| part == Component::ParentDir);
        let base = root.join(mount_point.trim_start_matches('/'));
        (!outside && base.join(below).is_dir()).then(|| {
            let group = |path: &Path| Cgroup {
                version,
                name: PathBuf::from_iter(Path::new(&top).join(path).components())
                    .display()
                    .to_string(),
                folder: base.join(path),
            };
            below.ancestors().map(group).collect::<Vec<_>>()
        })
    });
    visible.max_by_key(Vec::len).unwrap_or_default()
}

/// A controller that no v1 hierarchy holds belongs to v2.
fn membership<'a>(memberships: &'a str, controller: &str) -> Option<(Version, &'a str)> {
    let path_of = |wanted: &str| {
        memberships.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            lists(controllers, wanted).then_some(path)
        })
    };
    let v1 = path_of(controller).map(|path| (Version::V1, path));
    v1.or_else(|| Some((Version::V2, path_of("")?)))
}

/// The cgroup at the top of a line of mountinfo, and where it is mounted.
fn mount(line: &str, version: Version, controller: &str) -> Option<(String, String)> {
    let (place, filesystem) = line.split_once(" - ")?;
    let mut filesystem = filesystem.split(' ');
    let (kind, options) = (filesystem.next()?, filesystem.nth(1)?);
    let wanted = match version {
        Version::V1 => kind == "cgroup" && lists(options, controller),
        Version::V2 => kind == "cgroup2",
    };
    let unescape = |path: &str| path.replace("\\040", " ").replace("\\134", "\\");
    let mut paths = place.split(' ').skip(3).map(unescape);
    wanted.then_some((paths.next()?, paths.next()?))
}

fn lists(list: &str, item: &str) -> bool {
    list.split(',').any(|entry| entry == item)
}

#[cfg(test)]
pub const V2_MOUNT: (&str, &str) = (
    "proc/self/mountinfo",
    "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate",
);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::fake_root;

    fn names(files: &[(&str, &str)]) -> Vec<String> {
        let groups = lineage(fake_root(files).path(), "cpu");
        groups.into_iter().map(|group| group.name).collect()
    }

    #[test]
    fn v2_ancestors_are_listed_up_to_the_mount() {
        let own = ("proc/self/cgroup", "0::/pod/a:b");
        let folder = ("sys/fs/cgroup/pod/a:b/cpu.max", "");
        assert_eq!(names(&[V2_MOUNT, own, folder]), ["/pod/a:b", "/pod", "/"]);
    }

    #[test]
    fn a_v1_container_sees_its_own_group_at_the_mount_point() {
        let mounts = "1 0 0:1 /docker/a\\040b /cg/set ro - cgroup cgroup rw,cpuset\n\
                      2 0 0:2 /docker/a\\040b /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct";
        let groups = "3:cpuset:/other\n2:cpu,cpuacct:/docker/a b\n0::/";
        let files = [
            ("proc/self/mountinfo", mounts),
            ("proc/self/cgroup", groups),
            ("cg/cpu/cpu.stat", ""),
        ];
        assert_eq!(names(&files), ["/docker/a b"]);
    }

    #[test]
    fn a_group_outside_the_namespace_is_not_mistaken_for_another() {
        let own = ("proc/self/cgroup", "0::/../cgroup");
        assert!(names(&[V2_MOUNT, own, ("sys/fs/cgroup/cpu.max", "")]).is_empty());
        assert!(names(&[]).is_empty());
    }
}
