# The Spack package. `scripts/package source` fills in the version and the checksum.
import os

from spack.package import EnvironmentModifications, Executable, Prefix, Spec
from spack.package import depends_on, install, license, mkdirp, variant, version
from spack_repo.builtin.build_systems.generic import Package


class OsuRs(Package):  # type: ignore[misc]
    """A Rust port of the OSU MPI Micro-Benchmarks, which also names the causes of a slow run."""

    # The archive is not published, so Spack takes it from the current folder or from a mirror.
    url = f"file://{os.getcwd()}/osu-rs-@VERSION@-source.tar.gz"
    manual_download = True

    license("MIT OR Apache-2.0")

    version("@VERSION@", sha256="@SHA256@")

    variant("png", default=True, description="Let osu-lab save figures as PNG")

    depends_on("c", type="build")
    depends_on("rust@1.89:", type="build")
    depends_on("llvm+clang", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("hwloc@2.1:2")
    depends_on("mpi")

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        env.set("MPICC", self.spec["mpi"].mpicc)
        env.set("LIBCLANG_PATH", self.spec["llvm"].prefix.lib)
        env.set("CARGO_HOME", os.path.join(self.stage.path, "cargo-home"))

    def install(self, spec: Spec, prefix: Prefix) -> None:
        features = [] if spec.satisfies("+png") else ["--no-default-features"]
        Executable("cargo")("build", "--release", "--frozen", *features)
        mkdirp(prefix.bin)
        for name in "osu", "osu-lab", "strace-profile":
            install(os.path.join("target", "release", name), prefix.bin)
            Executable(prefix.bin.join(name))("man-pages", prefix.share.man.man1)
        osu = Executable(prefix.bin.osu)
        osu("install-links", prefix.bin)
        osu("install-links", "--libexec", prefix)
