package control

import (
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

func TestAGatewaysNotFoundIsNotAbsence(t *testing.T) {
	g := NewWithT(t)
	gateway := httptest.NewServer(http.NotFoundHandler())
	defer gateway.Close()

	client, err := Connect(&rest.Config{Host: gateway.URL})
	g.Expect(err).NotTo(HaveOccurred())

	_, err = client.Metadata(t.Context(), "configmaps", Key{Namespace: "etl", Name: "conf"})
	g.Expect(err).To(MatchError(ContainSubstring("could not find")))
}
