#!/usr/bin/env bash
# Builds the disk, kernel and initrd of a guest that is like users' machines: Debian 13, with systemd and cgroup v2.
#
#   build.sh DIR      (as root; needs mmdebstrap and mke2fs)
set -euo pipefail
out=$1 here=$(dirname "$(realpath "$0")")
[ "$(id -u)" = 0 ] || { echo "Building the guest needs root: run it with sudo" >&2; exit 2; }
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
root=$work/root

# The host's APT settings say how to reach Debian from here. The modules are listed before the kernel is installed,
# because that makes the initrd.
mmdebstrap --quiet --variant=apt --architectures=amd64 --aptopt="$(apt-config dump | grep -i '^Acquire::.*proxy' || echo '#')" \
  --include=linux-image-cloud-amd64,initramfs-tools,zstd,systemd-sysv,udev,dbus,libpam-systemd,login,passwd,apparmor \
  --setup-hook="mkdir -p $root/usr/share/initramfs-tools/modules.d" \
  --setup-hook="printf '%s\n' virtio_pci virtio_blk ext4 >$root/usr/share/initramfs-tools/modules.d/guest" \
  trixie "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
rm -f "$root"/etc/apt/apt.conf.d/99mmdebstrap
cp -r "$here/rootfs/." "$root"
chroot "$root" useradd --create-home tester
chroot "$root" systemctl --quiet enable first-run.service
chroot "$root" systemctl --quiet mask serial-getty@ttyS0.service

mkdir -p "$out"
cp "$root"/boot/vmlinuz-* "$out/kernel"
cp "$root"/boot/initrd.img-* "$out/initrd"
mke2fs -q -t ext4 -d "$root" "$work/root.img" 2G
mv "$work/root.img" "$out/root.img"
