formatVersion: 2
name: executor-configmap-lost-reply
title: Job fails if the reply to its executors' ConfigMap create is lost
summary: >-
  The driver loses the reply to the create of its executors' ConfigMap, and fails the job at its start.
notes: >-
  Spark 3.5.3 repeats the create and gets 409; 4.1.2 gives up on it. The failure is visible, so it breaks no built-in
  invariant. The scenario expects more: that a job survives one lost reply. It needs Java.
only: {clusters: [local], because: only there can the driver's requests be faulted}
slo: 5s
slos: {executors-can-start: 20s}
expect:
  job-survives: {kind: Pod, name: "*-driver", cel: self.status.phase == 'Succeeded'}
actors:
  driver: {builtin: driver}
  submitter: {builtin: job}
faults:
  reply-lost:
    request: {actor: driver, verb: create, resource: configmaps}
    do: drop-reply
steps:
  - start: driver
  - inject: reply-lost
  - start: submitter
  - await: {kind: Pod, name: "*-driver", cel: "self.status.phase in ['Succeeded', 'Failed']"}
arms:
  control:
    use: [driver, submitter]
  fault:
    use: [driver, submitter, reply-lost]
    violates: [job-survives]
    end: {kind: Pod, name: "*-driver", cel: self.status.phase == 'Failed'}
