package fakesubmit

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// A crash point is before or after, then the name of a step.
const (
	before = "before-"
	after  = "after-"

	stepPod           = "pod"
	stepCredentials   = "credentials"
	stepService       = "service"
	stepNetworkPolicy = "network-policy"
	stepClaim         = "pvc"
	stepHadoop        = "hadoop-config"
	stepKrb5          = "krb5-file"
	stepKeytab        = "keytab"
	stepPodspec       = "podspec"
	stepConfigMap     = "configmap"
	stepReadBack      = "read-back"
	stepUngate        = "ungate"
	stepWait          = "wait"
	stepDeletePod     = "delete-pod"
	stepDeletePre     = "delete-pre-resource"
	ownerSuffix       = "-owner"
)

type stepDescription struct{ name, text string }

func allSteps() []stepDescription {
	steps := []stepDescription{
		{stepPod, "the driver pod"},
		{stepCredentials, "the Secret with the driver's credentials, if any"},
		{stepService, "the headless Service"},
		{stepNetworkPolicy, "the executors' NetworkPolicy, with apply-policy"},
		{stepClaim, "the first on-demand claim, if any"},
		{stepHadoop, "the ConfigMap of HADOOP_CONF_DIR, if set"},
		{stepKrb5, "the ConfigMap with krb5.conf, if any"},
		{stepKeytab, "the Secret with the keytab, if any"},
		{stepPodspec, "the ConfigMap with the executor template, if any"},
		{stepConfigMap, "the conf ConfigMap"},
		{stepReadBack, "with --read-back"},
		{stepUngate, "the removal of the scheduling gate, with gated"},
		{stepWait, "the wait for the driver to end"},
		{stepDeletePod, "clean-up after a failed write"},
		{stepDeletePre, "clean-up, with configmap-first or gated"},
	}

	mounted := []string{stepCredentials, stepClaim, stepHadoop, stepKrb5, stepKeytab, stepPodspec, stepConfigMap}
	for _, name := range mounted {
		steps = append(steps, stepDescription{name + ownerSuffix, "its owner reference, with configmap-first"})
	}
	return steps
}

func crashPoints() []string {
	var points []string
	for _, step := range allSteps() {
		points = append(points, before+step.name, after+step.name)
	}
	return points
}

const usageText = `Send the requests that spark-submit sends in Kubernetes cluster mode, without a JVM, and crash between any two.
The server comes from --master; credentials and the CA come from $KUBECONFIG.

Usage:
  sparkgap submit [spark-submit's options] [flags] RESOURCE [application arguments] [--crash-at POINT]

Examples:
  # Leave a driver that can never start.
  sparkgap submit --master k8s://https://127.0.0.1:6443 --deploy-mode cluster --name etl --class org.example.Etl \
    --conf spark.kubernetes.container.image=spark:3.5.3 local:///opt/etl.jar --crash-at after-pod

Flags:
      --crash-at POINT   SIGKILL this process at POINT
      --order ORDER      create (Spark 3.3), apply (3.5 to 4.1), apply-policy (4.2), or the proposals
                         configmap-first and gated (default apply)
      --read-back        read the conf ConfigMap back, and write it again if it is missing (proposed in SPARK-44050)
  -h, --help             help for submit

Crash points:
`

// Usage describes the arguments of Run and lists the crash points.
func Usage() string {
	var out strings.Builder
	out.WriteString(usageText)

	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, step := range allSteps() {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", before+step.name, after+step.name, step.text)
	}
	_ = table.Flush() // a strings.Builder never fails

	return out.String()
}
