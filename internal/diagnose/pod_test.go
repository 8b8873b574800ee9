package diagnose

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/spark"
)

type example struct {
	name, want string
	arrange    func(*world)
}

func judgeEach(t *testing.T, object string, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			w := newWorld()
			e.arrange(w)
			f := w.finding(object)
			NewWithT(t).Expect(f.verdict()).To(Equal(e.want), "%q", f.Evidence)
		})
	}
}

func TestDriversAndWhatTheyMount(t *testing.T) {
	const reapable, unexplained = "wedged missing-configmap reapable", "unknown not-starting"
	const notFound = `MountVolume.SetUp failed for volume "v" : configmap "` + confMap + `" not found`
	ignore := map[string]string{spark.AnnotationIgnore: "true"}
	judgeEach(t, "job-driver", []example{
		{"no ConfigMap", reapable, (*world).dropConfigMap},
		{"within the grace", "waiting submitting", func(w *world) {
			w.dropConfigMap()
			w.pod.CreationTimestamp = ago(1)
		}},
		{"unscheduled too", reapable, func(w *world) { w.dropConfigMap(); w.unschedule() }},
		{"behind an init container", reapable, func(w *world) {
			w.dropConfigMap()
			waits(w.pod, "PodInitializing", "")
		}},
		{"opted out", "wedged missing-configmap", func(w *world) { w.dropConfigMap(); w.pod.Annotations = ignore }},
		{"namespace opted out", "wedged missing-configmap", func(w *world) {
			w.dropConfigMap()
			w.Namespaces = map[string]metav1.ObjectMeta{ns: {Labels: ignore}}
		}},
		{"opted out by a label", "wedged missing-configmap", func(w *world) {
			w.dropConfigMap()
			w.pod.Labels[spark.AnnotationIgnore] = "true"
		}},
		{"application opted out", "wedged missing-configmap", func(w *world) {
			w.dropConfigMap()
			w.kubeflow("SUBMITTED", "").Annotations = ignore
		}},
		{"deleted after the mount", "blocked image-pull", func(w *world) {
			w.dropConfigMap()
			waits(w.pod, "ErrImagePull", "")
		}},
		{"deleted during the first pull", "waiting image-pulling", func(w *world) {
			w.dropConfigMap()
			w.event(1, "Pulling", "")
		}},
		{"deleted while the sandbox fails", "blocked sandbox-failed", func(w *world) {
			w.dropConfigMap()
			w.event(1, "FailedCreatePodSandBox", "no network")
		}},
		{"a namesake's pull", reapable, func(w *world) {
			w.dropConfigMap()
			w.event(1, "Pulling", "").About = "earlier"
		}},
		{"deleted after the start", "healthy running", func(w *world) { w.dropConfigMap(); run(w.pod) }},
		{"not seen", "unknown mounts-not-seen", func(w *world) {
			w.dropConfigMap()
			clear(w.Coverage)
			w.event(1, "FailedMount", notFound)
		}},
		{"partly seen, with a stale event", "unknown mounts-not-seen", func(w *world) {
			w.dropConfigMap()
			w.Coverage[Scope{KindConfigMap, ns}] = Some
			w.event(30, "FailedMount", notFound)
		}},
		{"just arrived", "waiting starting", func(w *world) {
			w.Created[Key{KindConfigMap, ns, confMap}] = ago(3).Time
			w.event(4, "FailedMount", notFound)
		}},
		{"the user's ConfigMap", "blocked missing-user-configmap", func(w *world) { mount(w.pod, "v", configMap("mine")) }},
		{"projected", "blocked missing-user-configmap", func(w *world) {
			mount(w.pod, "v", corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
				{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: "mine"}}},
			}}})
		}},
		{"optional", unexplained, func(w *world) {
			mount(w.pod, "v", configMap("mine"))
			w.pod.Spec.Volumes[1].ConfigMap.Optional = new(true)
		}},
		{"never mounted", unexplained, func(w *world) {
			w.pod.Spec.Volumes = append(w.pod.Spec.Volumes, corev1.Volume{Name: "v", VolumeSource: configMap("mine")})
		}},
		{"envFrom", "blocked missing-user-secret", func(w *world) { waits(w.pod, "CreateContainerConfigError", `secret "mine" not found`) }},
		{"Secrets not seen", "unknown mounts-not-seen", func(w *world) { mount(w.pod, "v", secret("mine")) }},
		{"the user's Secret", "blocked missing-user-secret", func(w *world) {
			mount(w.pod, "v", secret("mine"))
			w.Coverage[Scope{KindSecret, ns}] = All
		}},
		{"the submitter's Secret", "wedged missing-secret", func(w *world) {
			mount(w.pod, "v", secret("job-bdf561a2ab1dc067-kerberos-keytab"))
			w.Coverage[Scope{KindSecret, ns}] = All
		}},
		{"another volume", "blocked mount-failed", func(w *world) { w.event(2, "FailedAttachVolume", "Multi-Attach error") }},
		{"an event that is said once", "blocked mount-failed", func(w *world) { w.event(40, "FailedAttachVolume", "Multi-Attach error") }},
		{"attached since", unexplained, func(w *world) {
			w.event(40, "FailedAttachVolume", "Multi-Attach error")
			w.event(30, "SuccessfulAttachVolume", "")
		}},
		{"an event that is no longer repeated", unexplained, func(w *world) { w.event(40, "FailedMount", "no route to host") }},
		{"an earlier pod's event", unexplained, func(w *world) { w.event(2, "FailedAttachVolume", "").About = "earlier" }},
	})
}

func TestDriversOnTheirWay(t *testing.T) {
	judgeEach(t, "job-driver", []example{
		{"no room", "waiting unscheduled", func(w *world) {
			w.unschedule()
			w.condition(corev1.PodScheduled, "False", "Unschedulable", "Insufficient cpu")
		}},
		{"no claim", "blocked missing-claim", func(w *world) {
			w.unschedule()
			w.condition(corev1.PodScheduled, "False", "Unschedulable", `0/1 nodes are available: persistentvolumeclaim "a" not found.`)
		}},
		{"silent kubelet", "blocked node-not-ready", func(w *world) { w.pod.Status = corev1.PodStatus{Phase: corev1.PodPending} }},
		{"no network", "blocked sandbox-failed", func(w *world) { w.event(0, "FailedCreatePodSandBox", "no IP addresses") }},
		{"slow pull", "waiting image-pulling", func(w *world) {
			w.event(59, "FailedMount", "x")
			w.event(58, "Pulling", `Pulling image "a"`)
		}},
		{"pulled", "waiting starting", func(w *world) {
			w.event(1, "Pulling", `Pulling image "a"`)
			w.event(1, "Pulled", `Successfully pulled image "a" in 1s`)
		}},
		{"rate limit", "blocked image-pull-throttled", func(w *world) {
			waits(w.pod, "ImagePullBackOff", `Back-off pulling image "a"`)
			w.event(1, "Failed", `Failed to pull image "a": 429 Too Many Requests`)
		}},
		{"an image named ratelimit", "blocked image-pull", func(w *world) { waits(w.pod, "ImagePullBackOff", `Back-off pulling image "ratelimit"`) }},
		{"init container", "waiting initializing", func(w *world) {
			w.dropConfigMap()
			w.pod.Status.InitContainerStatuses = []corev1.ContainerStatus{sidecar()}
		}},
		{"native sidecar crashes", "blocked container-error", func(w *world) {
			w.pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}}}
		}},
		{"a manifest", "unknown no-status", func(w *world) { w.pod.Status = corev1.PodStatus{} }},
	})
}

func TestDriversThatStartedOrEnded(t *testing.T) {
	twins := func(label string) func(*world) {
		return func(w *world) {
			for _, pod := range []*corev1.Pod{w.pod, w.addPod("twin", spark.RoleDriver)} {
				pod.Labels[label] = "job"
				run(pod)
			}
		}
	}
	outlived := func(minutes int) func(*world) {
		return func(w *world) {
			w.pod.Spec.Containers[0].Name = "from-a-template"
			exit(w.pod, corev1.PodRunning, 0, minutes)
			w.pod.Spec.Containers = append([]corev1.Container{{Name: "proxy"}}, w.pod.Spec.Containers...)
			w.pod.Status.ContainerStatuses = append(w.pod.Status.ContainerStatuses, sidecar())
		}
	}
	// What a kubelet writes when it cannot find a container, as after a reboot. Only the last state says that it ran.
	unlocated := &corev1.ContainerStateTerminated{Reason: "ContainerStatusUnknown", ExitCode: 137}
	lose := func(w *world, last *corev1.ContainerStateTerminated) {
		setState(w.pod, corev1.PodFailed, corev1.ContainerState{Terminated: unlocated})
		w.pod.Status.ContainerStatuses[0].LastTerminationState.Terminated = last
	}
	judgeEach(t, "job-driver", []example{
		{"never located", "finished failed-before-start", func(w *world) { lose(w, nil) }},
		{"lost while running", "finished failed", func(w *world) { lose(w, unlocated) }},
		{"lost while running, and waiting again", "finished failed", func(w *world) {
			w.pod.Status.Phase, w.pod.Status.ContainerStatuses[0].LastTerminationState.Terminated = corev1.PodFailed, unlocated
		}},
		{"rejected by a restarted kubelet", "finished failed", func(w *world) {
			exit(w.pod, corev1.PodFailed, 143, 9)
			w.pod.Status.Reason, w.pod.Status.Message = "NodeAffinity", "Pod was rejected: Predicate NodeAffinity failed"
		}},
		{"force-deleted, with a finalizer", "blocked held-by-finalizer", func(w *world) {
			w.pod.DeletionTimestamp, w.pod.DeletionGracePeriodSeconds, w.pod.Finalizers = new(ago(9)), new(int64(0)), []string{"example.com/keep"}
		}},
		{"stuck terminating, with a finalizer", "wedged stuck-terminating", func(w *world) {
			w.pod.DeletionTimestamp, w.pod.DeletionGracePeriodSeconds, w.pod.Finalizers = new(ago(9)), new(int64(30)), []string{"example.com/keep"}
		}},
		{"succeeded", "finished succeeded", func(w *world) {
			w.dropConfigMap()
			exit(w.pod, corev1.PodSucceeded, 0, 9)
		}},
		{"failed", "finished failed", func(w *world) { exit(w.pod, corev1.PodFailed, 1, 9) }},
		{"failed while waiting", "finished failed-before-start", func(w *world) {
			w.dropConfigMap()
			w.pod.Status.Phase = corev1.PodFailed
		}},
		{"evicted", "finished evicted", func(w *world) {
			exit(w.pod, corev1.PodFailed, 137, 9)
			w.pod.Status.Reason = "Evicted"
		}},
		{"node deleted", "finished node-deleted", func(w *world) {
			w.pod.Status, w.pod.DeletionTimestamp = corev1.PodStatus{Phase: corev1.PodFailed}, new(ago(50))
			w.condition(corev1.DisruptionTarget, "True", "DeletionByPodGC", "")
		}},
		{"a disruption alone", "healthy running", func(w *world) {
			run(w.pod)
			w.condition(corev1.DisruptionTarget, "True", "EvictionByEvictionAPI", "")
		}},
		{"terminating", "waiting terminating", func(w *world) {
			w.dropConfigMap()
			w.pod.DeletionTimestamp = new(ago(1))
		}},
		{"stuck terminating", "wedged stuck-terminating", func(w *world) {
			run(w.pod)
			w.pod.DeletionTimestamp = new(ago(9))
		}},
		{"node lost", "blocked node-not-ready", func(w *world) {
			run(w.pod)
			w.condition(corev1.PodReady, "False", "", "")
			w.condition(corev1.ContainersReady, "True", "", "")
		}},
		{"node seen lost", "blocked node-not-ready", func(w *world) {
			run(w.pod)
			w.NodeReady = map[string]corev1.NodeCondition{"n1": {Status: "Unknown", LastTransitionTime: ago(3)}}
		}},
		{"readiness gate", "healthy running", func(w *world) {
			run(w.pod)
			w.condition(corev1.PodReady, "False", "ReadinessGatesNotReady", "")
			w.condition(corev1.ContainersReady, "True", "", "")
		}},
		{"sidecar outlives it", "wedged sidecar-outlives-spark", outlived(9)},
		{"sidecar may yet stop", "waiting sidecar-outlives-spark", outlived(1)},
		{"native sidecar", "waiting terminating", func(w *world) {
			exit(w.pod, corev1.PodRunning, 0, 9)
			w.pod.Spec.TerminationGracePeriodSeconds = new(int64(600))
			w.pod.Status.InitContainerStatuses = []corev1.ContainerStatus{sidecar()}
		}},
		{"two of one batch", "inconsistent duplicate-driver", twins(spark.LabelKyuubiTag)},
		{"two of one name", "healthy running", twins(spark.LabelAppName)},
		{"a retry", "healthy running", func(w *world) {
			twins(spark.LabelKyuubiTag)(w)
			exit(w.Pods[Key{KindPod, ns, "twin"}], corev1.PodFailed, 1, 9)
		}},
	})
}

func TestExecutors(t *testing.T) {
	disowned := func(driversNamespace string) func(*world) {
		return func(w *world) {
			executor := w.addExecutor()
			executor.OwnerReferences, executor.Labels[spark.LabelAppSelector] = nil, "spark-1"
			url := "spark://CoarseGrainedScheduler@job-bdf561a2ab1dc067-driver-svc." + driversNamespace + ".svc:7078"
			executor.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "SPARK_DRIVER_URL", Value: url}}
			w.dropDriver()
		}
	}

	judgeEach(t, "job-exec-1", []example{
		{"with its driver", "healthy running", func(w *world) { w.addExecutor() }},
		{"driver just ended", "waiting orphaned-executor", func(w *world) {
			w.addExecutor()
			exit(w.pod, corev1.PodFailed, 1, 1)
		}},
		{"driver ended", "wedged orphaned-executor", func(w *world) {
			w.addExecutor()
			exit(w.pod, corev1.PodFailed, 1, 9)
		}},
		{"executor without its on-demand claim", "wedged wedged-executor", func(w *world) {
			executor := w.addExecutor()
			claim := corev1.PersistentVolumeClaimVolumeSource{ClaimName: "job-exec-1-pvc-0"}
			executor.Spec = corev1.PodSpec{Volumes: []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &claim}}}}
			executor.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
				Type: corev1.PodScheduled, Status: "False", Message: `persistentvolumeclaim "job-exec-1-pvc-0" not found`,
			}}}
		}},
		{"driver gone", "wedged orphaned-executor", func(w *world) { w.addExecutor(); w.dropDriver() }},
		{"driver replaced", "wedged orphaned-executor", func(w *world) { w.addExecutor(); w.pod.UID = "new" }},
		{"driver not seen", "unknown driver-not-seen", func(w *world) {
			w.addExecutor()
			w.dropDriver()
			clear(w.Coverage)
		}},
		{"driver still owns a ConfigMap", "unknown driver-not-seen", func(w *world) {
			w.addExecutor()
			w.dropDriver()
			w.Owners = map[types.UID]bool{w.pod.UID: true}
		}},
		{"its owner reference was collected", "wedged orphaned-executor", disowned(ns)},
		{"its driver is in another namespace", "healthy running", disowned("other")},
		{"client mode", "healthy running", func(w *world) { w.addExecutor().OwnerReferences = nil; w.dropDriver() }},
		{"no ConfigMap", "wedged missing-configmap", func(w *world) {
			executor := w.addExecutor()
			waits(executor, "ContainerCreating", "")
			mount(executor, "v", configMap("spark-exec-bdf561a2ab1dc067-conf-map"))
		}},
	})
}
