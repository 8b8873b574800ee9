package fakesubmit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// driver is the pod and the objects that go with it.
type driver struct {
	pod        corev1.Pod
	container  corev1.Container // Spark's own; joins the pod last
	dependants []dependant      // in the order in which Spark writes them
	properties conf             // what the driver will read from its conf ConfigMap
}

// dependant is an object that the driver pod comes to own.
type dependant struct {
	step     string
	resource apiResource
	object   metav1.Object
}

// features are Spark's feature steps in Spark's order, which decides the order of the writes.
var features = []func(*application, *driver) error{
	loadTemplate,
	addBasics,
	addResources,
	addCredentials,
	addService,
	addNetworkPolicy,
	addSecrets,
	addVolumes,
	addCommand,
	addHadoopConf,
	addKerberos,
	addExecutorTemplate,
	addLocalDirs,
	addSparkConf,
}

func buildDriver(app *application) (*driver, error) {
	d := &driver{properties: maps.Clone(app.conf)}
	for _, feature := range features {
		if err := feature(app, d); err != nil {
			return nil, err
		}
	}

	d.pod.TypeMeta = typeMeta("Pod")
	d.pod.Namespace = app.namespace
	d.pod.Spec.Containers = append(d.pod.Spec.Containers, d.container)

	for _, dep := range d.dependants {
		dep.object.SetNamespace(app.namespace)
	}

	if app.order == orderCreate {
		slices.SortStableFunc(d.dependants, byKindThenName)
	}
	return d, nil
}

// byKindThenName is how the fabric8 client of Spark 3.3 sorts a list of objects, so there the conf ConfigMap need
// not be last.
func byKindThenName(a, b dependant) int {
	kinds := []apiResource{secrets, services, claims, configMaps}
	return cmp.Or(
		cmp.Compare(slices.Index(kinds, a.resource), slices.Index(kinds, b.resource)),
		cmp.Compare(a.object.GetName(), b.object.GetName()),
	)
}

// loadTemplate starts from the user's pod, and takes Spark's container out of it: the named one, else the first.
func loadTemplate(app *application, d *driver) error {
	const key = "spark.kubernetes.driver.podTemplateFile"
	if app.conf[key] == "" {
		return nil
	}

	if err := readPod(localPath(app.conf[key]), &d.pod); err != nil {
		return fmt.Errorf("Could not load pod from template file %q (%s): %w", app.conf[key], key, err)
	}

	containers := d.pod.Spec.Containers
	name := app.conf["spark.kubernetes.driver.podTemplateContainerName"]
	index := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name })
	if name != "" && index < 0 {
		app.log.warnf("specified container %s not found on pod template, falling back to taking the first container", name)
	}
	if name == "" || index < 0 {
		index = 0
	}

	if len(containers) > 0 {
		d.container = containers[index]
		d.pod.Spec.Containers = slices.Delete(containers, index, index+1)
	}
	return nil
}

func readPod(path string, pod *corev1.Pod) error {
	text, err := readText(path)
	if err != nil {
		return err
	}

	if err := yaml.Unmarshal(text, pod); err != nil {
		return err
	}

	if pod.Kind != "" && pod.Kind != "Pod" {
		return fmt.Errorf("it holds a %q, not a Pod", pod.Kind)
	}
	return nil
}

func (d *driver) setEnv(name, value string) {
	d.container.Env = append(d.container.Env, corev1.EnvVar{Name: name, Value: value})
}

func (d *driver) mount(mount corev1.VolumeMount, source corev1.VolumeSource) {
	d.pod.Spec.Volumes = append(d.pod.Spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: source})
	d.container.VolumeMounts = append(d.container.VolumeMounts, mount)
}

func (d *driver) addDependant(step string, resource apiResource, object metav1.Object) {
	d.dependants = append(d.dependants, dependant{step: step, resource: resource, object: object})
}

func (d *driver) addConfigMap(step, name string, data map[string]string) {
	d.addDependant(step, configMaps, &corev1.ConfigMap{
		TypeMeta:   typeMeta("ConfigMap"),
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Immutable:  new(true),
		Data:       data,
	})
}

func (d *driver) addSecret(step, name string, data map[string][]byte) {
	d.addDependant(step, secrets, &corev1.Secret{
		TypeMeta:   typeMeta("Secret"),
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Immutable:  new(true),
		Data:       data,
	})
}

func typeMeta(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

func fromConfigMap(name string, items ...corev1.KeyToPath) corev1.VolumeSource {
	return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: name},
		Items:                items,
	}}
}

func fromSecret(name string) corev1.VolumeSource {
	return corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}
}

// overlay returns base with the entries of each layer added.
func overlay(base map[string]string, layers ...map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, base)
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}
