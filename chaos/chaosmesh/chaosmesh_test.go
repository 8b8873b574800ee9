package chaosmesh

import (
	"testing"

	"github.com/chaos-mesh/chaos-mesh/api/v1alpha1"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

func TestParseConfinesEverySelector(t *testing.T) {
	g := NewWithT(t)

	const withTarget = `{kind: NetworkChaos, spec: {action: partition, mode: all, target: {mode: all, selector: {}}}}`
	e, err := Parse([]byte(withTarget), "arm")
	g.Expect(err).NotTo(HaveOccurred())
	spec := e.object.(*v1alpha1.NetworkChaos).Spec
	g.Expect(spec.Selector.Namespaces).To(Equal([]string{"arm"}))
	g.Expect(spec.Target.Selector.Namespaces).To(Equal([]string{"arm"}))

	const withoutTarget = `{kind: NetworkChaos, spec: {action: delay, mode: all, selector: {}, delay: {latency: 1s}}}`
	g.Expect(Parse([]byte(withoutTarget), "arm")).Error().NotTo(HaveOccurred())
}

func TestParseRefuses(t *testing.T) {
	podKill := func(field string) string {
		return `{kind: PodChaos, spec: {action: pod-kill, mode: all, ` + field + `}}`
	}

	for _, test := range []struct{ manifest, want string }{
		{`{kind: PodChoas}`, `did you mean "PodChaos"`},
		{`{kind: PodChaos, spec: {acton: kill}}`, `unknown field "acton"`},
		{`{kind: PodChaos, spec: {action: container-kill, mode: all}}`, "container"},
		{`{kind: PodChaos, metadata: {namespace: prod}}`, "leave metadata.namespace out"},
		{podKill(`selector: {namespaces: [prod]}`), `names the namespace "prod"`},
		{podKill(`selector: {pods: {prod: [db]}}`), `names the namespace "prod"`},
		{podKill(`remoteCluster: other`), "remove remoteCluster"},
		{
			`{kind: NetworkChaos, spec: {action: partition, mode: all, target: {selector: {namespaces: [db]}}}}`,
			`names the namespace "db"`,
		},
		{`{kind: AWSChaos, spec: {action: ec2-stop}}`, "cannot be confined"},
	} {
		_, err := Parse([]byte(test.manifest), "arm")
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(test.want)), test.manifest)
	}
}

func TestAnExperimentHasTakenHoldOnlyOnceEachTargetIsInjected(t *testing.T) {
	g := NewWithT(t)
	check := func(allInjected corev1.ConditionStatus, phases ...v1alpha1.Phase) error {
		status := &v1alpha1.ChaosStatus{
			Conditions: []v1alpha1.ChaosCondition{{Type: v1alpha1.ConditionAllInjected, Status: allInjected}},
		}
		for _, phase := range phases {
			status.Experiment.Records = append(status.Experiment.Records, &v1alpha1.Record{Phase: phase})
		}
		return checkInjected(status)
	}

	notYet := MatchError(ContainSubstring("has not injected"))
	g.Expect(check(corev1.ConditionTrue)).To(MatchError(ContainSubstring("selected no pod")))
	g.Expect(check(corev1.ConditionTrue, v1alpha1.Injected, v1alpha1.NotInjected)).To(notYet)
	g.Expect(check(corev1.ConditionFalse, v1alpha1.Injected)).To(notYet)
	g.Expect(check(corev1.ConditionTrue, v1alpha1.Injected, v1alpha1.Injected)).To(Succeed())
}
