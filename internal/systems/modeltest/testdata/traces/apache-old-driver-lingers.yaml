arms:
  control:
    states:
    - DriverRequested
    - Failed
    - ScheduledToRestart
    - DriverRequested
    writes:
    - patch sparkapplications pi
    - create networkpolicies pi-0-network-policy
    - create pods pi-0-driver
    - apply networkpolicies pi-0-network-policy
    - create services pi-0-driver-svc
    - create configmaps pi-0-spark-drv-conf-map
    - update sparkapplications/status pi
    - create networkpolicies pi-1-network-policy
    - create pods pi-1-driver
    - apply networkpolicies pi-1-network-policy
    - create services pi-1-driver-svc
    - create configmaps pi-1-spark-drv-conf-map
  fault:
    states:
    - DriverRequested
    - Failed
    - ScheduledToRestart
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
    - create networkpolicies pi-1-network-policy
    - create pods pi-1-driver
    - apply networkpolicies pi-1-network-policy
    - create services pi-1-driver-svc
    - create configmaps pi-1-spark-drv-conf-map
because: The real operator takes either driver by chance, so it may see the retry
  run before it fails it, and may delete either pod. In the control, the first driver
  may be gone before the operator deletes it.
ignore:
- ^delete pods .*
- ^DriverReady$
- ^RunningHealthy$
program: Apache operator 0.8.0
