# Boots an image in QEMU, as its own initramfs. Source it after lib.sh.
# shellcheck shell=bash

[ "$(id -u)" = 0 ] || die "needs root, to unpack the image with its owners"
ensure_packages cpio qemu-system-x86

# unpack_image IMAGE FOLDER
unpack_image() {
    local container status=0
    container=$(podman create --pull=never "$1" true)
    mkdir "$2"
    podman export "$container" | tar -x -C "$2" || status=$?
    podman rm "$container" >/dev/null
    [ "$status" = 0 ] || die "cannot unpack $1"
}

# initramfs_of FOLDER: prints it.
initramfs_of() { (cd "$1" && find . | cpio --quiet --create --format newc); }

# A machine with no network and its console on standard input and output, which ends if its kernel
# panics. It is emulated, since few CI machines have KVM.
# shellcheck disable=SC2034 # for the scripts that source this
readonly qemu=(qemu-system-x86_64 -m 2G -nic none -display none -monitor none -serial stdio -no-reboot) \
    kernel_options='console=ttyS0 quiet panic=-1'
