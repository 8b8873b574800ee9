#!/bin/sh
# Installs one pinned development tool: from conda-forge if a client is on PATH, else from its makers.
#
#   install.sh NAME DIRECTORY
set -eu
name=$1 dir=$2 here=$(dirname "$0")
kubernetes=1.34.3
conda=$(command -v micromamba || command -v mamba || command -v conda || true)
mkdir -p "$dir"
echo "Installing $name into $dir" >&2

from_conda() {
  [ -n "$conda" ] || return 1
  rm -rf "$dir/$name.d"
  "$conda" create --yes --quiet --prefix "$dir/$name.d" --override-channels --channel conda-forge "$@" >&2
}
from_go() { GOBIN=$dir/$name.d/bin go install "$1"; }
from_release() {
  mkdir -p "$dir/$name.d/bin"
  for program; do
    url=https://dl.k8s.io/release/v$kubernetes/bin/$(go env GOOS)/$(go env GOARCH)/$program file=$dir/$name.d/bin/$program
    curl -fsSL -o "$file" "$url"
    echo "$(curl -fsSL "$url.sha256")  $file" | sha256sum -c --quiet -
    chmod +x "$file"
  done
}
from_module() { go build -C "$here/$1" -o "$dir/$name.d/bin/$name" "$2"; }

case $name in
  golangci-lint) from_conda golangci-lint==2.12.2 || from_go github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2 ;;
  actionlint) from_conda --no-deps actionlint==1.7.12 || from_go github.com/rhysd/actionlint/cmd/actionlint@v1.7.12 ;;
  helm) from_conda kubernetes-helm==4.2.0 || from_go helm.sh/helm/v4/cmd/helm@v4.2.1 ;;
  kubectl) from_conda kubernetes-client==$kubernetes || from_module kubectl k8s.io/kubernetes/cmd/kubectl ;;
  kubeadm)
    from_conda kubernetes-server==$kubernetes kubernetes-client==$kubernetes ||
      from_release kubeadm kubelet kubectl kube-apiserver kube-controller-manager kube-scheduler
    ;;
  descheduler) from_module descheduler sigs.k8s.io/descheduler/cmd/descheduler ;;
  chaos-controller-manager) from_module chaos-mesh github.com/chaos-mesh/chaos-mesh/cmd/chaos-controller-manager ;;
  *) echo "install.sh: unknown tool $name" >&2 && exit 2 ;;
esac
ln -sf "$name.d/bin/$name" "$dir/$name"
touch "$dir/$name"
