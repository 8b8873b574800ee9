formatVersion: 2
name: real-job
title: A job gives the right answer although an executor is killed
summary: >-
  A real driver and two real executors run a job with a shuffle to the right answer, even when one executor is killed
  in the second stage.
notes: >-
  It shows no bug. It is the control for the other real jobs, and a pattern for your own. It needs Java.
slo: 20s
actors:
  driver: {builtin: driver}
  submitter: {builtin: job, args: [--num-executors, "2", --conf, spark.scheduler.minRegisteredResourcesRatio=1]}
faults:
  executor-killed: {kill: driver/executor}
steps:
  - start: driver
  - start: submitter
  - await: {actor: driver, log: in stage 1.0}
    with: executor-killed
  - inject: executor-killed
  - await: {kind: Pod, name: "*-driver", cel: "self.status.phase in ['Succeeded', 'Failed']"}
arms:
  control:
    use: [driver, submitter]
    end: &done {kind: Pod, name: "*-driver", cel: self.status.phase == 'Succeeded'}
  fault:
    use: [driver, submitter, executor-killed]
    end: *done
