package redact

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTextRemovesSecrets(t *testing.T) {
	t.Setenv("HOME", "/srv/hunter2")
	// Each § is a planted secret, and must become the mask with nothing else changed.
	for _, text := range []string{
		"Authorization: Bearer §", "Authorization: Basic §", "got Bearer § from it",
		"https://bob:§@host/x", `url=https\://bob:§@host`, "jdbc:pg://h/db?user=a&password=§ failed",
		"/home/§/spark and /Users/§", `C:\Users\§\x`, "client-key-data: §",
		"a=b\nspark.hadoop.fs.s3a.secret.key=§\nc=d", "spark.ssl.keyPassword   §\n", "export AWS_ACCESS_KEY_ID=§",
		"API_KEY=§", "spark.hadoop.fs.azure.account.key.lake.dfs.example.com=§",
		"run --conf spark.a.token=§ --class Main", `run --conf "spark.a.token=§" x`, "run --password § x", `java -Dpassword='§' x`,
		`{"token":"§","a":1}`, `{"msg":"{\"password\":\"§\"}"}`, "user:\n  token: §\n", "INFO using password: § now",
		"(spark.a.secret,§)", "- name: DB_PASSWORD\n  value: §\n- name: A\n  value: b", `[{"name":"A_TOKEN","value":"§"}]`,
		"<name>fs.s3a.access.key</name>\n<value>§</value>", "password: |\n  §\n  §\nnext: 1",
		"data:\n  a: §\n  b: |\n    §\nkind: Secret\n---\ndata:\n  a: b\nkind: ConfigMap\n",
		"- kind: Secret\n  stringData: {a: §, b: §}\n- data:\n    a: b\n",
	} {
		want := strings.ReplaceAll(text, "§", Mask)
		NewWithT(t).Expect(Text(strings.ReplaceAll(text, "§", "hunter2"))).To(Equal(want))
		NewWithT(t).Expect(Text(want)).To(Equal(want))
	}
	for text, want := range map[string]string{
		"a eyJhbGciOi.eyJzdWIi.c2ln b":                                            "a REDACTED b",
		"a\n-----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY-----\nb": "a\nREDACTED\nb",
		"-----BEGIN PRIVATE KEY-----\ncut sho":                                    "REDACTED",
		"spark.a.password=two words":                                              "spark.a.password=REDACTED",
		"kyuubi.frontend.ssl.keystore.password hunter2":                           "kyuubi.frontend.ssl.keystore.password REDACTED",
		"kyuubi.engine.options  -Dtoken hunter2":                                  "kyuubi.engine.options  REDACTED",
		"kyuubi.engineEnv.A=my-secret":                                            "kyuubi.engineEnv.A=REDACTED",
		"spark.a=my-secret":                                                       "spark.a=REDACTED",
		"open /srv/hunter2/x, not /srv/hunter22":                                  "open /home/REDACTED/x, not /srv/hunter22",
	} {
		NewWithT(t).Expect(Text(text)).To(Equal(want))
	}
}

func TestTextKeepsReferences(t *testing.T) {
	for _, text := range []string{
		`MountVolume.SetUp failed for volume "hadoop-secret" : secret "etl-delegation-tokens" not found`,
		"java.io.IOException: the token has expired", "main.go:12: no token was given",
		`secret "x" not found`, `failed to fetch token: serviceaccounts "spark" not found`,
		`Back-off pulling image "example.com/token:1.0"`, "pod token-count-driver: not started", "no bearer token given",
		"secret:\n  secretName: x\nautomountServiceAccountToken: false\n", `{"secretName":"x"}`, "secret: {secretName: x}",
	} {
		NewWithT(t).Expect(Text(text)).To(Equal(text))
	}
}

func TestArgs(t *testing.T) {
	args := []string{"--conf", "spark.a.secret=x y", "--conf=spark.b.token=x", "--token", "x", "a=-Dpassword=x", "--class", "Tokenizer", "a=b"}
	want := []string{"--conf", "spark.a.secret=REDACTED", "--conf=spark.b.token=REDACTED", "--token", Mask, "a=REDACTED", "--class", "Tokenizer", "a=b"}
	g := NewWithT(t)
	g.Expect(Args(args)).To(Equal(want))
	g.Expect(Args(want)).To(Equal(want))
	g.Expect(args[4]).To(Equal("x"))
}

func TestJSONRemovesSecretsAndNothingElse(t *testing.T) {
	for _, object := range []string{
		`{"kind":"Secret","metadata":{"name":"s","annotations":{"` + lastApplied + `":"§"}},"data":{"a":"§"},"stringData":{"b":"§"}}`,
		`{"type":"Opaque","data":{"a":"§"}}`,
		`{"kind":"ConfigMap","data":{"token":"§","spark.properties":"a=b\nspark.a.secret=§\n"},"binaryData":{"a":"§"}}`,
		`{"kind":"SparkApplication","spec":{"sparkConf":{"spark.a.token":"§","a":"b"},"arguments":["--password","§"],
		  "driver":{"javaOptions":"-Xmx1g -Dpassword=§","secrets":[{"name":"s","secretType":"Generic"}]}}}`,
		`{"kind":"Pod","metadata":{"name":"token","generation":9007199254740993,"labels":{"token":"a"},
		  "annotations":{"a/token":"§","` + lastApplied + `":"{\"env\":[{\"name\":\"TOKEN\",\"value\":\"§\"}]}"}},
		  "spec":{"automountServiceAccountToken":true,"imagePullSecrets":[{"name":"pull-secret"}],
		    "volumes":[{"secret":{"secretName":"my-secret"}},{"projected":{"sources":[{"serviceAccountToken":{"path":"token"}}]}}],
		    "containers":[{"image":"token:1","env":[{"name":"PASSWORD","value":"§"},{"name":"A","value":"b"},
		      {"name":"TOKEN","valueFrom":{"secretKeyRef":{"name":"s","key":"token"}}}]}]},
		  "status":{"message":"secret \"x\" not found"}}`,
	} {
		g := NewWithT(t)
		got, err := JSON([]byte(strings.ReplaceAll(object, "§", "hunter2")))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(got).To(MatchJSON(strings.ReplaceAll(object, "§", Mask)))
		g.Expect(JSON(got)).To(Equal(got))
		g.Expect(strings.Contains(string(got), "9007199254740993")).To(Equal(strings.Contains(object, "generation")))
	}
}

func TestJSONDropsManagedFields(t *testing.T) {
	NewWithT(t).Expect(JSON(json.RawMessage(`{"metadata":{"managedFields":[{}]}}`))).To(MatchJSON(`{"metadata":{}}`))
}

func TestJSONRefusesAnythingButOneObject(t *testing.T) {
	for _, input := range []string{"", "null", "[]", "{", "{}{}"} {
		_, err := JSON([]byte(input))
		NewWithT(t).Expect(err).To(HaveOccurred(), input)
	}
}
