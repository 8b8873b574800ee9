#!/usr/bin/env bash
# The steps of action.yml. Its inputs come as environment variables, and no shell ever evaluates them.
#
#   gate.sh plan    checks the inputs, and outputs the Go version, the cache's key and the directories
#   gate.sh run     builds sparkgap into $CACHE unless it is there, and runs the scenarios into $RUNS
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
: "${OPERATOR_BIN:=}" "${OPERATOR_CRDS:=}" "${SCENARIOS:=}" "${CLUSTER:=local}" "${K8S_VERSION:=}" "${SPARK:=}" "${ARGS:=}"

output() { printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"; }

# An annotation is one line, in which % starts an escape.
annotate() {
  local text=${1//%/%25}
  printf '::error title=sparkgap::%s\n' "${text//[[:cntrl:]]/ }"
}

# GitHub does not enforce an action's required inputs.
check() {
  local problems=() problem
  [[ $(uname -s) == Linux ]] || problems+=("The gate needs Linux: use runs-on: ubuntu-24.04")
  [[ -f $OPERATOR_BIN && -x $OPERATOR_BIN ]] ||
    problems+=("operator-bin '$OPERATOR_BIN' is not an executable file: build this pull request's operator in an earlier step, and name it")
  [[ -e $OPERATOR_CRDS ]] || problems+=("operator-crds '$OPERATOR_CRDS' does not exist: name this pull request's CRDs, such as config/crd/bases")
  [[ $SCENARIOS == *[![:space:]]* ]] || problems+=("scenarios is empty: name those that the operator must survive, such as lost-status-write")
  [[ $CLUSTER == local || $CLUSTER == kind ]] || problems+=("cluster '$CLUSTER' is neither local nor kind")
  for problem in "${problems[@]}"; do annotate "$problem"; done
  ((${#problems[@]} == 0)) || exit 2
}

plan() {
  check
  # The action's checkout has no commit to go by, and a branch or a tag can move.
  local digest
  digest=$({
    cd "$root"
    find . \( -name .git -o -path ./bin -o -path ./dist \) -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
    printf '%s\n' "$(uname -m)" "$CLUSTER" "$K8S_VERSION" "$SPARK"
  } | sha256sum | cut -c1-32)
  output go "$(sed -n 's/^go \([0-9]*\.[0-9]*\).*/\1/p' "$root/go.mod")"
  output key "sparkgap-$digest"
  output cache "$RUNNER_TEMP/sparkgap-$digest"
  output runs "$(mktemp -d "$RUNNER_TEMP/sparkgap-runs.XXXXXX")"
}

build() {
  local version=${REF:-devel}
  CGO_ENABLED=0 GOWORK=off GOFLAGS=-buildvcs=false GOOS='' GOARCH='' go build -C "$root" -o "$CACHE/sparkgap" \
    -ldflags="-s -w -X github.com/sparkgap/sparkgap/internal/cmdkit/version.release=${version//[^[:alnum:]._-]/-}" ./cmd/sparkgap
}

# A scenario of models alone would give the same verdict on any pull request.
tested_the_operator() {
  local hash result code=0
  hash=$(sha256sum <"$OPERATOR_BIN" | cut -d' ' -f1)
  for result in "$RUNS"/*/result.json; do
    if ! grep -qF -e "$hash" -e "the scenario's own command" "$result"; then
      annotate "$(basename "$(dirname "$result")") does not run operator-bin: choose a scenario whose actor is the builtin kubeflow, or a command"
      code=2
    fi
  done
  return $code
}

run() {
  local names flags=() line code=0
  read -r -d '' -a names <<<"${SCENARIOS//$'\r'/}" || true
  while read -r line; do
    [[ -z $line ]] || flags+=("$line")
  done <<<"${ARGS//$'\r'/}"
  [[ -z $K8S_VERSION ]] || flags+=("--k8s-version=$K8S_VERSION")
  [[ -z $SPARK ]] || flags+=("--spark=$SPARK")

  [[ -x $CACHE/sparkgap ]] || build
  [[ $CLUSTER != local ]] || "$root/tools/action/userns.sh"
  SPARKGAP_CACHE=$CACHE/downloads "$CACHE/sparkgap" run "${flags[@]}" --cluster="$CLUSTER" --expect=fixed \
    --operator-bin="$OPERATOR_BIN" --operator-crds="$OPERATOR_CRDS" --out="$RUNS" --junit="$RUNS/junit.xml" -- "${names[@]}" || code=$?
  ((code != 0)) || tested_the_operator || code=$?
  output exit-code $code
  exit $code
}

case ${1:-} in
  plan | run) "$1" ;;
  *) echo "usage: gate.sh plan|run" >&2 && exit 2 ;;
esac
