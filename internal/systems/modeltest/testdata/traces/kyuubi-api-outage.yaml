arms:
  fault:
    states:
    - PENDING
    - RUNNING
    - PENDING
    - RUNNING
    - FINISHED
    writes:
    - create pods kyuubi-spark-00000000-0000-4000-8000-000000007424-driver
    - apply services pi-driver-svc
    - apply configmaps spark-drv-conf-map
  short-outage:
    states:
    - PENDING
    - RUNNING
    - PENDING
    - RUNNING
    - FINISHED
    writes:
    - create pods kyuubi-spark-00000000-0000-4000-8000-000000007424-driver
    - apply services pi-driver-svc
    - apply configmaps spark-drv-conf-map
because: Spark's names have a random part, and a poll may miss the moment in which
  a batch is INITIALIZED
ignore:
- -[0-9a-f]{16}
- ^INITIALIZED$
program: Kyuubi 1.10.3
