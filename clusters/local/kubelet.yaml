apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/node/cri.sock
volumePluginDir: /var/lib/kubelet-plugins
# No listener, unless flags ask for one that serves logs, and no name lookups.
enableServer: false
readOnlyPort: 0
healthzPort: 0
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
resolvConf: ""
clusterDNS: [127.0.0.1]
# No cgroups, firewall rules or other rights on the host.
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
failCgroupV1: false
makeIPTablesUtilChains: false
# Only the node's own small disk can put it under pressure.
evictionHard: {nodefs.available: 10%}
evictionPressureTransitionPeriod: 1s
imageGCHighThresholdPercent: 100
# Many arms share a node.
maxPods: 1000
serializeImagePulls: false
registryPullQPS: 0
kubeAPIQPS: 1000
kubeAPIBurst: 1000
eventRecordQPS: 1000
eventBurst: 1000
# A change is reported within seconds. Without one the lease is the heartbeat, and the Node is left alone.
nodeLeaseDurationSeconds: 8
nodeStatusUpdateFrequency: 2s
nodeStatusReportFrequency: 5m
