#!/bin/sh
# Finds in a second what would otherwise show only after the first build, which takes minutes.
#
#   preflight.sh [CLUSTER]
set -eu
fail() {
  printf 'sparkgap: %s\n' "$*" >&2
  exit 3
}
wanted=$(sed -n 's/^go //p' go.mod)
command -v go >/dev/null || fail "Go is not on PATH. Install Go $wanted or newer from https://go.dev/dl"
problem=$(go list -m 2>&1 >/dev/null) || fail "this needs Go $wanted or newer, from https://go.dev/dl. Yours says: $problem"

# With no cluster named, sparkgap falls back on kind if there is an engine.
cluster=${1:-local}
if [ $# = 0 ] && { command -v docker || command -v podman; } >/dev/null; then cluster=any; fi

if [ "$(uname -s)" = Linux ] && [ "$cluster" = local ] && command -v unshare >/dev/null &&
  ! problem=$(unshare --map-root-user --mount --pid --fork --mount-proc true 2>&1); then
  cure="In a container, add --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
  for setting in kernel/apparmor_restrict_unprivileged_userns:1:0 kernel/unprivileged_userns_clone:0:1 user/max_user_namespaces:0:15000; do
    name=${setting%%:*} bad=${setting#*:}
    if [ "$(cat "/proc/sys/$name" 2>/dev/null)" = "${bad%:*}" ]; then
      cure="Run: sudo sysctl -w $(echo "$name" | tr / .)=${setting##*:}"
    fi
  done
  fail "user namespaces do not work here ($problem). $cure (or use CLUSTER=kind)"
fi
[ -e bin/sparkgap ] || echo "Building sparkgap. With empty caches that takes about four minutes on two cores; later runs take a second." >&2
