arms:
  fault:
    states:
    - PENDING
    - RUNNING
    - ERROR
    writes:
    - create pods kyuubi-spark-00000000-0000-4000-8000-000000007424-driver
    - apply services pi-driver-svc
    - apply configmaps spark-drv-conf-map
    - delete pods kyuubi-spark-00000000-0000-4000-8000-000000007424-driver
because: Spark's names have a random part, and a poll may miss the moment in which
  a batch is INITIALIZED
ignore:
- -[0-9a-f]{16}
- ^INITIALIZED$
program: Kyuubi PR 7425 (b652672a)
