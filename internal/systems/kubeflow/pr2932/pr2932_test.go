package pr2932

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sparkgap/sparkgap/internal/spark"
)

func driverOf(app string, uid types.UID) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Name: app + "-driver",
		Labels: map[string]string{
			spark.LabelKubeflowApp: app, spark.LabelKubeflowLaunched: "true",
			spark.LabelKubeflowSubmissionID: "s1", spark.LabelRole: spark.RoleDriver,
		},
		OwnerReferences: []metav1.OwnerReference{
			{APIVersion: spark.Kubeflow.String(), Kind: spark.ApplicationKind, Name: app, UID: uid},
		},
	}}
}

func TestAdoptable(t *testing.T) {
	without := func(label string) *corev1.Pod {
		pod := driverOf("etl", "u1")
		delete(pod.Labels, label)
		return pod
	}

	for name, c := range map[string]struct {
		state spark.KubeflowState
		pod   *corev1.Pod
		want  bool
	}{
		"its own driver":           {pod: driverOf("etl", "u1"), want: true},
		"no submission id":         {pod: without(spark.LabelKubeflowSubmissionID), want: true},
		"an earlier application's": {pod: driverOf("etl", "u0")},
		"another name":             {pod: driverOf("other", "u1")},
		"not the operator's":       {pod: without(spark.LabelKubeflowLaunched)},
		"not a driver":             {pod: without(spark.LabelRole)},
		"already failed":           {state: spark.KubeflowFailed, pod: driverOf("etl", "u1")},
	} {
		t.Run(name, func(t *testing.T) {
			app := &spark.KubeflowApplication{ObjectMeta: metav1.ObjectMeta{Name: "etl", UID: "u1"}}
			app.Status.ApplicationState.State = c.state

			NewWithT(t).Expect(adoptable(app, c.pod)).To(Equal(c.want))
		})
	}
}
