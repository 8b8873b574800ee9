formatVersion: 2
name: spark-submit-lost-reply
summary: The reply to spark-submit's create of the driver pod is lost, so it exits and leaves a pod that never starts.
notes: Spark 3.5.3 repeats the create and gets 409; 4.1.2 gives up on it. Pass --spark to run the real one.
slo: 10s
actors:
  submitter: {builtin: submit}
faults:
  lose-reply:
    request: {actor: submitter, verb: create, resource: pods}
    do: drop-reply
steps:
  - inject: lose-reply
  - start: submitter
arms:
  control:
    use: [submitter]
    end: {kind: Pod, cel: self.status.phase == 'Running'}
  fault:
    use: [submitter, lose-reply]
    violates: [no-pod-wedged]
    end: {exited: submitter}
