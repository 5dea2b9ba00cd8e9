# Shared by the checks of Slurm, Flux and Apptainer. Source it after lib.sh.
# shellcheck shell=bash

: "${root:?}" "${target:?}"
# shellcheck source=scripts/testbed/expect.sh
source "$root/scripts/testbed/expect.sh"

allow_root_launch
export OMPI_MCA_mpi_yield_when_idle=1
# Without it, Apptainer as root asks for capabilities that some hosts withhold.
export APPTAINER_NO_PRIVS=1
export PATH=$PATH:$target/conda-apptainer/bin
images=$target/launcher-images

# prepare_images VARIANT...: leaves $images/VARIANT.sif, and the image's programs in $images/VARIANT.
prepare_images() {
    have apptainer || conda_with apptainer apptainer >/dev/null
    "$root/scripts/build-images" "$@"
    local variant inputs container
    for variant; do
        inputs=$(podman image inspect --format '{{.Id}}' "localhost/osu-rs:$variant" | cat - "$root/containers/osu-rs.def" | cksum)
        [ "$(cat "$images/$variant/inputs" 2>/dev/null)" != "$inputs" ] || continue
        say "Making $variant.sif"
        rm -rf "${images:?}/$variant"
        mkdir -p "$images/$variant"
        podman save --quiet --format oci-archive --output "$images/osu-rs.tar" "localhost/osu-rs:$variant"
        # Uncompressed, to save time.
        (cd "$images" && APPTAINER_DISABLE_CACHE=1 apptainer --quiet build --force \
            --mksquashfs-args '-noD -noF' "$variant.sif" "$root/containers/osu-rs.def")
        rm "$images/osu-rs.tar"
        container=$(podman create --pull=never "localhost/osu-rs:$variant")
        podman cp "$container:/usr/bin/osu" "$images/$variant/"
        podman cp "$container:/usr/bin/strace-profile" "$images/$variant/"
        podman rm "$container" >/dev/null
        echo "$inputs" >"$images/$variant/inputs"
    done
}

# ran_example FOLDER: $output and FOLDER are those of a script in scripts/launchers.
ran_example() {
    [ "$(grep -Ec "$valid_row" <<<"$output")" = 2 ] || fail "not two valid tables"
    [[ -s $1/latency.jsonl && -s $1/allreduce.jsonl ]] || fail "no records in $1"
    exits 0 "$images/openmpi/strace-profile" report --format csv "$1/profile"
    profiled_two_ranks
}

# runs LAUNCHER...: the command, which ends in the path of `osu`, starts one job on two nodes.
runs() {
    exits 0 timeout 120 "$@" latency "${quick[@]}" --expect-nodes 2
    prints "$valid_row"
}

# is_refused REMEDY LAUNCHER...: the same, for a launcher that cannot start this MPI.
is_refused() {
    exits badly timeout 120 "${@:2}" allreduce "${quick[@]}"
    prints "$1"
    never_prints "$valid_row"
}
