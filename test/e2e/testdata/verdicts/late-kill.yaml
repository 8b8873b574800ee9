formatVersion: 1
name: late-kill
summary: The kill comes when its target has exited, so it shows nothing.
slo: 5s
actors:
  s: {builtin: submit, args: [--conf, spark.kubernetes.submission.waitAppCompletion=false]}
faults:
  crash: {kill: s}
steps:
  - start: s
  - await: {exited: s}
  - inject: crash
arms:
  fault: {use: [s, crash]}
