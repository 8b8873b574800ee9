arms:
  fault:
    states:
    - DriverRequested
    writes:
    - patch sparkapplications pi
    - create networkpolicies pi-0-network-policy
    - create pods pi-0-driver
    - apply networkpolicies pi-0-network-policy
    - create services pi-0-driver-svc
    - create configmaps pi-0-spark-drv-conf-map
    - update sparkapplications/status pi
  remedy:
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
  remedy-retry:
    states:
    - DriverRequested
    - DriverEvicted
    - ScheduledToRestart
    - DriverRequested
    - DriverReady
    - RunningHealthy
    - Succeeded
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
    - create networkpolicies pi-1-network-policy
    - create pods pi-1-driver
    - apply networkpolicies pi-1-network-policy
    - create services pi-1-driver-svc
    - create configmaps pi-1-spark-drv-conf-map
    - delete pods pi-1-driver
program: Apache operator 0.8.0
