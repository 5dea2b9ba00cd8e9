//! Compiles the few lines of C and ties the binaries to the MPI that they are built against.

fn main() {
    let sources = ["constants", "session", "settings"].map(|name| format!("src/sys/{name}.c"));
    for source in &sources {
        println!("cargo:rerun-if-changed={source}");
    }
    let mpi = build_probe_mpi::probe().unwrap_or_else(|errors| panic!("no MPI found: {errors:?}"));

    let mut constants = cc::Build::new();
    if let Some(wrapper) = &mpi.mpicc {
        constants.compiler(wrapper);
        // The tests compile their interposer with it.
        println!("cargo:rustc-env=OSU_BUILD_MPICC={wrapper}");
    }
    constants
        .includes(&mpi.include_paths)
        .files(sources)
        .compile("osu_constants");

    // Cray MPICH looks for its GPU transport library among those that are loaded, and nothing
    // calls it, so the linker would drop it.
    for name in mpi.libs.iter().filter(|name| name.starts_with("mpi_gtl_")) {
        println!("cargo:rustc-link-arg=-Wl,--no-as-needed,-l{name},--as-needed");
    }
    for folder in &mpi.lib_paths {
        // Searched first, or the linker could take a system library of the same name.
        println!("cargo:rustc-link-search=native={}", folder.display());
        // A run path, which LD_LIBRARY_PATH can still override.
        println!(
            "cargo:rustc-link-arg=-Wl,--enable-new-dtags,-rpath,{}",
            folder.display()
        );
    }
}
