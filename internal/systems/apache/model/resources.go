package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sparkgap/sparkgap/internal/spark"
)

const confDir = "/opt/spark/conf"

// appID names the first attempt, which is the only one that the model makes.
func (a *application) appID() string         { return a.Name + "-0" }
func (a *application) driverName() string    { return a.appID() + "-driver" }
func (a *application) configMapName() string { return a.appID() + "-spark-drv-conf-map" }

// prefixed returns the Spark properties that start with prefix, without it.
func (a *application) prefixed(prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range a.Spec.SparkConf {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			found[name] = value
		}
	}
	return found
}

// driverPod lays Spark's and the operator's settings over the application's pod template.
func driverPod(app *application) (*corev1.Pod, error) {
	if t := app.Spec.Tolerations; t.Restart.Policy != "Never" || t.Instances.InitExecutors > 0 || t.Instances.MinExecutors > 0 {
		return nil, errors.New("this model has no restarts and no executors: remove restartConfig and instanceConfig")
	}
	conf, template := app.Spec.SparkConf, app.Spec.DriverSpec.PodTemplateSpec.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.Namespace = app.driverName(), app.Namespace
	pod.Labels = labels.Merge(labels.Merge(pod.Labels, app.prefixed("spark.kubernetes.driver.label.")), labels.Set{
		spark.LabelApacheOperator: "spark-kubernetes-operator",
		spark.LabelApacheApp:      app.Name,
		spark.LabelRole:           spark.RoleDriver,
		spark.LabelAppSelector:    app.appID(),
		spark.LabelAppName:        app.Name,
		spark.LabelVersion:        app.Spec.RuntimeVersions.SparkVersion,
	})
	pod.Annotations = labels.Merge(pod.Annotations, app.prefixed("spark.kubernetes.driver.annotation."))
	pod.OwnerReferences = append(pod.OwnerReferences, owner(spark.Apache.String(), spark.ApplicationKind, app))

	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	pod.Spec.ServiceAccountName = cmp.Or(conf["spark.kubernetes.authenticate.driver.serviceAccountName"], pod.Spec.ServiceAccountName)
	pod.Spec.NodeSelector = labels.Merge(pod.Spec.NodeSelector, app.prefixed("spark.kubernetes.node.selector."))
	for name := range strings.SplitSeq(conf["spark.kubernetes.container.image.pullSecrets"], ",") {
		if name = strings.TrimSpace(name); name != "" {
			pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
		}
	}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
		Name: spark.ConfVolume,
		VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: app.configMapName()},
		}},
	})
	if len(pod.Spec.Containers) == 0 {
		pod.Spec.Containers = make([]corev1.Container, 1)
	}
	if err := configureDriver(&pod.Spec.Containers[0], app); err != nil {
		return nil, err
	}
	return pod, nil
}

func configureDriver(c *corev1.Container, app *application) error {
	conf := app.Spec.SparkConf
	c.Name = cmp.Or(c.Name, spark.DriverContainer)
	c.Image = cmp.Or(conf["spark.kubernetes.driver.container.image"], conf["spark.kubernetes.container.image"])
	if c.Image == "" {
		return errors.New("the driver has no image: set spark.kubernetes.container.image in sparkConf")
	}
	c.ImagePullPolicy = cmp.Or(corev1.PullPolicy(conf["spark.kubernetes.container.image.pullPolicy"]), corev1.PullIfNotPresent)
	c.Args = append(c.Args, "driver", "--properties-file", confDir+"/spark.properties")
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: spark.ConfVolume, MountPath: confDir})
	env := app.prefixed("spark.kubernetes.driverEnv.")
	for _, name := range slices.Sorted(maps.Keys(env)) {
		c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: env[name]})
	}
	cores := cmp.Or(conf["spark.kubernetes.driver.request.cores"], conf["spark.driver.cores"], "1")
	cpu, err := resource.ParseQuantity(cores)
	if err != nil {
		return fmt.Errorf("the driver's cores, %q, are not a quantity such as 1 or 100m", cores)
	}
	if c.Resources.Requests == nil {
		c.Resources.Requests = corev1.ResourceList{}
	}
	c.Resources.Requests[corev1.ResourceCPU] = cpu
	return nil
}

func driverService(app *application, driver *corev1.Pod) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: dependant(app.appID()+"-driver-svc", driver),
		Spec: corev1.ServiceSpec{
			ClusterIP: corev1.ClusterIPNone,
			Selector:  map[string]string{spark.LabelAppSelector: app.appID(), spark.LabelRole: spark.RoleDriver},
			Ports: []corev1.ServicePort{
				{Name: "driver-rpc-port", Port: 7078}, {Name: "blockmanager", Port: 7079}, {Name: "spark-ui", Port: 4040},
			},
		},
	}
}

func driverConfigMap(app *application, driver *corev1.Pod) *corev1.ConfigMap {
	escape := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "=", `\=`, ":", `\:`, " ", `\ `).Replace
	var properties strings.Builder
	for _, key := range slices.Sorted(maps.Keys(app.Spec.SparkConf)) {
		fmt.Fprintf(&properties, "%s=%s\n", escape(key), escape(app.Spec.SparkConf[key]))
	}
	return &corev1.ConfigMap{
		ObjectMeta: dependant(app.configMapName(), driver),
		Immutable:  new(true),
		Data:       map[string]string{"spark.properties": properties.String()},
	}
}

func dependant(name string, driver *corev1.Pod) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: driver.Labels, OwnerReferences: []metav1.OwnerReference{owner("v1", "Pod", driver)}}
}

// owner is never a controller reference.
func owner(apiVersion, kind string, o metav1.Object) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: apiVersion, Kind: kind, Name: o.GetName(), UID: o.GetUID(), BlockOwnerDeletion: new(true)}
}
