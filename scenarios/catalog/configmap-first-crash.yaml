formatVersion: 2
name: configmap-first-crash
title: With the ConfigMap written first, a crash leaks it without an owner
summary: >-
  With the proposed order, ConfigMap before pod, a crash between the two wedges nothing and leaks a ConfigMap that has
  no owner.
notes: >-
  No Spark release has this order, so the scenario always runs on fakesubmit.
upstream:
  - https://issues.apache.org/jira/browse/SPARK-38079
  - https://github.com/apache/spark/pull/58187
slo: 10s
actors:
  submitter:
    builtin: fakesubmit
    args: [--order, configmap-first, --conf, spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=1s]
faults:
  crash:
    request: {actor: submitter, verb: create, resource: pods}
    do: kill-before
steps:
  - inject: crash
  - start: submitter
  - await: {fired: crash}
arms:
  control:
    use: [submitter]
    end: {kind: Pod, cel: self.status.phase == 'Succeeded'}
  fault:
    use: [submitter, crash]
    violates: [nothing-leaked]
fixed:
  elsewhere: in a proposal that no release has
