package local

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/version"
)

func TestResizingIsOffWhereAKubeletAllowsThat(t *testing.T) {
	g := NewWithT(t)
	g.Expect(gatesFor(version.MustParseGeneric("v1.34.3"))).To(ConsistOf(HaveSuffix("InPlacePodVerticalScaling=false")))
	g.Expect(gatesFor(version.MustParseGeneric("v1.35.0-rc.1"))).To(BeEmpty())
}
