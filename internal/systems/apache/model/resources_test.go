package model

import (
	"testing"

	"github.com/magiconair/properties"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/internal/spark"
)

func podFor(g Gomega, spec string) (*corev1.Pod, error) {
	app := newApplication()
	g.Expect(yaml.Unmarshal([]byte("metadata: {name: etl, uid: u1}\nspec: "+spec), app)).To(Succeed())
	return driverPod(app)
}

func TestDriverPodKeepsTheTemplateAndAddsSparksSettings(t *testing.T) {
	g := NewWithT(t)
	pod, err := podFor(g, `
  sparkConf:
    spark.kubernetes.container.image: spark
    spark.kubernetes.container.image.pullSecrets: a, b
    spark.kubernetes.driverEnv.MODE: fast
    spark.kubernetes.driver.request.cores: 10m
  driverSpec:
    podTemplateSpec:
      metadata: {finalizers: [example.com/keep], labels: {team: data, spark-role: other}}
      spec:
        nodeName: n1
        tolerations: [{operator: Exists}]
        securityContext: {runAsUser: 185}
        volumes: [{name: scratch, emptyDir: {}}]`)
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(pod.Name).To(Equal("etl-0-driver"))
	g.Expect(pod.Finalizers).To(ConsistOf("example.com/keep"))
	g.Expect(pod.Labels).To(And(
		HaveKeyWithValue("team", "data"),
		HaveKeyWithValue(spark.LabelRole, "driver"),
		HaveKeyWithValue(spark.LabelApacheApp, "etl"),
	))
	g.Expect(pod.OwnerReferences).To(ConsistOf(metav1.OwnerReference{
		APIVersion: "spark.apache.org/v1", Kind: "SparkApplication", Name: "etl", UID: "u1", BlockOwnerDeletion: new(true),
	}))

	g.Expect(pod.Spec.NodeName).To(Equal("n1"))
	g.Expect(pod.Spec.Tolerations).To(HaveLen(1))
	g.Expect(pod.Spec.SecurityContext.RunAsUser).To(HaveValue(BeEquivalentTo(185)))
	g.Expect(pod.Spec.ImagePullSecrets).To(HaveExactElements(HaveField("Name", "a"), HaveField("Name", "b")))
	g.Expect(pod.Spec.Volumes).To(HaveExactElements(HaveField("Name", "scratch"), HaveField("Name", spark.ConfVolume)))

	driver := pod.Spec.Containers[0]
	g.Expect(driver.Image).To(Equal("spark"))
	g.Expect(driver.Env).To(ConsistOf(corev1.EnvVar{Name: "MODE", Value: "fast"}))
	g.Expect(driver.Resources.Requests.Cpu().String()).To(Equal("10m"))
}

func TestDriverPodNamesWhatItCannotDo(t *testing.T) {
	g := NewWithT(t)
	for spec, cause := range map[string]string{
		`{}`: "set spark.kubernetes.container.image",
		`{sparkConf: {spark.kubernetes.container.image: spark, spark.driver.cores: many}}`: `"many"`,
		`{applicationTolerations: {instanceConfig: {initExecutors: 1}}}`:                   "no executors",
	} {
		g.Expect(podFor(g, spec)).Error().To(MatchError(ContainSubstring(cause)))
	}
}

func TestTheConfigMapReadsBackAsTheSparkConf(t *testing.T) {
	g, app := NewWithT(t), newApplication()
	app.Spec.SparkConf = map[string]string{
		"spark.a key: b": ` C:\jars = ${spark.self}`,
		"spark.self":     "${spark.self}\nnaïve",
	}

	configMap, err := driverConfigMap(app, &corev1.Pod{})
	g.Expect(err).NotTo(HaveOccurred())

	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	g.Expect(loader.LoadBytes([]byte(configMap.Data["spark.properties"]))).To(HaveField("Map()", app.Spec.SparkConf))
}
