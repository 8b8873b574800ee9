name: sparkgap
description: Say which races a pull request fixes, and fail it if it breaks one
branding: {icon: zap, color: orange}

inputs:
  system:
    description: The system that this pull request builds, which is kubeflow, apache, kyuubi or spark
    default: kubeflow
  operator-bin:
    description: The Kubeflow operator that this pull request builds. Name a build of another system in args
    default: ""
  operator-crds:
    description: The file or directory with that operator's CRDs
    default: ""
  baseline:
    description: The committed file of known bugs, which sparkgap gate --write-baseline wrote
    default: ""
  scenarios:
    description: Run only these names or files, separated by spaces or lines. With no baseline, each of them must pass
    default: ""
  cluster:
    description: local or kind
    default: local
  k8s-version:
    description: The Kubernetes version. The default is sparkgap's
    default: ""
  spark:
    description: A Spark version, whose real spark-submit then replaces fakesubmit. It needs Java 17
    default: ""
  args:
    description: More arguments for sparkgap gate, one on each line
    default: ""
  artifact-name:
    description: The name of the uploaded run directories. Each job of a matrix needs its own. Empty uploads nothing
    default: sparkgap-runs

outputs:
  runs:
    description: The directory that holds the run directories
    value: ${{ steps.plan.outputs.runs }}
  junit:
    description: The JUnit file
    value: ${{ steps.plan.outputs.runs }}/junit.xml
  comment:
    description: The before-and-after comment, a Markdown file
    value: ${{ steps.plan.outputs.runs }}/gate.md
  exit-code:
    description: 0 passed, 1 failed, 2 bad input, 3 inconclusive. Empty if the gate failed before it ran anything
    value: ${{ steps.gate.outputs.exit-code }}

runs:
  using: composite
  steps:
    - name: Check the inputs
      id: plan
      shell: bash
      run: '"$GITHUB_ACTION_PATH/tools/action/gate.sh" plan'
      env:
        SYSTEM: ${{ inputs.system }}
        BASELINE: ${{ inputs.baseline }}
        OPERATOR_BIN: ${{ inputs.operator-bin }}
        OPERATOR_CRDS: ${{ inputs.operator-crds }}
        SCENARIOS: ${{ inputs.scenarios }}
        CLUSTER: ${{ inputs.cluster }}
        K8S_VERSION: ${{ inputs.k8s-version }}
        SPARK: ${{ inputs.spark }}
        ARGS: ${{ inputs.args }}

    - uses: actions/setup-go@v7
      with:
        go-version: ${{ steps.plan.outputs.go }}
        cache: false

    - id: restore
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.plan.outputs.cache }}
        key: ${{ steps.plan.outputs.key }}

    - name: Run the scenarios
      id: gate
      shell: bash
      run: '"$GITHUB_ACTION_PATH/tools/action/gate.sh" run'
      env:
        SYSTEM: ${{ inputs.system }}
        BASELINE: ${{ inputs.baseline }}
        OPERATOR_BIN: ${{ inputs.operator-bin }}
        OPERATOR_CRDS: ${{ inputs.operator-crds }}
        SCENARIOS: ${{ inputs.scenarios }}
        CLUSTER: ${{ inputs.cluster }}
        K8S_VERSION: ${{ inputs.k8s-version }}
        SPARK: ${{ inputs.spark }}
        ARGS: ${{ inputs.args }}
        REF: ${{ github.action_ref }}
        CACHE: ${{ steps.plan.outputs.cache }}
        RUNS: ${{ steps.plan.outputs.runs }}

    # A cache entry cannot be changed, so it is saved only after a run that fetched all it needs. A failed gate did.
    - if: ${{ !cancelled() && steps.restore.outputs.cache-hit != 'true' && (steps.gate.outputs.exit-code == '0' || steps.gate.outputs.exit-code == '1') }}
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.plan.outputs.cache }}
        key: ${{ steps.plan.outputs.key }}

    - if: ${{ !cancelled() && steps.gate.outputs.exit-code != '' && inputs.artifact-name != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.plan.outputs.runs }}
        if-no-files-found: ignore
