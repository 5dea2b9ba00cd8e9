# Two emulated machines, n1 and n2, that run $image on Debian's kernel. Each has the soft-RoCE port
# rxe0 on its eth0, and their one cable leads only to each other. Both see $share as /share.
# Source it after lib.sh and expect.sh; everything is removed when the script exits.
# shellcheck shell=bash

: "${root:?}" "${image:?}"
# shellcheck source=scripts/testbed/qemu.sh
source "$root/scripts/testbed/qemu.sh"

scratch=$(mktemp -d)
share=$scratch/share
declare -A guest_pid guest_input
# In seconds. Emulation is slow, and slower still on a busy machine.
readonly boot_limit=600 command_limit=400 life_limit=5400

remove_guests() {
    local pid
    for pid in "${guest_pid[@]}"; do
        kill "$pid" 2>/dev/null || true
        wait "$pid" || true
    done
    rm -rf --one-file-system "$scratch"
}
trap 'exit 143' TERM
trap remove_guests EXIT

# rxe asks for crc32 only when a port is added, so no dependency brings it.
readonly guest_modules=(virtio_pci virtio_net 9pnet_virtio 9p crc32_generic rdma_rxe rdma_ucm
    crc32c_generic nf_tables nft_numgen)

# Adds to the image in $1 what a container gets from its host: a kernel, and tools to set it up.
add_kernel() {
    local version
    host_apt_settings >"$1/etc/apt/apt.conf.d/99host"
    cp --dereference --remove-destination /etc/hosts /etc/resolv.conf "$1/etc"
    # shellcheck disable=SC2016 # for the inner shell
    exits 0 timeout --signal KILL 900 unshare --mount --pid --fork --kill-child sh -ec '
        mount --rbind /dev "$0/dev"; mount -t proc proc "$0/proc"
        INITRD=No chroot "$0" /usr/local/sbin/install-packages linux-image-amd64 iproute2 kmod mount nftables' "$1"
    : >"$1/etc/resolv.conf"
    mv "$1"/boot/vmlinuz-* "$scratch/kernel"

    # The other modules would triple the initramfs.
    version=$(ls "$1/lib/modules")
    exits 0 chroot "$1" /sbin/modprobe --set-version "$version" --show-depends --all "${guest_modules[@]}"
    awk '$1 == "insmod" { print $2 }' <<<"${output?}" >"$scratch/modules"
    find "$1/lib/modules/$version/kernel" -type f | grep -vFf "$scratch/modules" | xargs rm
}

make_initramfs() {
    local tree=$scratch/tree
    unpack_image "$image" "$tree"
    add_kernel "$tree"
    mkdir "$tree/share" "$tree/etc/mpi" "$tree/home/mpiuser/.ssh"
    printf '%s\n' '127.0.0.1 localhost' '192.0.2.1 n1' '192.0.2.2 n2' >"$tree/etc/hosts"
    printf '%s slots=1\n' n1 n2 >"$tree/etc/mpi/hostfile"
    printf '%s\n' "${guest_modules[@]}" >"$tree/etc/modules"
    chroot "$tree" ssh-keygen -q -t ed25519 -N '' -f /home/mpiuser/.ssh/id_rsa
    # The default key exchange takes seconds under emulation.
    echo 'KexAlgorithms curve25519-sha256' >"$tree/home/mpiuser/.ssh/config"
    chmod 644 "$tree"/home/mpiuser/.ssh/*
    install "$root/scripts/testbed/roce-init" "$tree/init"
    initramfs_of "$tree" >"$scratch/initramfs"
    rm -rf --one-file-system "$tree"
}

# await GUEST SECONDS FILE WHAT: waits for the guest to make the file.
await() {
    local deadline=$((SECONDS + $2)) problem=''
    until [ -e "$3" ]; do
        [ "$SECONDS" -lt "$deadline" ] || problem="took more than $2 s"
        kill -0 "${guest_pid[$1]}" 2>/dev/null || problem=stopped
        if [ -n "$problem" ]; then
            tail -n 40 "$scratch/$1.console" >&2
            die "FAILED: the guest $1 $problem while $4; its console is above"
        fi
        sleep 0.2
    done
}

# power_on NUMBER LISTENS
power_on() {
    local guest=n$1 input
    mkfifo "$scratch/$guest.input"
    exec {input}<>"$scratch/$guest.input"
    guest_input[$guest]=$input
    timeout --kill-after 10 "$life_limit" "${qemu[@]}" -cpu max \
        -kernel "$scratch/kernel" -initrd "$scratch/initramfs" -append "$kernel_options mitigations=off number=$1" \
        -netdev "stream,id=cable,server=$2,addr.type=unix,addr.path=$scratch/cable" \
        -device "virtio-net-pci,netdev=cable,romfile=,mac=52:54:00:00:00:0$1" \
        -virtfs "local,path=$share,mount_tag=share,security_model=none" \
        <&"$input" >"$scratch/$guest.console" 2>&1 &
    guest_pid[$guest]=$!
}

start_guests() {
    local guest
    make_initramfs
    mkdir -m 777 "$share"
    power_on 1 on
    await n1 60 "$scratch/cable" "QEMU started"
    power_on 2 off
    for guest in n1 n2; do await "$guest" "$boot_limit" "$share/$guest.ready" "it booted"; done
}

# on GUEST COMMAND...: runs it there as root, prints its output and exits as it did.
on() {
    local job
    job=$(mktemp "$share/job.XXXXXX")
    printf '%q ' timeout --kill-after 10 "$command_limit" "${@:2}" >"$job"
    echo "/share/${job##*/}" >&"${guest_input[$1]}"
    await "$1" $((command_limit + 60)) "$job.status" "it ran ${*:2}"
    cat "$job.output"
    return "$(<"$job.status")"
}

# launch COMMAND...: runs it on n1 as the image would in a launcher's container.
launch() { on n1 setpriv --reuid mpiuser --regid mpiuser --clear-groups osu-entrypoint launcher "$@"; }
