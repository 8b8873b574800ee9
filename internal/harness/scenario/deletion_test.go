package scenario

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestWhichScenariosLeaveADriverToTheGarbageCollector(t *testing.T) {
	for deletion, want := range map[string]bool{
		"delete: {kind: SparkApplication}":               true,
		"delete: {kind: SparkApplication, orphan: true}": false,
		"delete: {kind: Pod}":                            false,
	} {
		for _, replaced := range []string{"await: {fired: crash}", "request: {actor: s, verb: write}, do: kill-before"} {
			s := mustParse(t, strings.Replace(small, replaced, deletion, 1))
			NewWithT(t).Expect(s.DeletesApplication()).To(Equal(want), "%s in place of %s", deletion, replaced)
		}
	}
}
