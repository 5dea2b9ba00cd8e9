# A test cluster in which faults can be planted. Source it after lib.sh; it needs root.
# shellcheck shell=bash
#
# The nodes h1, h2, ... each have eth0 on a fast network and mgmt0 on a slow one. The fast one has
# leaf switches, whose uplinks to one spine can carry all their ports. Each node sees a boot id of
# its own, and its interfaces' true rates in sysfs. The rates are so low that the wires, and not two
# shared cores, limit large messages.

# shellcheck source=scripts/testbed/hosts.sh
source "${root:?}/scripts/testbed/hosts.sh"

readonly fast_mbit=200 slow_mbit=20
fabric=osu-fabric-$$ fabric_files='' fabric_hosts=() fabric_leaves=0 fabric_pids=() fabric_flags=()

# make_fabric FOLDER [LEAVES HOSTS_OF_EACH]: by default, h1 to h3 are on one leaf and h4 to h6 on another.
make_fabric() {
    local host leaf each=${3:-3}
    fabric_files=$1 fabric_leaves=${2:-2}
    mapfile -t fabric_hosts < <(seq -f 'h%g' $((fabric_leaves * each)))
    ensure_packages iproute2 nftables iperf3
    allow_root_launch
    make_hosts "$fabric" "${fabric_hosts[@]}" | show_file "$1" all /etc/hosts
    make_bridge "$fabric" management
    make_remote_shell "$fabric" "$1"
    for leaf in $(seq "$fabric_leaves"); do
        make_bridge "$fabric" "leaf$leaf"
        ip -n "$fabric-switch" link add "up$leaf" up master "leaf$leaf" type veth peer name "down$leaf"
        ip -n "$fabric-switch" link set "down$leaf" master ports up
    done
    for host in "${fabric_hosts[@]}"; do
        ip -n "$fabric-switch" link set "port${host#h}" master "leaf$(((${host#h} - 1) / each + 1))"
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

# shape HOST INTERFACE MBIT, where the host may be `switch`. A burst must hold one of the kernel's 64 KiB packets.
shape() { tc -n "$fabric-$1" qdisc replace dev "$2" root handle 1: tbf rate "$3mbit" burst 72k limit 4m; }

# set_uplink MBIT [LEAF]: of that leaf, or of all.
set_uplink() {
    local leaf
    for leaf in ${2:-$(seq "$fabric_leaves")}; do
        shape switch "up$leaf" "$1"
        shape switch "down$leaf" "$1"
    done
}

# set_rate HOST INTERFACE PORT MBIT
set_rate() {
    shape "$1" "$2" "$4"
    shape switch "$3" "$4"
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
    set_uplink $((fast_mbit * (${#fabric_hosts[@]} / fabric_leaves + 1)))
    for host in "${fabric_hosts[@]}"; do
        tc -n "$fabric-switch" qdisc replace dev "port${host#h}" root handle 9: pfifo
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

# plant FAULT HOST OTHER_HOST, or one of:
#   plant port HOST PER_CENT               the port is slower than the rate that it states
#   plant link HOST OTHER_HOST PER_CENT    only the way from the one to the other is slow
#   plant uplink MBIT [LEAF]
plant() {
    local host
    case $1 in
    mgmt) fabric_flags=(--mca btl 'self,vader,tcp' --mca btl_tcp_if_include mgmt0) ;;
    stripe) fabric_flags=(--mca btl 'self,vader,tcp') ;;
    noshm) fabric_flags=(--mca btl 'self,tcp' --mca btl_tcp_if_include eth0) ;;
    mtu) ip -n "$fabric-$2" link set eth0 mtu 576 ;;
    speed) set_rate "$2" eth0 "port${2#h}" $((fast_mbit / 2)) ;;
    port)
        shape "$2" eth0 $((fast_mbit * $3 / 100))
        shape switch "port${2#h}" $((fast_mbit * $3 / 100))
        ;;
    link)
        tc -n "$fabric-switch" -batch - <<END
qdisc add dev port${3#h} parent 1:1 handle 2: htb
class add dev port${3#h} parent 2: classid 2:1 htb rate $((fast_mbit * $4 / 100))mbit burst 72k cburst 72k quantum 1514
filter add dev port${3#h} parent 2: u32 match ip src 192.0.2.${2#h}/32 flowid 2:1
END
        ;;
    uplink) set_uplink "${@:2}" ;;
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

# shuffle_hosts SEED: puts all hosts into $hosts, in an order that the seed decides.
shuffle_hosts() {
    local index other swapped
    hosts=("${fabric_hosts[@]}") RANDOM=$1
    for ((index = ${#hosts[@]} - 1; index > 0; index--)); do
        other=$((RANDOM % (index + 1))) swapped=${hosts[index]}
        hosts[index]=${hosts[other]} hosts[other]=$swapped
    done
}

# on_fabric HOSTS [MPIRUN FLAG]... PROGRAM ARGUMENT...
on_fabric() { mpirun_on "$fabric_files" "$1" --mca oob_tcp_if_include mgmt0 "${fabric_flags[@]}" "${@:2}"; }

# fabric_launcher HOSTS: the same as a study's launcher.
fabric_launcher() {
    {
        declare -p fabric_files fabric_flags
        declare -f mpirun_on on_fabric
        echo 'on_fabric "$@"'
    } >"$fabric_files/launch"
    echo "bash $fabric_files/launch $1 {program}"
}
