# Shared by the scripts in this folder. Source it; it sets $root to the checkout.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
[ -z "${CARGO_TARGET_DIR:-}" ] || export CARGO_TARGET_DIR=$target
# The programs that the checks run.
programs=${OSU_PROGRAMS:-$target/release}
export root target programs

say() { printf '\n== %s\n' "$*" >&2; }

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

# skip NEED: tells scripts/test that this check left a part out, as the Rust tests do.
skip() { printf '%s\t%s\n' "$1" "${0##*/}" >>"${OSU_TEST_SKIPS:-/dev/null}"; }

# Whether this user can install Debian packages without being asked for a password.
can_install() {
    have apt-get && { [ "$(id -u)" = 0 ] || sudo -n true 2>/dev/null; }
}

# Installs those of the named Debian packages that are missing.
ensure_packages() {
    local package missing=() as_root=()
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    can_install || die "these Debian packages are needed; install them with: sudo apt-get install ${missing[*]}"
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    say "Installing ${missing[*]}"
    [ -n "${lists_are_fresh:-}" ] || "${as_root[@]}" apt-get -o DPkg::Lock::Timeout=300 update -qq
    lists_are_fresh=1
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
        die "apt-get could not install ${missing[*]}"
}

# This machine's own mirror of Debian.
debian_mirror() {
    # shellcheck disable=SC2016 # apt expands the format
    apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Identifier: Packages' 'Component: main' \
        "Release: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" | sed -n 1p | grep . ||
        die "apt has no source for this release of Debian; run apt-get update"
}

# What apt needs in a new root in order to download as it does on this machine.
host_apt_settings() {
    ! have apt-config ||
        apt-config dump --no-empty Acquire::Check-Valid-Until Acquire::Check-Date Acquire::http Acquire::https
}

# Open MPI refuses to start as root, as in a container or CI, unless it is told twice.
allow_root_launch() {
    if [ "$(id -u)" = 0 ]; then
        export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    fi
}

# The launcher that belongs to a compiler wrapper: mpicc.mpich gives mpirun.mpich beside it.
launcher_of() {
    local wrapper name
    wrapper=$(command -v "$1") || return 1
    name=${wrapper##*/}
    command -v "${wrapper%/*}/${name/mpicc/mpirun}"
}

# Makes a Python environment under target/ with these packages, and prints its folder.
python_with() {
    local folder=$target/python-$1
    shift
    if [ "$(cat "$folder/packages" 2>/dev/null)" != "$*" ]; then
        python3 -c 'import ensurepip' 2>/dev/null || ensure_packages python3 python3-venv
        python3 -m venv --clear "$folder" || die "cannot make a Python environment in $folder"
        "$folder/bin/pip" install --quiet --disable-pip-version-check "$@" >&2 ||
            die "cannot install $* from PyPI"
        echo "$*" >"$folder/packages"
    fi
    echo "$folder"
}

# Makes a conda-forge environment under target/ with these packages, and prints its folder.
conda_with() {
    local folder=$target/conda-$1
    shift
    if [ "$(cat "$folder/packages" 2>/dev/null)" != "$*" ]; then
        have micromamba || die "micromamba is needed to install $* from conda-forge"
        rm -rf "$folder"
        micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "$@" >&2 ||
            die "cannot install $* from conda-forge"
        echo "$*" >"$folder/packages"
    fi
    echo "$folder"
}

# shellcheck source=scripts/needs.sh
. "$root/scripts/needs.sh"
