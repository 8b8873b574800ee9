arms:
  fault:
    states:
    - PENDING
    - ERROR
    writes:
    - create pods kyuubi-spark-00000000-0000-4000-8000-000000007424-driver
  remedy:
    states:
    - PENDING
    - ERROR
    writes:
    - create pods kyuubi-spark-00000000-0000-4000-8000-000000007424-driver
because: Spark's names have a random part, and a poll may miss the moment in which
  a batch is INITIALIZED or, between its pod's create and its spark-submit's exit,
  RUNNING
ignore:
- -[0-9a-f]{16}
- ^(INITIALIZED|RUNNING)$
program: Kyuubi 1.10.3
