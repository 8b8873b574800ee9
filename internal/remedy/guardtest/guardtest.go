// Package guardtest builds the objects that the remedies' tests put on a cluster or in front of a decision.
package guardtest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// Change alters a pod.
type Change func(*corev1.Pod)

// ConfMap is the name of the ConfigMap that Driver(name) mounts.
func ConfMap(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("spark-drv-%x-conf-map", sum[:8])
}

// Driver returns a driver pod as spark-submit creates it.
func Driver(name string, changes ...Change) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{spark.LabelRole: spark.RoleDriver, spark.LabelAppSelector: "spark-" + name},
		},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: spark.DriverContainer, Image: "spark:test"}},
		},
	}
	Mount(spark.ConfVolume, ConfigMap(ConfMap(name)))(pod)
	for _, change := range changes {
		change(pod)
	}
	return pod
}

// Executor turns a driver into an executor of the named driver's application.
func Executor(driver string) Change {
	return func(pod *corev1.Pod) {
		pod.Labels[spark.LabelRole], pod.Labels[spark.LabelAppSelector] = spark.RoleExecutor, "spark-"+driver
		pod.Spec.Volumes, pod.Spec.Containers[0].VolumeMounts, pod.Spec.Containers[0].Name = nil, nil, spark.ExecutorContainer
	}
}

// ConfigMap is a required ConfigMap.
func ConfigMap(name string) corev1.VolumeSource {
	return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
}

// Secret is a required Secret.
func Secret(name string) corev1.VolumeSource {
	return corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}
}

// Mount adds a volume, and mounts it in the first container.
func Mount(volume string, source corev1.VolumeSource) Change {
	return func(pod *corev1.Pod) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volume, VolumeSource: source})
		c := &pod.Spec.Containers[0]
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: "/mnt/" + volume})
	}
}

// Label sets a label.
func Label(key, value string) Change {
	return func(pod *corev1.Pod) { pod.Labels[key] = value }
}

// Annotation sets an annotation.
func Annotation(key, value string) Change {
	return func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
}

// Env sets a variable in the first container.
func Env(name, value string) Change {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: name, Value: value})
	}
}

// Gated keeps a pod from the scheduler, so that nothing but the test and the guard changes it.
func Gated(pod *corev1.Pod) {
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "sparkgap.dev/test"}}
}

// Rejected has the kubelet of a node refuse the pod, which leaves it Failed with no container statuses.
func Rejected(node string) Change {
	return func(pod *corev1.Pod) {
		pod.Spec.NodeName, pod.Spec.NodeSelector = node, map[string]string{"sparkgap.dev/no-such-label": "true"}
	}
}

// Of gives a driver the owner and the labels that an operator would.
func Of(operator schema.GroupVersion, app string, uid types.UID) Change {
	return func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: operator.String(), Kind: spark.ApplicationKind, Name: app, UID: uid}}
		if operator == spark.Apache {
			pod.Labels[spark.LabelApacheApp] = app
			return
		}
		pod.Labels[spark.LabelKubeflowApp], pod.Labels[spark.LabelKubeflowLaunched] = app, "true"
		pod.Labels[spark.LabelKubeflowSubmissionID] = "submission-of-" + pod.Name
	}
}

// Application returns the least SparkApplication that the Apache operator's schema accepts.
func Application(operator schema.GroupVersion, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": operator.String(), "kind": spark.ApplicationKind, "metadata": map[string]any{"name": name},
		"spec": map[string]any{"runtimeVersions": map[string]any{"sparkVersion": "4.0.0"}},
	}}
}

// Applications is the resource of one operator's applications.
func Applications(client dynamic.Interface, operator schema.GroupVersion) dynamic.NamespaceableResourceInterface {
	return client.Resource(operator.WithResource("sparkapplications"))
}

// DriverRequested is a status patch that leaves an Apache application as its operator does after creating a driver.
const DriverRequested = `{"status": {
	"currentState": {"currentStateSummary": "DriverRequested", "lastObservedDriverStatus": {"phase": "Pending"}},
	"stateTransitionHistory": {"0": {"currentStateSummary": "Submitted"}, "1": {"currentStateSummary": "DriverRequested"}}}}`

// InstallCRD creates an operator's definition, unless it exists, and waits until it is served.
func InstallCRD(ctx context.Context, client dynamic.Interface, operator schema.GroupVersion, manifest []byte) error {
	var crd unstructured.Unstructured
	if err := yaml.Unmarshal(manifest, &crd); err != nil {
		return err
	}
	definitions := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	if _, err := client.Resource(definitions).Create(ctx, &crd, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the definition is not served"))
	defer cancel()
	return kube.Until(ctx, func(ctx context.Context) error {
		_, err := Applications(client, operator).List(ctx, metav1.ListOptions{Limit: 1})
		return err
	})
}
