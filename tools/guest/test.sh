#!/usr/bin/env bash
# Boots the guest from build.sh with no network, and passes if an ordinary user's first run passes in it.
#
#   test.sh GUEST_DIR SPARKGAP      (on amd64; needs qemu-system-x86_64 and mke2fs)
set -euo pipefail
guest=$1 sparkgap=$2
command -v qemu-system-x86_64 >/dev/null || { echo "QEMU is not on PATH: install qemu-system-x86" >&2; exit 2; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A second, read-only disk holds sparkgap and a cache, as one would copy them to a machine with no network.
mkdir "$work/disk"
cp "$sparkgap" "$work/disk/sparkgap"
SPARKGAP_CACHE=$work/disk/cache "$sparkgap" fetch
chmod -R a+rX "$work/disk"
mke2fs -q -t ext4 -d "$work/disk" "$work/sparkgap.img" 2G

# The CPU is emulated, so that the host needs no KVM. With the newer instructions of "-cpu max" the emulation is so
# slow that the cluster does not start in time.
timeout --foreground 20m qemu-system-x86_64 -accel tcg,thread=multi,tb-size=1024 -cpu Nehalem -smp 2 -m 4096 \
  -nic none -display none -serial stdio -no-reboot \
  -kernel "$guest/kernel" -initrd "$guest/initrd" -append 'root=/dev/vda rw console=ttyS0 quiet panic=-1' \
  -drive "file=$guest/root.img,format=raw,if=virtio,snapshot=on" \
  -drive "file=$work/sparkgap.img,format=raw,if=virtio,readonly=on" </dev/null | tee "$work/console"

grep -q '^The first run ended: success' "$work/console" || { echo "The first run did not pass in the guest" >&2; exit 1; }
