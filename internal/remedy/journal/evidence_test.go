package journal

import (
	"encoding/json"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/sparkgap/sparkgap/internal/redact/redacttest"
)

func TestTheAuditHoldsNoPlantedValue(t *testing.T) {
	for seed := range uint64(5) {
		g, planter := NewWithT(t), redacttest.New(seed)
		o := &outside{writeErr: errors.New(planter.Log())}
		j := o.journal(t, Options{Apply: true})
		c, _ := open(j, "planted-driver")

		plan := o.plan("1")
		plan.Message = planter.Log()
		plan.Patch = asJSON([]map[string]string{{"op": "add", "path": "/status/message", "value": planter.Log()}})
		plan.Evidence = Evidence{Events: []corev1.Event{{Message: planter.Log()}}, Application: planter.Application()}
		g.Expect(json.Unmarshal(planter.Pod(), &plan.Evidence.Pod)).To(Succeed())

		g.Expect(j.Act(t.Context(), c, plan)).NotTo(Succeed())

		g.Expect(planter.Leaks(o.audit.String())).To(BeEmpty(), "seed %d", seed)
		g.Expect(o.audit.String()).To(And(
			ContainSubstring(`"name":"PGPASS"`), ContainSubstring(`"events":[`), ContainSubstring(`"path":"/status/message"`)))
	}
}
