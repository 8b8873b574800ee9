package scenario

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	. "github.com/onsi/gomega"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/chaos/nodefault"
	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/verify/history"
)

const schemaFile = "docs/scenario.schema.json"

var updateSchema = flag.Bool("update-schema", false, "write "+schemaFile+" afresh")

// generateSchema describes the types, with their comments. It must run in the module's root.
func generateSchema(t *testing.T, inline bool) []byte {
	t.Helper()
	g := NewWithT(t)
	r := &jsonschema.Reflector{Anonymous: true, ExpandedStruct: true, DoNotReference: inline}
	for _, dir := range []string{"internal/harness/scenario", "chaos/apiproxy"} {
		g.Expect(r.AddGoComments("github.com/sparkgap/sparkgap", dir)).To(Succeed())
	}
	for name, comment := range r.CommentMap {
		r.CommentMap[name] = strings.Join(strings.Fields(comment), " ")
	}
	r.Mapper = func(t reflect.Type) *jsonschema.Schema {
		switch t {
		case reflect.TypeFor[Duration]():
			return &jsonschema.Schema{Type: "string", Pattern: `^([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+$`, Examples: []any{"500ms", "10s", "2m"}}
		case reflect.TypeFor[Manifest]():
			return &jsonschema.Schema{Type: "object"}
		case reflect.TypeFor[Conditions]():
			one := &jsonschema.Schema{Ref: "#/$defs/Condition"}
			if inline {
				one = r.Reflect(Condition{})
			}
			return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{one, {Type: "array", Items: one}}}
		case reflect.TypeFor[map[string]Fault]():
			return &jsonschema.Schema{Type: "object", AdditionalProperties: faultSchema(*r)}
		case reflect.TypeFor[Builtin]():
			return choice(systems.BuiltinNames()...)
		case reflect.TypeFor[history.Role]():
			return choice(history.Subject, history.Remedy)
		case reflect.TypeFor[apiproxy.Action]():
			return choice(offered(g, apiproxy.Fault{Do: "?"}.Validate())...)
		case reflect.TypeFor[nodefault.Fault]():
			return choice(offered(g, nodefault.Fault("?").Validate())...)
		case reflect.TypeFor[[]string](): // An argument such as 10 is read as its text.
			return &jsonschema.Schema{Type: "array", Items: scalar()}
		case reflect.TypeFor[map[string]string]():
			return &jsonschema.Schema{Type: "object", AdditionalProperties: scalar()}
		}
		return nil
	}
	schema := r.Reflect(Scenario{})
	schema.Title, schema.PatternProperties = "sparkgap scenario", map[string]*jsonschema.Schema{"^x-": {Description: "A home for anchors."}}
	data, err := json.MarshalIndent(schema, "", "  ")
	g.Expect(err).NotTo(HaveOccurred())
	return append(data, '\n')
}

// faultSchema has one alternative for each kind of fault.
func faultSchema(r jsonschema.Reflector) *jsonschema.Schema {
	r.DoNotReference = true
	schema := &jsonschema.Schema{}
	for _, kind := range FaultKinds {
		alternative := r.Reflect(kind.New())
		alternative.Version = ""
		schema.AnyOf = append(schema.AnyOf, alternative)
	}
	return schema
}

func scalar() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}}}
}

func choice[S ~string](values ...S) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}

// offered returns the names that an error lists as valid, which spares the public packages a list of their own.
func offered(g Gomega, err error) []string {
	_, names, found := strings.Cut(err.Error(), "(valid: ")
	g.Expect(found).To(BeTrue(), err.Error())
	names, _, _ = strings.Cut(names, ")")
	return strings.Split(names, ", ")
}

func TestSchemaIsCurrent(t *testing.T) {
	t.Chdir("../../..")
	g, generated := NewWithT(t), generateSchema(t, false)
	if *updateSchema {
		g.Expect(os.WriteFile(schemaFile, generated, 0o644)).To(Succeed())
	}
	committed, err := os.ReadFile(schemaFile)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(string(committed)).To(Equal(string(generated)), "run make generate")
}

func TestSchemaTakesTheCatalogueAndRefusesMistakes(t *testing.T) {
	t.Chdir("../../..")
	g := NewWithT(t)
	var schema spec.Schema
	g.Expect(json.Unmarshal(generateSchema(t, true), &schema)).To(Succeed()) // This validator follows no references.
	check := func(text string) error {
		var document any
		g.Expect(yaml.Unmarshal([]byte(text), &document)).To(Succeed())
		return validate.AgainstSchema(&schema, document, strfmt.Default)
	}
	for _, name := range Names() {
		s, err := Load(name)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(check(string(s.Source))).To(Succeed(), name)
	}
	g.Expect(check(small)).To(Succeed())
	for right, wrong := range map[string]string{"slo: 5s": "slo: 5", "kill-before": "kill-befor", "- start:": "- sttart:", "builtin: submit": "builtin: sumbit", "name: small": ""} {
		g.Expect(check(strings.Replace(small, right, wrong, 1))).NotTo(Succeed(), right)
	}
}
