package diagnose

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/spark"
)

const (
	ns      = "etl"
	confMap = "spark-drv-bdf561a2ab1dc067-conf-map"
)

var now = time.Date(2026, 12, 25, 4, 0, 0, 0, time.UTC)

func ago(minutes int) metav1.Time {
	return metav1.NewTime(now.Add(-time.Duration(minutes) * time.Minute))
}

// world starts as a namespace, seen whole, with an hour-old driver in ContainerCreating whose ConfigMap exists.
type world struct {
	*Snapshot
	pod *corev1.Pod
}

func newWorld() *world {
	w := &world{Snapshot: &Snapshot{
		Pods: map[Key]*corev1.Pod{}, Events: map[Key][]Event{}, Newest: now,
		Created:  map[Key]time.Time{{KindConfigMap, ns, confMap}: ago(60).Time},
		Coverage: map[Scope]Coverage{{KindPod, ns}: All, {KindConfigMap, ns}: All},
	}}
	w.pod = w.addPod("job-driver", spark.RoleDriver)
	return w
}

func (w *world) addPod(name, role string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: ns, UID: types.UID(name), CreationTimestamp: ago(60), Labels: map[string]string{spark.LabelRole: role},
		},
		Spec:   corev1.PodSpec{NodeName: "n1", RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "spark-kubernetes-" + role}}},
		Status: corev1.PodStatus{Phase: corev1.PodPending, StartTime: new(ago(60))},
	}
	mount(pod, spark.ConfVolume, configMap(confMap))
	waits(pod, "ContainerCreating", "")
	w.Pods[Key{KindPod, ns, name}] = pod
	return pod
}

// addExecutor adds a running executor of the running driver.
func (w *world) addExecutor() *corev1.Pod {
	executor := w.addPod("job-exec-1", spark.RoleExecutor)
	executor.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: w.pod.Name, UID: w.pod.UID}}
	run(w.pod)
	run(executor)
	return executor
}

func (w *world) dropConfigMap() { clear(w.Created) }
func (w *world) dropDriver()    { delete(w.Pods, Key{KindPod, ns, w.pod.Name}) }

func (w *world) event(minutes int, reason, message string) *Event {
	key := Key{KindPod, ns, w.pod.Name}
	w.Events[key] = append(w.Events[key], Event{w.pod.UID, reason, message, ago(minutes).Time})
	return &w.Events[key][len(w.Events[key])-1]
}

func (w *world) condition(which corev1.PodConditionType, status corev1.ConditionStatus, reason, message string) {
	w.pod.Status.Conditions = append(w.pod.Status.Conditions,
		corev1.PodCondition{Type: which, Status: status, Reason: reason, Message: message, LastTransitionTime: ago(50)})
}

func (w *world) unschedule() {
	w.pod.Spec.NodeName, w.pod.Status = "", corev1.PodStatus{Phase: corev1.PodPending}
}

func (w *world) gate(name string) {
	w.unschedule()
	w.pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: name}}
}

func (w *world) reject() {
	w.pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted", Message: "Pod was rejected: The node had condition: [DiskPressure]. "}
}

func (w *world) finding(name string) Finding {
	for _, f := range Diagnose(w.Snapshot, Options{Now: now, Grace: 2 * time.Minute, MaxWait: DefaultMaxWait}) {
		if f.Name == name {
			return f
		}
	}
	return Finding{}
}

func (f Finding) verdict() string {
	if f.Reapable {
		return fmt.Sprint(f.State, " ", f.Cause, " reapable")
	}
	return fmt.Sprint(f.State, " ", f.Cause)
}

func configMap(name string) corev1.VolumeSource {
	return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
}

func secret(name string) corev1.VolumeSource {
	return corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}
}

func mount(pod *corev1.Pod, name string, source corev1.VolumeSource) {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	container := &pod.Spec.Containers[0]
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: "/" + name})
}

func setState(pod *corev1.Pod, phase corev1.PodPhase, state corev1.ContainerState) {
	pod.Status.Phase = phase
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, State: state}}
}

func waits(pod *corev1.Pod, reason, message string) {
	setState(pod, corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
}

func run(pod *corev1.Pod) { setState(pod, corev1.PodRunning, sidecar().State) }

func exit(pod *corev1.Pod, phase corev1.PodPhase, code int32, minutes int) {
	setState(pod, phase, corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{ExitCode: code, StartedAt: ago(59), FinishedAt: ago(minutes)},
	})
}

func sidecar() corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: "proxy", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: ago(59)}}}
}
