package diagnose

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// KindConnect is the kind of a Connect.
const KindConnect = "SparkConnect"

// The labels of a Connect's server.
const (
	roleConnectServer = "connect-server"
	labelConnect      = "sparkoperator.k8s.io/connect-name"
)

// ConnectResource serves Connects.
var ConnectResource = schema.GroupVersionResource{Group: spark.Kubeflow.Group, Version: "v1alpha1", Resource: "sparkconnects"}

// Connect is what is read of the Kubeflow operator's SparkConnect: a server that is meant to keep running.
type Connect struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Status struct {
		State  string `json:"state"`
		Server struct {
			PodName string `json:"podName"`
		} `json:"server"`
	} `json:"status"`
}

func (c *cluster) findConnectServers() []Finding {
	var findings []Finding
	for _, s := range c.Connects {
		findings = append(findings, c.judgeConnect(s).about(s.TypeMeta, &s.ObjectMeta, roleApplication, s.Name))
	}
	return findings
}

func (c *cluster) judgeConnect(s *Connect) Finding {
	state, created := "its state is "+cmp.Or(s.Status.State, "new"), s.CreationTimestamp.Time
	server := c.Pods[Key{KindPod, s.Namespace, cmp.Or(s.Status.Server.PodName, s.Name+"-server")}]

	switch {
	case server == nil && s.Status.State == "":
		return c.afterGrace(found(Blocked, notSubmitted, created, "no operator has created its server"))
	case server == nil && c.Coverage[Scope{KindPod, s.Namespace}] != All:
		return found(Unknown, driverNotSeen, created, "%s, and its server is not among the pods that were seen", state)
	case server == nil:
		return c.afterGrace(found(Inconsistent, driverGone, created, "%s, and it has no server pod", state))
	case ended(server):
		f := found(Blocked, serverDown, endTime(server), "%s, and its server %s has ended", state, server.Name)
		return c.afterGrace(f.at(server))
	}

	ofServer := c.judgeDriver(server)
	if ofServer.State == Healthy && s.Status.State != "Ready" {
		since := later(ofServer.Since, condition(server, corev1.PodReady).LastTransitionTime.Time)
		return c.afterGrace(found(Blocked, serverDown, since, "%s, though its server %s runs", state, server.Name).at(server))
	}

	f := found(ofServer.State, ofServer.Cause, ofServer.Since, "%s", state).following(ofServer)
	return f.with("its server %s is %s: %s", server.Name, ofServer.State, ofServer.Evidence[0])
}
