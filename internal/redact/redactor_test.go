package redact

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/redact/redacttest"
)

func TestNoPlantedValueIsLeft(t *testing.T) {
	for seed := range uint64(50) {
		g, planter := NewWithT(t), redacttest.New(seed)
		objects := [][]byte{planter.Pod(), planter.Application(), planter.ConfigMap()}

		var r Redactor
		for _, object := range objects {
			r.Learn(object)
		}

		for _, object := range objects {
			redacted, err := r.Object(object)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(planter.Leaks(string(redacted))).To(BeEmpty(), "seed %d", seed)
			g.Expect(r.Object(redacted)).To(MatchJSON(redacted), "redacting twice")
		}
		g.Expect(planter.Leaks(r.Text(planter.Log()))).To(BeEmpty(), "seed %d", seed)
	}
}

// Each § is a value that must become the mask, with nothing else changed.
func TestARedactorKeepsWhatIsKnownToBeHarmless(t *testing.T) {
	for _, object := range []string{
		`{"command":["/bin/spark-submit","--master","k8s://https://127.0.0.1:6443","--verbose","--class","Pi","--workers=10",
		  "--conf","spark.driver.memory=1g","--conf","spark.a=§","--conf=spark.b=§","-Da.b=§","-Xmx1g","local:///a.jar","100","§"]}`,
		`{"env":[{"name":"SPARK_CONF_DIR","value":"/opt/spark/conf"},{"name":"A","value":"§"},{"name":"B","value":"true"},
		  {"name":"C","valueFrom":{"secretKeyRef":{"name":"s","key":"token"}}}]}`,
		`{"sparkConf":{"spark.kubernetes.driverEnv.SPARKGAP_RUN_FOR":"1s","spark.kubernetes.driverEnv.A":"§","spark.a":"30s"}}`,
		`{"data":{"spark.properties":"spark.master=k8s\\://https\\://a\\:1\nspark.a=§\n§\n","a.sh":"§",
		  "driver.yaml":"spec:\n  tolerations: [{key: a, value: b}]\n"}}`,
		`{"metadata":{"name":"a","labels":{"a":"b"},"annotations":{"sparkgap.dev/answer":"500500","a":"§"}},
		  "status":{"message":"cannot use § here"}}`,
	} {
		var r Redactor
		planted := []byte(strings.ReplaceAll(object, "§", "hunter22"))
		r.Learn(planted)
		NewWithT(t).Expect(r.Object(planted)).To(MatchJSON(strings.ReplaceAll(object, "§", Mask)))
	}
}

func TestAShortValueIsDroppedUnderTheNameOfACredential(t *testing.T) {
	var r Redactor
	got := r.Command([]string{"db", "--pin", "1234", "-p", "1234", "-phunter2", "PGPASS=1234", "--port", "1234"})
	NewWithT(t).Expect(strings.Join(got, " ")).To(Equal("db --pin REDACTED -p REDACTED REDACTED PGPASS=REDACTED --port 1234"))
}

func TestADroppedValueIsFoundInOtherEncodings(t *testing.T) {
	var r Redactor
	r.LearnCommand([]string{"db", "--a", `x:y "z"/1`, "--b", "sunshine", "--c", "abcdef12", "--d", "cdef12gh"})

	NewWithT(t).Expect(r.Text(`x%3Ay+%22z%22%2F1 x:y \"z\"/1 x\:y "z"/1 c3Vuc2hpbmU= sunshine abcdef12gh`)).
		To(Equal("REDACTED REDACTED REDACTED REDACTED REDACTED REDACTED"))
}

func TestAValueThatIsAlsoANameStaysInText(t *testing.T) {
	var r Redactor
	r.Learn([]byte(`{"metadata":{"name":"nightly-etl-driver"},"env":[{"name":"JOB","value":"nightly-etl"},{"name":"A","value":"executor"}]}`))

	const text = "nightly-etl-driver waits for an executor"
	NewWithT(t).Expect(r.Text(text)).To(Equal(text))
}

func TestTheJobsOwnPatternsAreHeeded(t *testing.T) {
	for _, regex := range []string{"(?i)APP.NAME", "payroll", "(?<!only )java"} {
		g := NewWithT(t)
		conf, err := json.Marshal(map[string]string{"spark.redaction.regex": regex, "spark.redaction.string.regex": `card-\d+`})
		g.Expect(err).NotTo(HaveOccurred())

		var r Redactor
		r.LearnCommand([]string{"submit", "--conf", "spark.app.name=payroll-7"})
		g.Expect(r.Text("in payroll-7, card-42")).To(Equal("in payroll-7, card-42"))
		r.Learn([]byte(`{"sparkConf":` + string(conf) + `}`))
		g.Expect(r.Text("in payroll-7, card-42")).To(Equal("in REDACTED, REDACTED"), regex)
	}
}

func TestARedactorKeepsOrdinaryMessages(t *testing.T) {
	var r Redactor
	for _, text := range []string{
		`MountVolume.SetUp failed for volume "spark-conf-volume-driver" : configmap "spark-drv-1-conf-map" not found`,
		`Pod "a" is invalid: spec.containers[0].name: Invalid value: "A": must be lower case`,
		`Failure executing: PATCH at: https://127.0.0.1:1/api/v1/configmaps/a?fieldManager=fabric8&force=true. Message: no.`,
		`time=2026-01-01T00:00:00Z level=INFO msg="batch state" state=RUNNING`,
		`add --allow-exec if you trust it, or --slo 15s, or --conf spark.driver.memory=1g.`,
		`pulling https://registry:5000/spark@sha256:abc`, `org.apache.spark.SparkException: no`,
	} {
		NewWithT(t).Expect(r.Text(text)).To(Equal(text))
	}
}

func TestAFieldIsRedactedAsItIsInItsObject(t *testing.T) {
	var r Redactor
	for path, want := range map[string]string{
		"spec.sparkConf.spark.a.b":           Mask,
		"spec.sparkConf.spark.app.name":      "abc",
		"spec.driver.envVars.A":              Mask,
		"metadata.annotations.example.com/a": Mask,
		"metadata.labels.example.com/a":      "abc",
		"data.a.txt":                         Mask,
		"status.applicationState.state":      "abc",
	} {
		NewWithT(t).Expect(r.Field(path, "abc")).To(Equal(want), path)
	}
}

func TestTheDirectoryOfASuppliedBuildIsDropped(t *testing.T) {
	g, command := NewWithT(t), []string{"sparkgap", "run", "--operator-bin=/srv/payroll/operator"}

	var r Redactor
	r.LearnCommand(command)

	g.Expect(r.Command(command)[2]).To(Equal("--operator-bin=REDACTED/operator"))
	g.Expect(r.Text("loaded file:/srv/payroll/operator")).To(Equal("loaded file:REDACTED/operator"))
}
