//! The signs that a container runtime or Kubernetes leaves.

use std::path::Path;

use crate::files;

const SERVICE_ACCOUNT_NAMESPACE: &str = "var/run/secrets/kubernetes.io/serviceaccount/namespace";

/// A variable that a runtime sets, and the runtime.
const VARIABLES: [(&str, &str); 5] = [
    ("APPTAINER_CONTAINER", "apptainer"),
    ("SINGULARITY_CONTAINER", "singularity"),
    ("SHIFTER_RUNTIME", "shifter"),
    ("CH_RUNNING", "charliecloud"),
    ("ENROOT_PID", "enroot"),
];

/// Text in a cgroup's path or in the root mount's options, and the runtime.
const PATH_PARTS: [(&str, &str); 8] = [
    ("crio-", "cri-o"),
    ("libpod-", "podman"),
    ("/docker/", "docker"),
    ("docker-", "docker"),
    ("cri-containerd", "containerd"),
    ("io.containerd.", "containerd"),
    ("/containers/storage/", "podman"),
    ("/lxc.payload", "lxc"),
];

/// A file that a runtime adds, and the runtime.
const FILES: [(&str, &str); 3] = [
    (".dockerenv", "docker"),
    ("run/.containerenv", "podman"),
    (".singularity.d", "apptainer"),
];

#[derive(Debug, PartialEq, Eq)]
pub struct Container {
    pub runtime: Option<String>,
    /// `namespace/name`, or the name alone.
    pub pod: Option<String>,
}

/// A rank that sshd starts has none of its container's variables, so files count as well.
pub fn detect(root: &Path, host: &str, variable: impl Fn(&str) -> Option<String>) -> Container {
    let read = |file| files::text(root.join(file));
    let cgroups = read("proc/self/cgroup").unwrap_or_default();
    let mounts = files::lasting_text(root.join("proc/self/mountinfo")).unwrap_or_default();
    // A node sees the mounts of all its containers; only those at these places are our own.
    let mounted_at = |place| {
        let mut lines = mounts.lines();
        let own = lines.rfind(|line| line.split(' ').nth(4) == Some(place));
        own.unwrap_or_default()
    };

    let namespace = read(SERVICE_ACCOUNT_NAMESPACE);
    let in_pod = namespace.is_some()
        || variable("KUBERNETES_SERVICE_HOST").is_some()
        || cgroups.contains("kubepods")
        || mounted_at("/etc/hosts").contains("/pods/");
    let pod = in_pod.then(|| match namespace {
        Some(namespace) => format!("{namespace}/{host}"),
        None => host.to_owned(),
    });

    let by_variable = VARIABLES.iter().find(|(name, _)| variable(name).is_some());
    let by_path = |text: &str| PATH_PARTS.iter().find(|(part, _)| text.contains(part));
    let runtime = by_variable
        .or_else(|| FILES.iter().find(|(file, _)| root.join(file).exists()))
        .or_else(|| by_path(&cgroups))
        .or_else(|| by_path(mounted_at("/")))
        .map(|&(_, runtime)| match runtime {
            // CRI-O shares Podman's storage and marker file.
            "podman" if in_pod && !cgroups.contains("libpod-") => "cri-o".to_owned(),
            _ => runtime.to_owned(),
        })
        .or_else(|| read("run/systemd/container"))
        .or_else(|| variable("container"))
        .or_else(|| in_pod.then(|| "kubernetes".to_owned()));
    Container { runtime, pod }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::fake_root;

    const OVERLAY: &str = "rw - overlay overlay rw,lowerdir=/var/lib/containerd/io.containerd.snap";

    fn found(files: &[(&str, &str)], variable: &str) -> [Option<String>; 2] {
        let variable = |name: &str| (name == variable).then(String::new);
        let container = detect(fake_root(files).path(), "w-0", variable);
        [container.runtime, container.pod]
    }

    #[test]
    fn a_pod_is_recognised_without_its_variables() {
        let mounts = format!(
            "1 0 0:1 / / {OVERLAY}\n2 1 8:1 /var/lib/kubelet/pods/12/etc-hosts /etc/hosts rw"
        );
        let mounts = ("proc/self/mountinfo", mounts.as_str());
        let runtime = Some("containerd".to_owned());
        assert_eq!(found(&[mounts], ""), [runtime.clone(), Some("w-0".into())]);
        assert_eq!(
            found(&[mounts, (SERVICE_ACCOUNT_NAMESPACE, "hpc")], ""),
            [runtime, Some("hpc/w-0".into())]
        );
    }

    #[test]
    fn a_node_that_hosts_containers_is_not_one() {
        let mounts = format!("1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:1 / /run/pods/1 {OVERLAY}");
        assert_eq!(found(&[("proc/self/mountinfo", &mounts)], ""), [None, None]);
    }

    #[test]
    fn the_innermost_runtime_is_named() {
        let docker = [(".dockerenv", "")];
        assert_eq!(found(&docker, ""), [Some("docker".into()), None]);
        let inner = found(&docker, "APPTAINER_CONTAINER");
        assert_eq!(inner, [Some("apptainer".into()), None]);
    }
}
