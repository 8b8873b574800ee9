formatVersion: 1
name: failed-control
summary: The subject fails though nothing was done to it.
slo: 3s
actors:
  subject: {command: [kubectl, get, configmap, absent]}
steps:
  - start: subject
  - await: {exited: subject}
arms:
  control: {use: [subject]}
