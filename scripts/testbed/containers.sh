# Containers of $image on the test hosts launcher, w0 and w1, confined as Kubernetes' `restricted`
# policy would. Source it after lib.sh; everything is removed when the script exits.
# shellcheck shell=bash

: "${root:?}" "${image:?}"
# shellcheck source=scripts/testbed/hosts.sh
source "$root/scripts/testbed/hosts.sh"

[ "$(id -u)" = 0 ] || die "needs root, to make network namespaces"
# runc, because Debian 12's crun refuses hosts with both cgroup versions.
ensure_packages iproute2 openssh-client runc

prefix=osu-$$
scratch=$(mktemp -d)
chmod 755 "$scratch"

podman=(podman --runtime runc)

remove_containers() {
    local ids
    mapfile -t ids < <(podman ps --all --quiet --filter "label=testbed=$prefix")
    [ ${#ids[@]} = 0 ] || podman rm --force --time 0 "${ids[@]}" >/dev/null
}
trap 'exit 143' TERM
trap 'remove_containers; remove_hosts "$prefix" launcher w0 w1; rm -rf "$scratch"' EXIT

make_hosts "$prefix" launcher w0 w1 >"$scratch/all-hosts"
cp "$scratch/all-hosts" "$scratch/hosts"

# make_keys FOLDER OWNER MODE: a key as mpi-operator makes it, in a folder with a Secret's mode.
make_keys() {
    mkdir -m 1777 "$scratch/$1"
    ssh-keygen -q -t ecdsa -b 521 -m PEM -N '' -f "$scratch/$1/id_rsa"
    cp "$scratch/$1/id_rsa.pub" "$scratch/$1/authorized_keys"
    chown "$2" "$scratch/$1"/*
    chmod "$3" "$scratch/$1"/*
}

# What a test may change for the containers that it starts next.
keys=keys hosts=hosts tmp=rw
options=()
make_keys keys 0:0 0644

# on HOST PODMAN-OPTION... -- ARGUMENT...: runs the image there.
on() {
    local host=$1 extra=()
    shift
    while [ "$1" != -- ]; do
        extra+=("$1")
        shift
    done
    # podman's default limits are above what some hosts let root ask for.
    timeout --kill-after 10 90 "${podman[@]}" run --label "testbed=$prefix" --pull=never \
        --ulimit "nofile=1024:$(ulimit -Hn)" --ulimit nproc=4096:4096 \
        --cap-drop ALL --security-opt no-new-privileges --read-only --read-only-tmpfs=false \
        --tmpfs "/tmp:$tmp,mode=1777" --passwd=false --shm-size 64m \
        --network "ns:/run/netns/$prefix-$host" --hostname "$host" --dns none --no-hosts \
        --volume "$scratch/$hosts:/etc/hosts:ro" --volume "$scratch/$keys:/home/mpiuser/.ssh:ro" \
        --env OMPI_MCA_mpi_yield_when_idle=1 "${options[@]}" "${extra[@]}" "$image" "${@:2}"
}

# start NAME PODMAN-OPTION... -- ARGUMENT...: the same in the background, as container PREFIX-NAME.
start() { on "$1" --detach --name "$prefix-$1" "${@:2}" >/dev/null; }

logged() { podman logs "$prefix-$1" 2>&1 | grep -E -- "$2"; }

# Waits for a container to end, prints its log and exits as it did.
outcome() {
    local status
    status=$(timeout 120 podman wait "$prefix-$1") || return
    podman logs "$prefix-$1"
    return "$status"
}
