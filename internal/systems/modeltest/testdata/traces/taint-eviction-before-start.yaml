arms:
  fault:
    states:
    - DriverRequested
    - Failed
    - ResourceReleased
    writes:
    - patch sparkapplications pi
    - create networkpolicies pi-0-network-policy
    - create pods pi-0-driver
    - apply networkpolicies pi-0-network-policy
    - create services pi-0-driver-svc
    - create configmaps pi-0-spark-drv-conf-map
    - update sparkapplications/status pi
because: The evicted driver may be gone before the operator deletes it.
ignore:
- ^delete pods .*
program: Apache operator 0.8.0
