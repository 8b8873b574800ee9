#!/usr/bin/env bash
# Builds a kind node image with no registry: Debian's systemd and containerd, the given Kubernetes binaries, and etcd
# from its Go module. It has no kube-proxy, DNS or network between nodes, which the catalogue does not need.
#
#   build.sh KUBE_BIN_DIR IMAGE      (as root; needs mmdebstrap, Go, and Podman or Docker)
set -euo pipefail
bin=$(realpath "$1") image=$2 here=$(dirname "$(realpath "$0")")
engine=${KIND_EXPERIMENTAL_PROVIDER:-$(command -v podman || command -v docker)}
[ "$(id -u)" = 0 ] || { echo "Building a node image needs root: run it with sudo" >&2; exit 2; }
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
root=$work/root

# The host's APT settings say how to reach Debian from here.
mmdebstrap --quiet --variant=minbase --aptopt="$(apt-config dump | grep -i '^Acquire::.*proxy' || echo '#')" \
  --include=systemd,systemd-sysv,dbus,containerd,runc,containernetworking-plugins,iptables,iproute2,conntrack,kmod,procps \
  bookworm "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
rm -f "$root"/etc/apt/apt.conf.d/99mmdebstrap
cp -r "$here/rootfs/." "$root"
cp "$bin"/{kubeadm,kubelet,kubectl} "$root/usr/bin"
mkdir -p "$root/kind/images" "$root/etc/kubernetes/manifests"
version=$("$bin/kubeadm" version -o short)
echo "$version" >"$root/kind/version"
chroot "$root" systemctl --quiet enable containerd kubelet
chroot "$root" systemctl --quiet mask systemd-{udevd,sysctl,binfmt,modules-load}.service getty.target console-getty.service

# archive NAME PROGRAM writes an image of one program and the C library.
archive() {
  local dir=$work/$(basename "$2").image
  mkdir -p "$dir"/layer/{usr/local/bin,lib64}
  cp "$2" "$dir/layer/usr/local/bin"
  (cd "$root" && cp -L --parents lib*/ld-linux*.so.? lib/*-linux-gnu/lib{c,pthread,resolv,dl}.so.? "$dir/layer")
  tar -C "$dir/layer" -cf "$dir/layer.tar" .
  cat >"$dir/config.json" <<JSON
{"architecture": "$(go env GOARCH)", "os": "linux",
 "config": {"Env": ["PATH=/usr/local/bin"], "Entrypoint": ["/usr/local/bin/$(basename "$2")"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <"$dir/layer.tar" | cut -d' ' -f1)"]}}
JSON
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$1\"], \"Layers\": [\"layer.tar\"]}]" >"$dir/manifest.json"
  tar -C "$dir" -cf "$root/kind/images/$(basename "$2").tar" config.json manifest.json layer.tar
}
CGO_ENABLED=0 go build -C "$here" -ldflags='-s -w' -o "$work/etcd" go.etcd.io/etcd/server/v3
CGO_ENABLED=0 go build -C "$here" -ldflags='-s -w' -o "$work/pause" ../../internal/host/standin/main
archive sparkgap.invalid/pause:1 "$work/pause"
for name in $("$bin/kubeadm" config images list --kubernetes-version "$version"); do
  case $name in
    */kube-apiserver:* | */kube-controller-manager:* | */kube-scheduler:*) archive "$name" "$bin/$(basename "${name%:*}")" ;;
    */etcd:*) archive "$name" "$work/etcd" ;;
  esac
done

tar -C "$root" -c . | "$engine" import --change 'ENTRYPOINT ["/usr/local/bin/entrypoint"]' --change 'STOPSIGNAL SIGRTMIN+3' \
  --change 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' --change 'LABEL dev.sparkgap.offline=true' - "$image"
