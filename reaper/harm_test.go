package reaper_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/reaper"
)

func driverURL(host string) gt.Change {
	return gt.Env("SPARK_DRIVER_URL", "spark://CoarseGrainedScheduler@"+host+":7078")
}

func TestAnExecutorIsNoOrphanWithoutProofOfADriverPod(t *testing.T) {
	rules := reaper.Rules{OrphanedExecutors: true}
	facts := reaper.Facts{Now: created.Add(time.Hour), Lookup: all(reaper.Absent)}
	operatorsLabel := gt.Label(spark.LabelKubeflowApp, "etl")

	for name, changes := range map[string][]gt.Change{
		"a driver in another namespace": {driverURL("etl-0123456789abcdef-driver-svc.drivers.svc")},
		"a notebook":                    {driverURL("notebook.team.svc"), operatorsLabel},
		"a driver outside the cluster":  {driverURL("192.0.2.1"), operatorsLabel},
	} {
		t.Run(name, func(t *testing.T) {
			pod := pending(append(changes, gt.Executor("etl"), phase(corev1.PodRunning))...)

			NewWithT(t).Expect(reaper.Decide(pod, facts, rules).Verdict).To(Equal(reaper.Leave))
		})
	}
}

func TestAnEndedDriverPodIsProofUnlessTheExecutorTalksToAnother(t *testing.T) {
	ended := []reaper.Ref{{Kind: reaper.Owner, Name: "etl", UID: "uid"}}
	facts := reaper.Facts{Now: created.Add(time.Hour), Lookup: all(reaper.Absent), DriverPods: ended}

	for host, want := range map[string]reaper.Verdict{
		"etl-driver-svc.jobs.svc":                  reaper.Reap,
		"etl-driver-svc.drivers.svc":               reaper.Leave,
		"etl-driver-svc.drivers.svc.cluster.local": reaper.Leave,
	} {
		pod := pending(gt.Executor("etl"), phase(corev1.PodRunning), driverURL(host))
		pod.Namespace = "jobs"

		NewWithT(t).Expect(reaper.Decide(pod, facts, reaper.Rules{OrphanedExecutors: true}).Verdict).To(Equal(want), host)
	}
}

func TestOnlyANameFromThisSubmissionIsTheSubmitters(t *testing.T) {
	idAt := func(at time.Time) string { return fmt.Sprintf("3fa9c2%010x", at.UnixMilli()&(1<<40-1)) }
	lastYear := created.AddDate(-1, 0, 0)
	generated := func(at time.Time) string { return "spark-drv-" + idAt(at) + "-conf-map" }

	for name, test := range map[string]struct {
		conf, id string
		want     reaper.Verdict
	}{
		"the user's":                   {generated(created), "3fa9c2d17b4e8a60", reaper.Leave},
		"the user's, under Apache":     {"etl-0-spark-drv-conf-map", "3fa9c2d17b4e8a60", reaper.Leave},
		"an old submission's":          {generated(created), idAt(lastYear), reaper.Leave},
		"this submission's":            {generated(created), idAt(created.Add(-time.Minute)), reaper.Reap},
		"a submitter's with bad time":  {generated(lastYear), idAt(lastYear), reaper.Reap},
		"a submitter's that runs long": {generated(lastYear), idAt(created), reaper.Reap},
	} {
		for kind, source := range map[string]corev1.VolumeSource{
			"ConfigMap": gt.ConfigMap("platform-" + test.id + "-hadoop-config"),
			"Secret":    gt.Secret("platform-" + test.id + "-kerberos-keytab"),
		} {
			t.Run(name+" "+kind, func(t *testing.T) {
				pod := pending(gt.Mount("late", source))
				pod.Spec.Volumes[0].ConfigMap.Name = test.conf

				facts := reaper.Facts{Now: created.Add(time.Hour), Lookup: func(ref reaper.Ref) reaper.Presence {
					if ref.Name == test.conf {
						return reaper.Present
					}
					return reaper.Absent
				}}

				NewWithT(t).Expect(reaper.Decide(pod, facts, reaper.Rules{MissingSecrets: true}).Verdict).To(Equal(test.want))
			})
		}
	}
}

func TestTheOptOutCountsAsALabel(t *testing.T) {
	pod := pending(gt.Label(spark.AnnotationIgnore, "true"))
	facts := reaper.Facts{Now: created.Add(time.Hour), Lookup: all(reaper.Absent)}

	NewWithT(t).Expect(reaper.Decide(pod, facts, defaults).Verdict).To(Equal(reaper.Leave))
}
