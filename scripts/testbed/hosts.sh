# Test hosts: network namespaces on switches of their own, with no route to anywhere else. Source it.
# shellcheck shell=bash

# make_hosts PREFIX NAME...: makes the namespaces PREFIX-switch and, for each name, PREFIX-NAME.
# Prints the lines of an /etc/hosts for them.
make_hosts() {
    local switch=$1-switch name number=0
    ip netns add "$switch"
    make_bridge "$1" ports
    echo '127.0.0.1 localhost'
    for name in "${@:2}"; do
        number=$((number + 1))
        ip netns add "$1-$name"
        ip -n "$1-$name" link set lo up
        plug "$1" "$name" eth0 "192.0.2.$number" ports "port$number"
        echo "192.0.2.$number $name"
    done
}

# make_bridge PREFIX BRIDGE: one more network in the switch's namespace.
make_bridge() { ip -n "$1-switch" link add "$2" up type bridge; }

# plug PREFIX HOST INTERFACE ADDRESS BRIDGE PORT: a cable from a new interface to a new port.
plug() {
    ip -n "$1-switch" link add "$6" type veth peer name "$3" netns "$1-$2"
    ip -n "$1-switch" link set "$6" master "$5" up
    ip -n "$1-$2" address add "$4/24" dev "$3"
    ip -n "$1-$2" link set "$3" up
}

# make_remote_shell PREFIX FOLDER: writes FOLDER/on, which does what ssh would: `on HOST COMMAND...`.
# A host sees each file below FOLDER/all and FOLDER/HOST in place of the real one of that path.
make_remote_shell() {
    cat >"$2/on" <<END
#!/bin/sh
host=\$1
shift
mounts=\$(find "$2/all" "$2/\$host" -type f -printf 'mount --bind "%p" "/%P";' 2>/dev/null)
exec ip netns exec "$1-\$host" unshare --uts --mount sh -c "hostname \$host; \$mounts \$*"
END
    chmod +x "$2/on"
}

# show_file FOLDER HOST PATH: that host, or `all`, reads standard input's text at PATH.
show_file() {
    mkdir -p "$1/$2${3%/*}"
    cat >"$1/$2$3"
}

# mpirun_on FOLDER HOSTS ARGUMENT...: Open MPI's mpirun on the first of HOSTS. The hosts share this
# machine's few cores, so their ranks yield when they wait.
mpirun_on() {
    timeout -k 5 "${LAUNCH_SECONDS:-120}" "$1/on" "${2%%[,:]*}" mpirun.openmpi --host "$2" --bind-to none \
        --mca plm_rsh_agent "$1/on" --mca plm_rsh_no_tree_spawn 1 --mca rtc ^hwloc --mca mpi_yield_when_idle 1 \
        --mca pml ob1 "$(printf '%q ' "${@:3}")"
}

# remove_hosts PREFIX NAME...
remove_hosts() {
    local name
    for name in switch "${@:2}"; do
        [ ! -e "/run/netns/$1-$name" ] || ip netns delete "$1-$name"
    done
}
