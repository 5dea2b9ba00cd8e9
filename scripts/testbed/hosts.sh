# Test hosts: network namespaces on one switch, with no route to anywhere else. Source it.
# shellcheck shell=bash

# make_hosts PREFIX NAME...: makes the namespaces PREFIX-switch and, for each name, PREFIX-NAME.
# Prints the lines of an /etc/hosts for them.
make_hosts() {
    local switch=$1-switch name number=0
    ip netns add "$switch"
    ip -n "$switch" link add ports type bridge
    ip -n "$switch" link set ports up
    echo '127.0.0.1 localhost'
    for name in "${@:2}"; do
        number=$((number + 1))
        ip netns add "$1-$name"
        ip -n "$switch" link add "port$number" type veth peer name eth0 netns "$1-$name"
        ip -n "$switch" link set "port$number" master ports up
        ip -n "$1-$name" address add "192.0.2.$number/24" dev eth0
        ip -n "$1-$name" link set eth0 up
        ip -n "$1-$name" link set lo up
        echo "192.0.2.$number $name"
    done
}

# remove_hosts PREFIX NAME...
remove_hosts() {
    local name
    for name in switch "${@:2}"; do
        [ ! -e "/run/netns/$1-$name" ] || ip netns delete "$1-$name"
    done
}
