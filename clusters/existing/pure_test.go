package existing

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const savedTemplate = `# saved from a running pod
---
apiVersion: v1
kind: Pod
metadata: {name: sample, uid: "7", labels: {team: data, spark-role: other}}
spec:
  nodeName: old
  restartPolicy: Always
  nodeSelector: {pool: batch}
  tolerations: [{key: batch, operator: Exists}]
  securityContext: {runAsUser: 1000}
  containers:
    - {name: any, image: other, args: [x], env: [{name: B, value: b}], resources: {requests: {memory: 128Mi}}}
status: {phase: Running}
---
`

func TestTemplatesReadAlikeHoweverTheyAreSaved(t *testing.T) {
	g := NewWithT(t)
	clean, err := parseTemplate([]byte(savedTemplate))
	g.Expect(err).NotTo(HaveOccurred())

	crlf := strings.ReplaceAll(savedTemplate, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	bare, _ := yaml.Marshal(clean)
	wrapped, _ := yaml.Marshal(corev1.PodTemplate{Template: clean})
	asJSON, _ := yaml.YAMLToJSON(bare)
	for _, saved := range []string{"\ufeff" + crlf, utf16, string(bare), string(wrapped), string(asJSON)} {
		g.Expect(parseTemplate([]byte(saved))).To(Equal(clean))
	}

	for text, says := range map[string]string{
		"# nothing":                              "0 documents",
		"spec: {}\n---\nspec: {}":                "2 documents",
		"kind: Deployment\nspec: {replicas: 1}":  "holds a Deployment",
		"spec: {nodeselector: {}, toleration: }": `(?s)spec.nodeselector.*spec.toleration`,
		"spec: {containers: [{}, {}]}":           "2 containers",
		"spec: {nodeSelector: {spot: true}}":     "nodeSelector",
		"spec:\n\ttolerations: []":               "line 2",
	} {
		_, err := parseTemplate([]byte(text))
		g.Expect(err).To(MatchError(MatchRegexp(says)))
	}
}

func TestAdapt(t *testing.T) {
	g := NewWithT(t)
	adapted := func(template corev1.PodTemplateSpec, text string) []byte {
		var pod corev1.Pod
		g.Expect(yaml.UnmarshalStrict([]byte(text), &pod)).To(Succeed())
		g.Expect(adapt(&pod, template, "stand-in", "registry")).To(Succeed())
		out, _ := yaml.Marshal(pod)
		return out
	}

	template, _ := parseTemplate([]byte(savedTemplate))
	g.Expect(adapted(template, `
metadata: {name: driver, labels: {spark-role: driver}}
spec:
  restartPolicy: Never
  tolerations: [{key: own}]
  volumes: [{name: conf, configMap: {name: conf}}]
  containers: [{name: spark, image: stand-in, args: [driver], env: [{name: A, value: a}], resources: {limits: {memory: 1408Mi}}}]
`)).To(MatchYAML(`
metadata: {name: driver, labels: {spark-role: driver, team: data}}
spec:
  restartPolicy: Never
  nodeSelector: {pool: batch}
  tolerations: [{key: own}, {key: batch, operator: Exists}]
  volumes: [{name: conf, configMap: {name: conf}}]
  imagePullSecrets: [{name: registry}]
  securityContext: {runAsUser: 1000, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: spark
      image: stand-in
      args: [driver]
      env: [{name: B, value: b}, {name: A, value: a}]
      resources: {requests: {cpu: 10m, memory: 128Mi}, limits: {cpu: 200m, memory: 128Mi}}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
status: {}
`))
	g.Expect(adapted(template, "spec: {nodeName: faulted, containers: [{name: a}]}")).
		To(And(ContainSubstring("faulted"), Not(ContainSubstring("pool"))))

	const big = "spec: {containers: [{name: a, resources: {requests: {memory: 2Gi}}, image: "
	g.Expect(adapted(corev1.PodTemplateSpec{}, big+"stand-in}]}")).NotTo(ContainSubstring("2Gi"))
	g.Expect(strings.Count(string(adapted(corev1.PodTemplateSpec{}, big+"other}]}")), "2Gi")).To(Equal(2))
}

func TestTheLedgerHearsOfAnObjectWhoseSenderWasKilled(t *testing.T) {
	g, l := NewWithT(t), newLedger(nil, "/k8s/clusters/c-1/", "")
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	server := roundTripper(func(r *http.Request) (*http.Response, error) {
		kill()
		if err := r.Context().Err(); err != nil {
			return nil, err
		}
		return &http.Response{StatusCode: http.StatusCreated, Body: io.NopCloser(strings.NewReader(`{"metadata":{"name":"etl","uid":"1"}}`))}, nil
	})

	const path = "/k8s/clusters/c-1/apis/spark.apache.org/v1/namespaces/arm/sparkapplications"
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, path, nil)
	response, err := l.wrap(server).RoundTrip(request)
	g.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()

	objects := l.take("arm")
	g.Expect(objects).To(HaveLen(1))
	g.Expect(objects[0].resource.Group + " " + objects[0].String()).To(Equal("spark.apache.org sparkapplications etl"))
}
