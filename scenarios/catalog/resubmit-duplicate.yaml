formatVersion: 2
name: resubmit-duplicate
title: A restarted submitter starts a second driver
summary: >-
  A submitter that is killed while it waits for its job, and started again, makes a second live driver.
notes: >-
  The remedy is a fixed pod name, with which the second submission fails. sparkgap reports duplicates and never picks
  one to kill.
upstream:
  - https://github.com/stackabletech/spark-k8s-operator/issues/646
slo: 10s
actors:
  submitter: {builtin: submit}
  naming-submitter: {builtin: submit, args: [--conf, spark.kubernetes.driver.pod.name=pi-driver]}
faults:
  eviction: {kill: submitter}
  eviction-too: {kill: naming-submitter}
steps:
  - start: submitter
  - start: naming-submitter
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - inject: eviction
  - inject: eviction-too
  - start: submitter
  - start: naming-submitter
  - await: {kind: Pod, cel: self.status.phase == 'Running', count: 2}
    with: eviction
  - await: {exited: naming-submitter}
  - finish: "*"
arms:
  control:
    use: [submitter]
    end: &done {kind: Pod, cel: self.status.phase == 'Succeeded', count: 1}
  fault:
    use: [submitter, eviction]
    violates: [one-driver-per-job]
  remedy:
    use: [naming-submitter, eviction-too]
    end: *done
fixed:
  elsewhere: in whatever starts the submitter again
