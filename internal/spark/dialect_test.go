package spark

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func decode(t *testing.T, d *Dialect, body string) App {
	t.Helper()

	app, err := d.Decode([]byte(body))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return app
}

func TestADialectIsFoundByGroupAndKind(t *testing.T) {
	g := NewWithT(t)

	g.Expect(DialectOf("sparkoperator.k8s.io/v1beta2", ApplicationKind)).To(BeIdenticalTo(KubeflowDialect))
	g.Expect(DialectOf("spark.apache.org/v1alpha1", ApplicationKind)).To(BeIdenticalTo(ApacheDialect))
	g.Expect(DialectOf("spark.stackable.tech/v1alpha1", ApplicationKind)).To(BeNil())
	g.Expect(DialectOf("spark.apache.org/v1", "SparkCluster")).To(BeNil())

	g.Expect(DialectOf("", "")).To(BeNil(), "an owner outside Kubernetes has no objects")
	g.Expect(IsApplicationKind("")).To(BeFalse())
	g.Expect(IsApplicationResource("", "")).To(BeFalse())
	g.Expect(Operators()).To(HaveExactElements(BeIdenticalTo(KubeflowDialect), BeIdenticalTo(ApacheDialect)))
}

func TestJobOf(t *testing.T) {
	g := NewWithT(t)

	dialect, job := JobOf(map[string]string{LabelKubeflowApp: "", LabelKyuubiTag: "batch"})
	g.Expect(dialect).To(BeIdenticalTo(KyuubiDialect))
	g.Expect(job).To(Equal("batch"))

	dialect, _ = JobOf(map[string]string{LabelAppName: "pi"})
	g.Expect(dialect).To(BeNil())
}

func TestKubeflowApplication(t *testing.T) {
	g := NewWithT(t)
	app := decode(t, KubeflowDialect, `{
		"metadata": {"name": "pi", "creationTimestamp": "2026-01-01T00:00:00Z"},
		"spec": {
			"restartPolicy": {"type": "Always"},
			"volumes": [{"name": "data"}, {"name": "executors-only"}],
			"driver": {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
		},
		"status": {"applicationState": {"state": "SUSPENDED", "errorMessage": "why"}}}`)

	g.Expect(app.Status).To(Equal(Status{State: "SUSPENDED", Message: "why", Phase: PhaseBetween, Since: app.CreationTimestamp.Time}))
	g.Expect(app.Current).To(Equal(app.Status))
	g.Expect(app.DriverName).To(Equal("pi-driver"))
	g.Expect(app.Declared.Volumes).To(ConsistOf(HaveField("Name", "data")))
	g.Expect(app.Declared.Repeats).To(BeTrue())

	g.Expect(decode(t, KubeflowDialect, `{}`).Status.Phase).To(Equal(PhaseNew))
	g.Expect(decode(t, KubeflowDialect, `{"status": {"applicationState": {"state": "ODD"}}}`).Status.Phase).To(Equal(PhaseUnrecognized))
	g.Expect(KubeflowDialect.Decode([]byte(`{"status": 1}`))).Error().To(HaveOccurred())
}

func TestAReleasedApacheApplicationStillSaysHowItEnded(t *testing.T) {
	g := NewWithT(t)
	app := decode(t, ApacheDialect, `{
		"spec": {"applicationTolerations": {"restartConfig": {"restartPolicy": "Always"}}},
		"status": {
			"currentState": {"currentStateSummary": "ResourceReleased"},
			"stateTransitionHistory": {
				"9": {"currentStateSummary": "DriverRequested"},
				"10": {"currentStateSummary": "DriverStartTimedOut", "lastTransitionTime": "2026-01-01T00:00:00Z"},
				"11": {"currentStateSummary": "ResourceReleased"}}}}`)

	g.Expect(app.Current.Phase).To(Equal(PhaseReleased))
	g.Expect(app.Status.Phase).To(Equal(PhaseTimedOut))
	g.Expect(app.Status.Since).To(BeTemporally("==", time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)))
	g.Expect(app.Declared.Repeats).To(BeTrue())
}
