// Package airflow_test checks the example as far as that can be done without Airflow.
package airflow_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/harness/scenario"
)

func TestTheScenariosAreValidAndHaveTheirDAGs(t *testing.T) {
	for _, file := range []string{"deleted-driver.yaml", "retry-before-driver.yaml"} {
		t.Run(file, func(t *testing.T) {
			g := NewWithT(t)
			s, err := scenario.Load(file)
			g.Expect(err).NotTo(HaveOccurred())

			command := s.Actors["airflow"].Command
			g.Expect(command).NotTo(BeEmpty())
			g.Expect("dags/" + command[len(command)-1] + ".py").To(BeARegularFile())
		})
	}
}
