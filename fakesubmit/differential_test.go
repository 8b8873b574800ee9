//go:build real

package fakesubmit_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/internal/testenv"
)

const spark33, spark35, spark41 = "3.3.1", "3.5.3", "4.1.2"

type configuration struct {
	name     string
	versions []string // the default is 3.5 and 4.1
	// job may first put objects into the namespace.
	job    func(t *testing.T, namespace string) job
	during func(*trial)
	exit   int
}

var configurations = []configuration{
	{name: "waits for a driver that fails", job: func(*testing.T, string) job {
		return job{options: conf(".driverEnv."+clusters.EnvRunFor+"=1s", ".driverEnv."+clusters.EnvExitCode+"=3")}
	}},
	{name: "operator", job: operatorJob},
	{name: "every object", versions: []string{spark33, spark35, spark41}, job: func(t *testing.T, _ string) job {
		return everything(t).with(noWait...).with("--name", "Zeta Job.1")
	}},
	{name: "python with a properties file", job: pythonJob},
	{name: "ConfigMap rejected", versions: []string{spark33, spark35, spark41}, exit: 1, job: func(t *testing.T, _ string) job {
		return parked(t).under(reject(confWrite, 422))
	}},
	{name: "pod exists", exit: 1, job: func(t *testing.T, ns string) job {
		j := parked(t).with(noWait...).with(conf(".driver.pod.name=etl-driver")...)
		NewWithT(t).Expect(start(t, ns, fake(t), j).wait()).To(Equal("exit status 0"))
		return j
	}},
	{name: "retries", exit: 1, job: func(t *testing.T, _ string) job {
		return parked(t).under(apiproxy.Fault{Request: podWrite, Do: apiproxy.Answer, Code: 429}, reject(confWrite, 503))
	}},
	{name: "the pod's reply is lost", versions: []string{spark35}, exit: 1, job: func(t *testing.T, _ string) job {
		return parked(t).under(apiproxy.Fault{Request: podWrite, Do: apiproxy.DropReply})
	}},
	{name: "driver deleted during the wait", job: func(*testing.T, string) job {
		return job{options: conf(".driver.pod.name=etl-driver", ".driver.node.selector.absent=true")}
	}, during: func(r *trial) {
		g := NewWithT(r.t)
		g.Eventually(r.requests).Should(ContainElement("get pods etl-driver 200"))
		g.Expect(kube(r.t).CoreV1().Pods(r.namespace).Delete(r.t.Context(), "etl-driver", metav1.DeleteOptions{})).To(Succeed())
		g.Eventually(r.summary).Should(BeEmpty())
	}},
}

// operatorJob has the shape of an operator's submissions. A ConfigMap stands in for the application as the owner.
func operatorJob(t *testing.T, ns string) job {
	application := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "etl"}}
	owner, err := kube(t).CoreV1().ConfigMaps(ns).Create(t.Context(), application, metav1.CreateOptions{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())

	template := fmt.Sprintf(`
metadata:
  annotations: {from: template}
  finalizers: [example.com/keep]
  labels: {from: template}
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: etl, uid: %s, controller: true, blockOwnerDeletion: true}]
spec:
  schedulingGates: [{name: parked}]
  tolerations: [{key: spot, operator: Exists}]
  securityContext: {runAsUser: 185}
  volumes: [{name: shared, emptyDir: {}}]
  containers:
  - {name: sidecar, image: sidecar}
  - {name: spark-kubernetes-driver, volumeMounts: [{name: shared, mountPath: /shared}], resources: {requests: {ephemeral-storage: 1Mi}}}
`, owner.UID)
	return job{resource: []string{"local:///opt/etl.jar", "--day", "1"}}.with(noWait...).with(
		"--class", "org.example.Etl", "--jars", "local:///opt/a.jar,local:///opt/b.jar",
		"--files", "local:///opt/a.txt", "--proxy-user", "etl",
	).with(conf(
		".driver.pod.name=etl-driver", ".driver.podTemplateFile="+save(t, "driver.yaml", template),
		".driver.podTemplateContainerName=spark-kubernetes-driver",
		".executor.podTemplateFile="+save(t, "executor.yaml", "spec:\n  containers: [{name: spark-kubernetes-executor}]\n"),
		".driver.label.sparkoperator.k8s.io/app-name=etl",
		".driver.label.sparkoperator.k8s.io/launched-by-spark-operator=true",
		".executor.label.sparkoperator.k8s.io/app-name=etl", ".driver.annotation.app={{APP_ID}}",
		".driver.service.label.team=etl", ".driver.service.annotation.team=etl", ".driverEnv.A=1", ".driverEnv.EMPTY=",
		".node.selector.zone=a", ".driver.node.selector.pool=b", ".authenticate.driver.serviceAccountName=default",
		".container.image.pullPolicy=Never", ".container.image.pullSecrets=a,b", ".driver.limit.cores=1200m",
		".driver.secrets.tls=/tls", ".driver.secretKeyRef.PASSWORD=db:password", ".driver.scheduler.name=other",
		"spark.driver.cores=2", "spark.driver.memory=512m", "spark.driver.memoryOverhead=1g", "spark.executor.instances=2",
	)...)
}

func pythonJob(t *testing.T, _ string) job {
	j := parked(t).with("--name", "a name so long that the Service has to go by another", "--py-files", "local:///opt/lib.py",
		"--driver-memory", "3g", "--properties-file", save(t, "job.properties", `
# Options win over this file.
spark.driver.memory 1g
spark.ui.port: 4041
spark.pyspark.python python3
spark.driver.resource.gpu.amount 1
spark.driver.resource.gpu.vendor example.com
spark.kubernetes.submission.waitAppCompletion false
spark.kubernetes.hadoop.configMapName hadoop
spark.kubernetes.kerberos.krb5.configMapName krb5
spark.kubernetes.kerberos.tokenSecret.name tokens
spark.kubernetes.kerberos.tokenSecret.itemKey hdfs
spark.kubernetes.driver.volumes.emptyDir.spark-local-dir-a.mount.path /scratch
spark.kubernetes.driver.volumes.emptyDir.spark-local-dir-a.options.sizeLimit 1Gi
spark.kubernetes.driver.volumes.hostPath.logs.mount.path /logs
spark.kubernetes.driver.volumes.hostPath.logs.mount.readOnly true
spark.kubernetes.driver.volumes.hostPath.logs.options.path /srv/logs
spark.kubernetes.driver.volumes.persistentVolumeClaim.mine.mount.path /mine
spark.kubernetes.driver.volumes.persistentVolumeClaim.mine.mount.subPath etl
spark.kubernetes.driver.volumes.persistentVolumeClaim.mine.options.claimName mine
`))
	j.resource = []string{"local:///opt/etl.py", "10"}
	j.env = []string{"SPARK_CONF_DIR=" + filepath.Dir(save(t, "fairscheduler.xml", "<allocations/>\n"))}
	return j
}

// outcome is all that is compared.
type outcome struct {
	Exit     string
	Requests []string
	Refusal  string // the message for a failed request, as far as its status code
	State    string
}

var refusal = regexp.MustCompile(`KubernetesClientException: Failure executing.*?code=\d+`)

func (c configuration) outcome(t *testing.T, program []string, version string, env ...string) outcome {
	ns := namespace(t)
	j := c.job(t, ns)
	j.env = append(j.env, env...)

	r := start(t, ns, program, j)
	if c.during != nil {
		c.during(r)
	}
	exit := r.wait()

	var edits []func(object)
	if version == spark41 {
		edits = append(edits, withoutSpark4Changes)
	}

	return outcome{
		Exit:     exit,
		Requests: r.requests(),
		Refusal:  r.normalise(refusal.FindString(string(r.stderr.Contents()))),
		State:    r.state(edits...),
	}
}

// withoutSpark4Changes removes the differences that docs/fakesubmit.md lists for Spark 4.
func withoutSpark4Changes(o object) {
	switch o := o.(type) {
	case *corev1.Pod:
		o.Labels["spark-version"] = "any"
		for i, c := range o.Spec.Containers {
			isConnect := func(p corev1.ContainerPort) bool { return p.Name == "spark-connect" }
			o.Spec.Containers[i].Ports = slices.DeleteFunc(c.Ports, isConnect)
		}
	case *corev1.Service:
		o.Spec.Selector["spark-version"] = "any"
		o.Spec.Ports = slices.DeleteFunc(o.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == "spark-connect" })
	case *corev1.PersistentVolumeClaim:
		o.Spec.AccessModes = nil
	}
}

func TestSameAsRealSpark(t *testing.T) {
	for _, c := range configurations {
		if c.versions == nil {
			c.versions = []string{spark35, spark41}
		}
		for _, version := range c.versions {
			t.Run(c.name+"/"+version, func(t *testing.T) {
				g, home, order := NewWithT(t), testenv.Spark(t, version), "apply"
				if version == spark33 {
					order = "create"
				}
				// The JVM lives for seconds, so its optimising compiler only costs time.
				spark := c.outcome(t, []string{filepath.Join(home, "bin", "spark-submit")}, version,
					"SPARK_HOME="+home, "SPARK_SUBMIT_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
				g.Expect(spark.Exit).To(Equal(fmt.Sprint("exit status ", c.exit)))
				g.Expect(spark.Requests).To(ContainElement(HavePrefix("create pods")))
				g.Expect(spark.Refusal != "").To(Equal(c.exit != 0), "a failure, and only a failure, prints the refusal")

				g.Expect(c.outcome(t, fake(t, "--order", order), version)).To(BeComparableTo(spark))
			})
		}
	}
}
