#!/usr/bin/env bash
# The steps of action.yml. Its inputs come as environment variables, and no shell ever evaluates them.
#
#   gate.sh plan    checks the inputs, and outputs the Go version, the cache's key and the directories
#   gate.sh run     builds sparkgap into $CACHE unless it is there, and runs the scenarios into $RUNS
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
: "${SYSTEM:=kubeflow}" "${BASELINE:=}" "${OPERATOR_BIN:=}" "${OPERATOR_CRDS:=}" "${SCENARIOS:=}"
: "${CLUSTER:=local}" "${K8S_VERSION:=}" "${SPARK:=}" "${ARGS:=}"

output() { printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"; }

# An annotation is one line, in which % starts an escape.
annotate() {
  local text=${1//%/%25}
  printf '::error title=sparkgap::%s\n' "${text//[[:cntrl:]]/ }"
}

# A gate that is not given the pull request's build would judge a release or a model, and pass whatever the change.
check() {
  local problems=() problem
  [[ $(uname -s) == Linux ]] || problems+=("The gate needs Linux: use runs-on: ubuntu-24.04")
  if [[ $SYSTEM == kubeflow ]]; then
    [[ -f $OPERATOR_BIN && -x $OPERATOR_BIN ]] ||
      problems+=("operator-bin '$OPERATOR_BIN' is not an executable file: build this pull request's operator in an earlier step, and name it")
    [[ -e $OPERATOR_CRDS ]] || problems+=("operator-crds '$OPERATOR_CRDS' does not exist: name this pull request's CRDs, such as config/crd/bases")
  elif [[ $ARGS != *"--$SYSTEM-jar"* && $ARGS != *"--$SYSTEM-home"* ]]; then
    problems+=("args does not name this pull request's build of $SYSTEM: add --apache-jar and --apache-crds, --kyuubi-home or --spark-home")
  fi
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

run() {
  local names name flags=() line code=0
  read -r -d '' -a names <<<"${SCENARIOS//$'\r'/}" || true
  while read -r line; do
    [[ -z $line ]] || flags+=("$line")
  done <<<"${ARGS//$'\r'/}"
  [[ -z $K8S_VERSION ]] || flags+=("--k8s-version=$K8S_VERSION")
  [[ -z $SPARK ]] || flags+=("--spark=$SPARK")
  [[ -z $OPERATOR_BIN ]] || flags+=("--operator-bin=$OPERATOR_BIN" "--operator-crds=$OPERATOR_CRDS")
  if [[ -n $BASELINE ]]; then
    flags+=("--baseline=$BASELINE")
  else
    for name in "${names[@]}"; do flags+=("--must-fix=$name"); done
  fi

  [[ -x $CACHE/sparkgap ]] || build
  [[ $CLUSTER != local ]] || "$root/tools/action/userns.sh"
  SPARKGAP_CACHE=$CACHE/downloads "$CACHE/sparkgap" gate "${flags[@]}" --cluster="$CLUSTER" \
    --out="$RUNS" --junit="$RUNS/junit.xml" -- "$SYSTEM" "${names[@]}" || code=$?
  output exit-code $code
  exit $code
}

case ${1:-} in
  plan | run) "$1" ;;
  *) echo "usage: gate.sh plan|run" >&2 && exit 2 ;;
esac
