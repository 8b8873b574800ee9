formatVersion: 1
name: start-last
summary: The arm must not end before the submitter that its last step starts has made its driver, which is wedged.
slo: 3s
actors:
  submitter:
    builtin: submit
    args: [--conf, spark.kubernetes.driver.secrets.absent=/mnt/absent]
steps:
  - start: submitter
arms:
  fault: {use: [submitter], violates: [no-pod-wedged]}
