package reaper_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	gt "github.com/sparkgap/sparkgap/internal/remedy/guardtest"
	"github.com/sparkgap/sparkgap/reaper"
)

const executorConf = "spark-exec-bdf561a2ab1dc067-conf-map"

// mounting returns a pending executor with one volume.
func mounting(source corev1.VolumeSource) *corev1.Pod {
	bare := func(pod *corev1.Pod) { pod.Name, pod.Spec.Volumes = "etl-exec-2", nil }
	return pending(gt.Executor("etl"), bare, gt.Mount("data", source))
}

func claim(name string) corev1.VolumeSource {
	return corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
}

func TestAWedgedExecutorLacksWhatItsOwnDriverMakes(t *testing.T) {
	rules := reaper.Rules{Grace: time.Minute, WedgedExecutors: true}
	facts := reaper.Facts{Now: created.Add(time.Hour), Lookup: all(reaper.Absent)}

	for name, test := range map[string]struct {
		source corev1.VolumeSource
		want   reaper.Cause
	}{
		"its claim":                   {claim("etl-exec-2-pvc-0"), reaper.WedgedExecutor},
		"an earlier executor's claim": {claim("etl-exec-1-pvc-0"), reaper.WedgedExecutor},
		"its ConfigMap":               {gt.ConfigMap(executorConf), reaper.WedgedExecutor},
		"another job's claim":         {claim("other-exec-2-pvc-0"), ""},
		"the user's claim":            {claim("checkpoints"), ""},
		"the user's ConfigMap":        {gt.ConfigMap("spark-exec-extra-conf-map"), ""},
	} {
		g, pod := NewWithT(t), mounting(test.source)
		g.Expect(reaper.Decide(pod, facts, rules).Cause).To(Equal(test.want), name)
		g.Expect(reaper.Decide(pod, facts, defaults).Verdict).To(Equal(reaper.Leave), name)
	}
}

func TestAWedgedExecutorHasADriversProtections(t *testing.T) {
	g := NewWithT(t)
	rules := reaper.Rules{Grace: time.Minute, WedgedExecutors: true}
	facts := reaper.Facts{Now: created.Add(time.Hour), Lookup: all(reaper.Absent)}
	verdict := func(pod *corev1.Pod, facts reaper.Facts) reaper.Verdict {
		return reaper.Decide(pod, facts, rules).Verdict
	}

	wedged := mounting(gt.ConfigMap(executorConf))
	wedged.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data"}}
	g.Expect(verdict(wedged, facts)).To(Equal(reaper.Reap))

	for name, protect := range protections {
		pod := wedged.DeepCopy()
		protect(pod)
		g.Expect(verdict(pod, facts)).To(Equal(reaper.Leave), name)
	}

	g.Expect(verdict(wedged, reaper.Facts{Now: created.Add(time.Second), Lookup: facts.Lookup})).To(Equal(reaper.Wait))
	g.Expect(verdict(wedged, reaper.Facts{Now: facts.Now})).To(Equal(reaper.Unknown))

	facts.Events = []corev1.Event{{Reason: "Pulling"}}
	g.Expect(verdict(wedged, facts)).To(Equal(reaper.Leave))
}
