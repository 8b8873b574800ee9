package bench

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// kind is what becomes of a driver.
type kind int

const (
	wedged  kind = iota // never gets its ConfigMap
	slow                // gets its ConfigMap half way through the grace
	running             // has its ConfigMap, and a kubelet that starts it
	waiting             // has its ConfigMap, and no kubelet
)

type driver struct {
	kind      kind
	pod       *corev1.Pod
	configMap *corev1.ConfigMap
}

// driver returns a pod in the shape that spark-submit gives it, except that it names its node, which keeps the
// scheduler out, and has no termination grace, so that it goes without a kubelet.
func (w *world) driver(namespace string, kind kind) driver {
	serial := w.serial.Add(1)
	app := fmt.Sprintf("spark-%032x", serial)
	configMap := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprintf("spark-drv-%016x-conf-map", serial)},
		Immutable:  new(true),
		Data:       map[string]string{"spark.properties": "spark.app.id=" + app + "\n"},
	}

	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace,
			Name:      fmt.Sprintf("etl-%016x-driver", serial),
			Labels: map[string]string{
				spark.LabelRole:        spark.RoleDriver,
				spark.LabelAppSelector: app,
				spark.LabelAppName:     "etl",
				spark.LabelVersion:     "3.5.3",
			},
		},
		Spec: corev1.PodSpec{
			NodeName:                      emptyNode,
			RestartPolicy:                 corev1.RestartPolicyNever,
			TerminationGracePeriodSeconds: new(int64(0)),
			Containers:                    []corev1.Container{driverContainer(w.cluster.Info().Image, app)},
			Volumes:                       driverVolumes(configMap.Name),
		},
	}

	// The sweeper goes by FailedMount events, which only a kubelet makes.
	if kind == running || name(namespace) == sweeper {
		pod.Spec.NodeName = w.realNode
	}
	assign(pod, name(namespace))

	return driver{kind: kind, pod: pod, configMap: configMap}
}

const (
	confDir       = "/opt/spark/conf"
	scratchDir    = "/var/data/spark-local"
	scratchVolume = "spark-local-dir-1"
)

func driverContainer(image, app string) corev1.Container {
	podIP := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}

	return corev1.Container{
		Name:  spark.DriverContainer,
		Image: image,
		Args:  []string{"driver", "--properties-file", confDir + "/spark.properties", "--class", "Etl", "local:///etl.jar"},
		Ports: []corev1.ContainerPort{
			{Name: "driver-rpc-port", ContainerPort: 7078},
			{Name: "blockmanager", ContainerPort: 7079},
			{Name: "spark-ui", ContainerPort: 4040},
		},
		Env: []corev1.EnvVar{
			{Name: "SPARK_USER", Value: "spark"},
			{Name: "SPARK_APPLICATION_ID", Value: app},
			{Name: "SPARK_DRIVER_BIND_ADDRESS", ValueFrom: podIP},
			{Name: "SPARK_LOCAL_DIRS", Value: scratchDir},
			{Name: "SPARK_CONF_DIR", Value: confDir},
		},
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse("1m"),
				corev1.ResourceMemory: resource.MustParse("1Mi"),
			},
			Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1408Mi")},
		},
		VolumeMounts: []corev1.VolumeMount{
			{Name: scratchVolume, MountPath: scratchDir},
			{Name: spark.ConfVolume, MountPath: confDir},
		},
	}
}

func driverVolumes(configMap string) []corev1.Volume {
	conf := &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: configMap},
		Items:                []corev1.KeyToPath{{Key: "spark.properties", Path: "spark.properties"}},
	}

	return []corev1.Volume{
		{Name: scratchVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		{Name: spark.ConfVolume, VolumeSource: corev1.VolumeSource{ConfigMap: conf}},
	}
}

// assign gives a pod what its contender needs to act on it, and keeps the guard, which watches every namespace, away.
func assign(pod *corev1.Pod, to name) {
	if to == guard || to == filler || to == storm {
		return
	}

	pod.Annotations = map[string]string{spark.AnnotationIgnore: "true"}
	switch to {
	case descheduler:
		pod.Annotations["descheduler.alpha.kubernetes.io/evict"] = "true"
	case sweeper:
		pod.Labels[spark.LabelKyuubiTag] = pod.Name
	}
}
