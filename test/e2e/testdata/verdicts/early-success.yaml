formatVersion: 1
name: early-success
summary: The owner says that the job has succeeded while its driver still runs, as Kyuubi 1.10.3 does after an API outage.
slo: 3s
actors:
  submitter:
    builtin: submit
    args:
      - --conf
      - spark.kubernetes.driver.label.kyuubi-unique-tag=load
      - --conf
      - spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR=10m
  owner: {command: ["{{sparkgap}}", owner, load, succeeded]}
steps:
  - start: submitter
  - await: {kind: Pod, cel: self.status.phase == 'Running'}
  - start: owner
  - await: {exited: owner}
arms:
  fault: {use: [submitter, owner], violates: [status-is-true]}
