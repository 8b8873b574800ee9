package reaper_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/reaper"
)

var (
	created  = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	defaults = reaper.Rules{Grace: reaper.DefaultGrace}
)

func pending(changes ...gt.Change) *corev1.Pod {
	return gt.Driver("etl", append([]gt.Change{func(pod *corev1.Pod) {
		pod.CreationTimestamp, pod.Status.Phase = metav1.NewTime(created), corev1.PodPending
	}}, changes...)...)
}

func all(p reaper.Presence) func(reaper.Ref) reaper.Presence {
	return func(reaper.Ref) reaper.Presence { return p }
}

func phase(p corev1.PodPhase) gt.Change { return func(pod *corev1.Pod) { pod.Status.Phase = p } }

func container(status corev1.ContainerStatus) gt.Change {
	return func(pod *corev1.Pod) { pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, status) }
}

func waiting(reason string) gt.Change {
	state := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
	return container(corev1.ContainerStatus{State: state})
}

var (
	running    = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	terminated = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
)

// protections each put a driver out of the reaper's reach, whatever else is true of it.
var protections = map[string]gt.Change{
	"running":      phase(corev1.PodRunning),
	"succeeded":    phase(corev1.PodSucceeded),
	"failed":       phase(corev1.PodFailed),
	"out of touch": phase(corev1.PodUnknown),

	"a container runs":      container(corev1.ContainerStatus{State: running}),
	"a container ran":       container(corev1.ContainerStatus{LastTerminationState: terminated}),
	"a container restarted": container(corev1.ContainerStatus{RestartCount: 1}),
	"an init container ended": func(pod *corev1.Pod) {
		pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{State: terminated}}
	},

	"a bad image": waiting("ImagePullBackOff"),
	"a sandbox": func(pod *corev1.Pod) {
		pod.Status.Conditions = append(pod.Status.Conditions,
			corev1.PodCondition{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionTrue})
	},
	"terminating": func(pod *corev1.Pod) { pod.DeletionTimestamp = &pod.CreationTimestamp },
	"opted out":   gt.Annotation(spark.AnnotationIgnore, "yes"),
	"not Spark's": func(pod *corev1.Pod) { delete(pod.Labels, spark.LabelRole) },
	"undated":     func(pod *corev1.Pod) { pod.CreationTimestamp = metav1.Time{} },
	"optional":    func(pod *corev1.Pod) { pod.Spec.Volumes[0].ConfigMap.Optional = new(true) },
	"unmounted":   func(pod *corev1.Pod) { pod.Spec.Containers[0].VolumeMounts[0].Name = "other" },
	"the user's":  func(pod *corev1.Pod) { pod.Spec.Volumes[0].ConfigMap.Name = "spark-defaults" },
}

// distractions neither protect a driver nor condemn one.
var distractions = []gt.Change{
	gt.Gated,
	waiting("ContainerCreating"),
	waiting("PodInitializing"),
	gt.Label(spark.LabelKyuubiTag, "batch"),
	gt.Annotation(spark.AnnotationIgnore, "false"),
	gt.Of(spark.KubeflowDialect, "etl", "uid"),
	gt.Mount("hadoop-properties", gt.ConfigMap("etl-hadoop-config")),
	gt.Mount("extra", gt.ConfigMap("spark-drv-extra-conf-map")),
	gt.Mount("kerberos-keytab", gt.Secret("etl-kerberos-keytab")),
	func(pod *corev1.Pod) { pod.Spec.NodeName = "node" },
	func(pod *corev1.Pod) { pod.Spec.HostNetwork, pod.Status.PodIP = true, "192.0.2.1" },
	func(pod *corev1.Pod) {
		pod.Spec.Volumes = append(pod.Spec.Volumes,
			corev1.Volume{Name: "agent", VolumeSource: gt.ConfigMap("agent-0123456789abcdef-krb5-file")})
		pod.Spec.Containers = append(pod.Spec.Containers,
			corev1.Container{Name: "agent", VolumeMounts: []corev1.VolumeMount{{Name: "agent"}}})
	},
}

func TestReapsExactlyWhatNothingProtects(t *testing.T) {
	g := NewWithT(t)
	random := rand.New(rand.NewPCG(1, 2))
	names, reaped := slices.Sorted(maps.Keys(protections)), 0
	for i := range 20000 {
		pod := pending()
		for _, change := range distractions {
			if random.IntN(3) == 0 {
				change(pod)
			}
		}

		var protected []string
		for range random.IntN(3) {
			name := names[random.IntN(len(names))]
			protections[name](pod)
			protected = append(protected, name)
		}

		rules := reaper.Rules{
			Grace:             time.Duration(1+random.IntN(120)) * time.Second,
			MissingSecrets:    random.IntN(2) == 0,
			OrphanedExecutors: random.IntN(2) == 0,
		}
		age := time.Duration(random.Int64N(int64(5 * time.Minute)))
		conf := reaper.Presence(random.IntN(3))

		facts := reaper.Facts{Now: created.Add(age), Lookup: func(ref reaper.Ref) reaper.Presence {
			if ref.Name == gt.ConfMap("etl") {
				return conf
			}
			return reaper.Absent
		}}
		if random.IntN(10) == 0 {
			facts.NamespaceAnnotations = map[string]string{spark.AnnotationIgnore: "true"}
			protected = append(protected, "namespace")
		}
		facts.Events = []corev1.Event{{Reason: "FailedMount", Count: random.Int32N(1000)}}
		if random.IntN(10) == 0 {
			facts.Events = append(facts.Events, corev1.Event{Reason: "Pulling"})
			protected = append(protected, "pulling")
		}
		if random.IntN(10) == 0 {
			facts.OperatorSubmitting = true
			protected = append(protected, "submitting")
		}

		want := len(protected) == 0 && conf == reaper.Absent && age >= rules.Grace+time.Second
		d := reaper.Decide(pod, facts, rules)
		g.Expect(d.Verdict == reaper.Reap).To(
			Equal(want), "case %d: protected by %v, age %s, %+v: %+v", i, protected, age, rules, d)

		if want {
			reaped++
		}
	}
	g.Expect(reaped).To(BeNumerically(">", 1000))
}

func TestVerdicts(t *testing.T) {
	g := NewWithT(t)
	due := created.Add(reaper.DefaultGrace + time.Second)
	decide := func(now time.Time, lookup func(reaper.Ref) reaper.Presence) reaper.Decision {
		return reaper.Decide(pending(), reaper.Facts{Now: now, Lookup: lookup}, defaults)
	}
	g.Expect(decide(due.Add(-1), all(reaper.Absent))).To(And(HaveField("Verdict", reaper.Wait), HaveField("Due", due)))
	g.Expect(decide(due, nil).Verdict).To(Equal(reaper.Unknown))
	g.Expect(decide(due, all(reaper.Present)).Verdict).To(Equal(reaper.Leave))
	g.Expect(decide(due, all(reaper.Absent))).To(And(
		HaveField("Verdict", reaper.Reap), HaveField("Cause", reaper.MissingConfigMap),
		HaveField("Missing", ConsistOf(reaper.Ref{Kind: reaper.ConfigMap, Name: gt.ConfMap("etl")}))))
}

func TestSaysWhyItLeavesADriverToItsOperator(t *testing.T) {
	facts := reaper.Facts{Now: created.Add(time.Hour), Lookup: all(reaper.Absent), OperatorSubmitting: true}

	NewWithT(t).Expect(reaper.Decide(pending(), facts, defaults)).To(And(
		HaveField("Verdict", reaper.Leave),
		HaveField("Reason", ContainSubstring("its operator is still submitting it"))))
}

func TestKnowsEachSubmittersNames(t *testing.T) {
	for _, test := range []struct{ volume, name string }{
		{spark.ConfVolume, "etl-0-spark-drv-conf-map"}, // the Apache operator
		{"spark-conf-volume", "etl-bdf561a2ab1dc067-driver-conf-map"},
		{"spark-conf-volume", "etl-1767268800000-driver-conf-map"}, // Spark 2.4
		{"hadoop-properties", "etl-bdf561a2ab1dc067-hadoop-config"},
		{"krb5-file", "etl-bdf561a2ab1dc067-krb5-file"},
		{"pod-template-volume", "etl-bdf561a2ab1dc067-driver-podspec-conf-map"},
	} {
		g := NewWithT(t)
		pod := pending(func(pod *corev1.Pod) { pod.Spec.Volumes = nil }, gt.Mount(test.volume, gt.ConfigMap(test.name)))
		d := reaper.Decide(pod, reaper.Facts{Now: created.Add(time.Hour), Lookup: all(reaper.Absent)}, defaults)
		g.Expect(d.Missing).To(ConsistOf(HaveField("Name", test.name)))
		g.Expect(spark.MaybeSubmitted(test.name)).To(BeTrue(), "the cache must keep %s", test.name)
	}
}

// Users put their own ConfigMaps behind Spark's volumes, and name them after dates and commits.
func TestLeavesNamesThatOnlyLookGenerated(t *testing.T) {
	for name, volume := range map[string]string{
		"etl-202601011200-hadoop-config":   "hadoop-properties",
		"etl-20260101120000-hadoop-config": "hadoop-properties",
		"etl-1767268800000-hadoop-config":  "hadoop-properties",
		"etl-3f9a1c07be42-krb5-file":       "krb5-file",
		"etl-conf-map":                     spark.ConfVolume,
	} {
		pod := pending(func(pod *corev1.Pod) { pod.Spec.Volumes = nil }, gt.Mount(volume, gt.ConfigMap(name)))
		d := reaper.Decide(pod, reaper.Facts{Now: created.Add(time.Hour), Lookup: all(reaper.Absent)}, defaults)
		NewWithT(t).Expect(d.Verdict).To(Equal(reaper.Leave), name)
	}
}

func TestExecutors(t *testing.T) {
	owned := func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "driver", UID: "uid"}}
	}
	ofApplication := gt.Of(spark.KubeflowDialect, "etl", "uid")
	clientMode := gt.Env("SPARK_DRIVER_URL", "spark://x@my-driver-svc.ns.svc:7078")
	finished := func(pod *corev1.Pod) {
		owned(pod)
		pod.Status.Phase = corev1.PodFailed
	}

	for name, test := range map[string]struct {
		change        gt.Change
		owner, driver reaper.Presence
		want          reaper.Verdict
	}{
		"its owner is gone":            {owned, reaper.Absent, reaper.Absent, reaper.Reap},
		"its owner is a notebook":      {owned, reaper.Present, reaper.Absent, reaper.Leave},
		"its owner could not be read":  {owned, reaper.Unread, reaper.Absent, reaper.Unknown},
		"its driver was replaced":      {owned, reaper.Absent, reaper.Present, reaper.Leave},
		"only its application owns it": {ofApplication, reaper.Unread, reaper.Absent, reaper.Leave},
		"client mode":                  {clientMode, reaper.Absent, reaper.Absent, reaper.Leave},
		"it has finished":              {finished, reaper.Absent, reaper.Absent, reaper.Leave},
	} {
		g := NewWithT(t)
		pod := pending(gt.Executor("etl"), phase(corev1.PodRunning), test.change)
		facts := reaper.Facts{Now: created.Add(time.Hour), Lookup: func(ref reaper.Ref) reaper.Presence {
			return map[reaper.Kind]reaper.Presence{reaper.Owner: test.owner, reaper.Driver: test.driver}[ref.Kind]
		}}
		g.Expect(reaper.Decide(pod, facts, reaper.Rules{OrphanedExecutors: true}).Verdict).To(Equal(test.want), name)
		g.Expect(reaper.Decide(pod, facts, defaults).Verdict).To(Equal(reaper.Leave), name)
	}
}
