package kyuubi

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const batchID = "00000000-0000-4000-8000-000000007424"

func TestSparkSubmitsArgumentsBecomeABatch(t *testing.T) {
	g := NewWithT(t)
	args := "--master k8s://m --name first --name=etl --class Etl -v --driver-memory 1g" +
		" --conf spark.driver.memory=2g --conf a=1 -c a=x=y,z local:///etl.jar --name its-own"

	request, err := newBatchRequest(batchID, strings.Fields(args))

	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(request).To(Equal(batchRequest{
		BatchType: "SPARK",
		Name:      "etl",
		ClassName: "Etl",
		Resource:  "local:///etl.jar",
		Args:      []string{"--name", "its-own"},
		Conf: map[string]string{
			"kyuubi.batch.id":     batchID,
			"spark.master":        "k8s://m",
			"spark.driver.memory": "1g",
			"a":                   "x=y,z",
		},
	}))
}

func TestWhatABatchCannotCarryIsRefused(t *testing.T) {
	g := NewWithT(t)

	for args, cause := range map[string]string{
		"--crash-at after-pod a.jar": "unknown flag: --crash-at",
		"--conf a a.jar":             "not of the form KEY=VALUE",
		"--name a.jar":               "no resource",
	} {
		g.Expect(newBatchRequest(batchID, strings.Fields(args))).Error().To(MatchError(ContainSubstring(cause)), args)
	}

	g.Expect(newBatchRequest("b1", []string{"a.jar"})).Error().To(MatchError(ContainSubstring("only a UUID")))
}
