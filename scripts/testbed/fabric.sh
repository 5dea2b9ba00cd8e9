# A test cluster in which faults can be planted. Source it after lib.sh; it needs root.
# shellcheck shell=bash
#
# Six nodes, h1 to h6, each have eth0 on a fast network and mgmt0 on a slow one. Each sees a boot id
# of its own, and its interfaces' true rates in sysfs. The rates are so low that the wires, and not
# two shared cores, limit large messages.

# shellcheck source=scripts/testbed/hosts.sh
source "${root:?}/scripts/testbed/hosts.sh"

readonly fabric_hosts=(h1 h2 h3 h4 h5 h6) fast_mbit=200 slow_mbit=20
fabric=osu-fabric-$$ fabric_files='' fabric_pids=() fabric_flags=()

# make_fabric FOLDER
make_fabric() {
    local host
    fabric_files=$1
    ensure_packages iproute2 nftables iperf3
    allow_root_launch
    make_hosts "$fabric" "${fabric_hosts[@]}" | show_file "$1" all /etc/hosts
    make_bridge "$fabric" management
    make_remote_shell "$fabric" "$1"
    for host in "${fabric_hosts[@]}"; do
        plug "$fabric" "$host" mgmt0 "198.51.100.${host#h}" management "mgmt${host#h}"
        set_rate "$host" mgmt0 "mgmt${host#h}" "$slow_mbit"
        show_file "$1" "$host" /proc/sys/kernel/random/boot_id </proc/sys/kernel/random/uuid
    done
    heal_fabric
}

remove_fabric() {
    stop_other_programs
    remove_hosts "$fabric" "${fabric_hosts[@]}"
}

# set_rate HOST INTERFACE PORT MBIT. A burst must hold one of the kernel's 64 KiB packets.
set_rate() {
    local shape=(root tbf rate "$4mbit" burst 72k limit 4m)
    tc -n "$fabric-$1" qdisc replace dev "$2" "${shape[@]}"
    tc -n "$fabric-switch" qdisc replace dev "$3" "${shape[@]}"
    show_file "$fabric_files" "$1" "/sys/class/net/$2/speed" <<<"$4"
}

in_host() { ip netns exec "$fabric-$1" "${@:2}"; }

stop_other_programs() {
    [ ${#fabric_pids[@]} = 0 ] || { kill "${fabric_pids[@]}" && wait "${fabric_pids[@]}"; } 2>/dev/null || true
    fabric_pids=()
}

heal_fabric() {
    local host
    stop_other_programs
    fabric_flags=(--mca btl 'self,vader,tcp' --mca btl_tcp_if_include eth0)
    for host in "${fabric_hosts[@]}"; do
        set_rate "$host" eth0 "port${host#h}" "$fast_mbit"
        ip -n "$fabric-$host" link set eth0 mtu 1500
        in_host "$host" nft flush ruleset
        ip -n "$fabric-$host" tcp_metrics flush all
    done
}

# lose HOST MATCH: HOST loses 1% of the incoming packets that match.
lose() {
    in_host "$1" nft "add table ip loss; add chain ip loss arrivals { type filter hook input priority 0; };
        add rule ip loss arrivals $2 numgen random mod 100 == 0 drop"
}

# plant FAULT HOST OTHER_HOST
plant() {
    local host
    case $1 in
    mgmt) fabric_flags=(--mca btl 'self,vader,tcp' --mca btl_tcp_if_include mgmt0) ;;
    stripe) fabric_flags=(--mca btl 'self,vader,tcp') ;;
    noshm) fabric_flags=(--mca btl 'self,tcp' --mca btl_tcp_if_include eth0) ;;
    mtu) ip -n "$fabric-$2" link set eth0 mtu 576 ;;
    speed) set_rate "$2" eth0 "port${2#h}" $((fast_mbit / 2)) ;;
    loss)
        for host in "${fabric_hosts[@]}"; do
            if [ "$host" = "$2" ]; then lose "$host" 'iifname eth0'; else lose "$host" "ip saddr 192.0.2.${2#h}"; fi
        done
        ;;
    hog)
        ip netns exec "$fabric-$3" iperf3 --server --bind "192.0.2.${3#h}" >/dev/null 2>&1 &
        fabric_pids+=($!)
        until in_host "$3" ss -Htln | grep -q ':5201 '; do sleep 0.05; done
        ip netns exec "$fabric-$2" iperf3 --client "192.0.2.${3#h}" --parallel 4 --time 600 >/dev/null 2>&1 &
        fabric_pids+=($!)
        ;;
    *) die "there is no fault '$1'" ;;
    esac
}

# on_fabric HOSTS [MPIRUN FLAG]... PROGRAM ARGUMENT...
on_fabric() { mpirun_on "$fabric_files" "$1" --mca oob_tcp_if_include mgmt0 "${fabric_flags[@]}" "${@:2}"; }
