# What builds the download: zig as a compiler and linker for an old glibc, a private hwloc, and a
# stand-in library for each MPI ABI. Source it after lib.sh.
# shellcheck shell=bash

: "${root:?}" "${target:?}"
work=$target/download
glibc=2.28 stand_in=libno-mpi.so
# The download is compiled against these packages' headers, on every architecture.
declare -A abi_package=([openmpi]=ompi-c [mpich]=mpich)
declare -A abi_library=([openmpi]=libmpi.so.40 [mpich]=libmpich.so.12)

# prepare_compiler ARCH: leaves the C compiler $work/ARCH/cc.
prepare_compiler() {
    tools=$(python_with zig ziglang==0.15.2 cargo-zigbuild==0.24.1 wheel==0.48.0)
    mkdir -p "$work/$1"
    printf '#!/usr/bin/env bash\nexec %q cc -target %s -fno-sanitize=all "$@"\n' \
        "$(echo "$tools"/lib/python*/site-packages/ziglang/zig)" "$1-linux-gnu.$glibc" >"$work/$1/cc"
    chmod +x "$work/$1/cc"
}

prepare_toolchain() {
    MPI_PKG_CONFIG='' MPICC=/usr/bin/mpicc.openmpi ensure_build_needs
    ensure_packages libmpich-dev binutils bzip2 make patchelf
    prepare_compiler "$1"
    build_hwloc "$1"
    local abi
    for abi in "${!abi_package[@]}"; do make_stand_in "$1" "$abi"; done
}

# Sets $hwloc_source to $HWLOC_SOURCE, or else to Debian's unpacked copy of hwloc's release.
fetch_hwloc() {
    hwloc_source=${HWLOC_SOURCE:-$work/hwloc}
    [ ! -f "$hwloc_source/configure" ] || return 0
    [ -z "${HWLOC_SOURCE:-}" ] || die "HWLOC_SOURCE must be the folder of an unpacked release of hwloc"
    local apt=$work/apt
    rm -rf "$apt"
    mkdir -p "$apt/lists/partial" "$hwloc_source"
    echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) bookworm main" >"$apt/sources.list"
    local options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o "APT::Sandbox::User=$(id -un)")
    (cd "$apt" && apt-get "${options[@]}" update && apt-get "${options[@]}" source --download-only hwloc) >&2 ||
        die "cannot fetch hwloc's source from Debian; unpack a release of hwloc 2 and set HWLOC_SOURCE"
    tar --directory "$hwloc_source" --strip-components 1 --extract --file "$apt"/hwloc_*.orig.tar.bz2
}

# A static library, whose symbols then stay inside the program. It needs only Linux's own files.
build_hwloc() {
    local folder=$work/$1/hwloc
    fetch_hwloc
    [ ! -f "$folder/lib/pkgconfig/hwloc.pc" ] || return 0
    say "Building hwloc for $1"
    mkdir -p "$folder/build"
    (
        cd "$folder/build" &&
            "$hwloc_source/configure" --host "$1-linux-gnu" --prefix "$folder" CC="$work/$1/cc" CFLAGS='-O2 -fPIC' \
                --enable-static --disable-{shared,plugins,io,libxml2,libudev,cairo,cpuid,dependency-tracking} &&
            make -C hwloc -j "$(nproc)" install && install -D -m 644 -t ../lib/pkgconfig hwloc.pc
    ) >"$folder/log" 2>&1 || die "cannot build hwloc: $(tail -n 20 "$folder/log")"
}

# make_stand_in ARCH ABI: a library with the names of Debian's and no code, and a pkg-config file for it.
make_stand_in() {
    local folder=$work/$1/$2
    [ ! -f "$folder/mpi.pc" ] || return 0
    mkdir -p "$folder"
    nm --dynamic --defined-only "/usr/lib/$(uname -m)-linux-gnu/${abi_library[$2]}" | awk '
        $3 !~ /^(P?MPIX?_|ompi_|OMPI_|MPIR_)/ { next }
        $2 ~ /[TW]/ { print "void " $3 "(void) { __builtin_trap(); }"; next }
        { print "long " $3 " = 0;" }' >"$folder/names.c"
    "$work/$1/cc" -Os -s -shared -fPIC "-Wl,-soname,$stand_in" "$folder/names.c" -o "$folder/$stand_in"
    printf '%s\n' "Name: $2" 'Description: A stand-in' 'Version: 0' "Libs: -L$folder -lno-mpi" \
        "Cflags: $(pkg-config --cflags-only-I "${abi_package[$2]}")" >"$folder/mpi.pc"
}

# Prints the folder of a cargo and rustc that have the standard library for this architecture.
rust_for() {
    local triple=$1-unknown-linux-gnu
    if [ -d "$(rustc --print target-libdir --target "$triple")" ] || rustup target add "$triple" >/dev/null 2>&1; then
        dirname "$(command -v cargo)"
    else
        echo "$(conda_with "rust-$1" rust=1.94.0 "rust-std-$triple=1.94.0")/bin"
    fi
}

# cross_cargo ARCH ABI FLAG...: builds into $work/TRIPLE/release.
cross_cargo() {
    local rust
    rust=$(rust_for "$1")
    # From the checkout, zig would name its headers by relative paths, which bindgen cannot follow.
    env --chdir "$work" -u MPICC -u RUSTFLAGS PATH="$tools/bin:$rust:$PATH" \
        CARGO_TARGET_DIR="$work" CARGO_PROFILE_RELEASE_STRIP=symbols \
        MPI_PKG_CONFIG="$work/$1/$2/mpi.pc" HWLOC_STATIC=1 PKG_CONFIG_ALLOW_CROSS=1 \
        PKG_CONFIG_PATH="$work/$1/hwloc/lib/pkgconfig" \
        cargo zigbuild --manifest-path "$root/Cargo.toml" --release --locked --target "$1-unknown-linux-gnu.$glibc" "${@:3}"
}
