arms:
  fault:
    states:
    - DriverRequested
    - DriverEvicted
    - ResourceReleased
    writes:
    - patch sparkapplications pi
    - create networkpolicies pi-0-network-policy
    - create pods pi-0-driver
    - apply networkpolicies pi-0-network-policy
    - create services pi-0-driver-svc
    - create configmaps pi-0-spark-drv-conf-map
    - update sparkapplications/status pi
    - delete pods pi-0-driver
program: Apache operator 0.8.0
