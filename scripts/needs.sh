# What the build needs. Each need is proved by using it, and installed only if that fails.
# lib.sh sources this.
# shellcheck shell=bash

: "${root:?}" "${target:?}"
unmet=() mpirun=

# need PROBE WHAT DEBIAN_PACKAGES RPM_PACKAGES ADVICE
# Installs the packages if the probe fails and this user may. What still fails waits for
# stop_if_unmet, so that a user hears of everything at once. Empty lists mean that no package helps.
need() {
    local log packages
    read -ra packages <<<"$3"
    log=$(mktemp)
    if ! $1 >"$log" 2>&1 </dev/null &&
        ! { [ -n "$3" ] && can_install && ensure_packages "${packages[@]}" && $1 >"$log" 2>&1 </dev/null; }; then
        unmet+=("" "  $2" "$(grep -a '[[:alpha:]]' "$log" | sed 's/^/    > /;5q')" "    Try:                $5")
        [ -z "$3" ] || unmet+=("    On Debian, Ubuntu:  sudo apt-get install $3" "    On Fedora, RHEL:    sudo dnf install $4")
    fi
    rm "$log"
}

stop_if_unmet() {
    [ ${#unmet[@]} = 0 ] ||
        die "$(printf '%s\n' "the following is missing or does not work. Load or install it, and run this again." "${unmet[@]}")"
}

# A probe's way to fail with a reason.
lacks() {
    echo "$*"
    return 1
}

require_rust() {
    local oldest program found
    oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$root/Cargo.toml")
    local advice="Install it with rustup (or run 'rustup update'), or on a cluster run 'module load rust'."
    for program in "${RUSTC:-rustc}" cargo; do
        found=$(cd "$root" && "$program" --version 2>/dev/null | cut -d' ' -f2) ||
            die "Rust $oldest or later is needed, but '$program --version' does not run. $advice"
        printf '%s\n' "$oldest" "$found" | sort --version-sort --check=quiet ||
            die "Rust $oldest or later is needed, but $(command -v "$program") is version $found. $advice"
    done
}

# build_probe NAME COMPILER FLAG...: compiles probes/NAME.c into $probes.
build_probe() {
    have "$2" || lacks "It cannot be tried, because $2 is not a command." || return
    "$2" "$root/scripts/probes/$1.c" -o "$probes/$1" "${@:3}"
}

# Rust links with `cc`, whatever $CC says.
compiler_works() {
    have cc || lacks "cc is not a command." || return
    build_probe compiler cc && "$probes/compiler"
}

pkg_config_works() { "${PKG_CONFIG:-pkg-config}" --version; }

hwloc_works() {
    local flags
    have "${PKG_CONFIG:-pkg-config}" || lacks "It cannot be tried without pkg-config." || return
    flags=$("${PKG_CONFIG:-pkg-config}" --cflags --libs 'hwloc >= 2.1') || return
    # shellcheck disable=SC2086 # one word for each flag
    build_probe hwloc cc $flags && "$probes/hwloc"
}

# Links a program against the MPI that osu-rs/probe will choose, and keeps its $mpi_includes.
mpi_links() {
    local compiler=cc shown word flags=()
    mpi_includes=()
    if [ -n "${MPI_PKG_CONFIG:-}" ] || [[ -z ${MPICC:-} && -n ${CRAY_MPICH_DIR:-} ]]; then
        shown=$("${PKG_CONFIG:-pkg-config}" --cflags --libs "${MPI_PKG_CONFIG:-$CRAY_MPICH_DIR/lib/pkgconfig/mpich.pc}") || return
    else
        compiler=${MPICC:-mpicc}
        have "$compiler" || lacks "$compiler is not a command." || return
        # Cray's wrapper has no -show.
        shown=$("$compiler" -show) || shown=$("$compiler" --cray-print-opts=all 2>/dev/null) || return
    fi
    # xargs takes off the quotes that some wrappers print.
    while read -r word; do
        case $word in
        -I* | -l*) flags+=("$word") ;;
        -L*) flags+=("$word" "-Wl,-rpath,${word#-L}") ;;
        esac
    done < <(xargs -n 1 printf '%s\n' <<<"$shown" | sed '/^-Wl,/s/,/\n/g')
    [[ " ${flags[*]}" = *" -l"* ]] || lacks "These flags name no MPI library: $shown" || return
    build_probe mpi "$compiler" "${flags[@]}" || return
    mapfile -t mpi_includes < <(printf '%s\n' "${flags[@]}" | grep '^-I')
}

# Starts that program on two ranks, and keeps the launcher as $mpirun.
mpi_launches() {
    local launcher_words said
    mpirun=${MPIRUN:-$(launcher_of "${MPICC:-mpicc}")} ||
        lacks "There is no mpirun beside ${MPICC:-mpicc}." || return
    read -ra launcher_words <<<"$mpirun"
    said=$(timeout -k 5 120 "${launcher_words[@]}" -n 2 "$probes/mpi") ||
        lacks "'$mpirun -n 2' failed, or took more than two minutes." || return
    grep -q '^ranks: 2$' <<<"$said" ||
        lacks "'$mpirun -n 2' started two separate jobs, so it belongs to another MPI."
}

# The files that bindgen would consider, in its order of folders.
libclang_candidates() {
    local folders folder file
    if [ -f "${LIBCLANG_PATH:-}" ]; then
        echo "$LIBCLANG_PATH"
        return
    elif [ -n "${LIBCLANG_PATH:-}" ]; then
        folders=("$LIBCLANG_PATH")
    else
        IFS=: read -ra folders <<<"$("${LLVM_CONFIG_PATH:-llvm-config}" --libdir 2>/dev/null):${LD_LIBRARY_PATH:-}:${LIBRARY_PATH:-}"
        folders+=(/usr/local/llvm*/lib* /usr{/local,}/lib*{,/*,/*/*}/)
    fi
    for folder in "${folders[@]}"; do
        for file in "${folder%/}"/libclang{,-[0-9]*}.so{,.*}; do
            [ ! -f "$file" ] || echo "$file"
        done
    done
}

# Where only some of them work, LIBCLANG_PATH keeps bindgen from the others. It is not always set,
# since that would make a later plain `cargo build` compile again.
libclang_works() {
    local library header=stddef.h flags working='' broken=''
    build_probe libclang cc -ldl || return
    read -ra flags <<<"${BINDGEN_EXTRA_CLANG_ARGS:-}"
    # bindgen also asks a clang on PATH where the builtin headers are.
    ! have clang || flags+=(-isystem "$(clang -print-resource-dir)/include")
    [ ! -x "$probes/mpi" ] || header=mpi.h
    printf '#include <%s>\n' stddef.h "$header" >"$probes/header.h"
    while read -r library; do
        if "$probes/libclang" "$library" "$probes/header.h" "${mpi_includes[@]}" "${flags[@]}"; then
            working=${working:-$library}
        else
            broken=$library
        fi
    done < <(libclang_candidates)
    [ -n "$working" ] ||
        lacks "No libclang was found${LIBCLANG_PATH:+ at LIBCLANG_PATH=$LIBCLANG_PATH} that can read $header." || return
    [ -z "$broken" ] || export LIBCLANG_PATH=$working
}

ensure_build_needs() { ensure_needs false; }

# Also proves the MPI's launcher, and sets $mpirun to it.
ensure_launch_needs() { ensure_needs true; }

# ensure_needs WITH_LAUNCHER
ensure_needs() {
    local probes debian='' rpm='' llvm=libclang-dev
    require_rust
    # Not in /tmp, which the nodes that a launcher reaches do not share.
    mkdir -p "$target"
    probes=$(mktemp -d "$target/probes-XXXX")

    # A package cannot mend a choice that the user made, unless the choice is that package.
    case ${MPI_PKG_CONFIG:-${MPICC:-${CRAY_MPICH_DIR:-mpicc}}} in
    mpicc | mpicc.openmpi | /usr/bin/mpicc.openmpi) debian="libopenmpi-dev openmpi-bin" rpm=openmpi-devel ;;
    mpicc.mpich | /usr/bin/mpicc.mpich) debian="libmpich-dev mpich" rpm=mpich-devel ;;
    esac
    [ -z "${LIBCLANG_PATH:-}" ] || llvm=''

    need compiler_works "A C compiler" "gcc libc6-dev" gcc "module load gcc"
    need pkg_config_works "pkg-config" pkg-config pkgconf-pkg-config "module load pkgconf"
    need mpi_links "An MPI with its headers" "$debian" "$rpm" \
        "module load openmpi (or any other MPI), or set MPICC to its compiler wrapper"
    if $1 && [ -x "$probes/mpi" ]; then
        allow_root_launch
        # Open MPI otherwise refuses two ranks on a machine with one core.
        export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
        [ -z "${MPIRUN:-}" ] || debian=''
        need mpi_launches "That MPI's launcher" "$debian" "$rpm" "set MPIRUN to it, for example MPIRUN=srun"
    fi
    need hwloc_works "hwloc 2.1 or later" libhwloc-dev hwloc-devel \
        "module load hwloc, or add its folders to PKG_CONFIG_PATH and LD_LIBRARY_PATH"
    need libclang_works "libclang with its builtin headers, to read mpi.h" "$llvm" clang-devel \
        "module load llvm, or set LIBCLANG_PATH to the folder of libclang.so"
    rm -r "$probes"
    stop_if_unmet
}
