package apache

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sparkgap/sparkgap/internal/host/java"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// operator is one build of the real operator.
type operator struct {
	jar    jar
	digest string
	// supplied says that the jar is the user's own.
	supplied bool
	crds     []*unstructured.Unstructured
	// conf is from the command line. It overrides a scenario's arguments.
	conf settings

	java       java.Runtime
	jvmOptions []string
}

func (o *operator) Describe() system.Traits {
	return system.Traits{Version: o.jar.version, JVM: true, CRDs: o.crds}
}

// isModelled reports whether an actor stays a model beside the real operator, which has no switch for a correction.
func isModelled(args []string) bool {
	parsed, err := parseArguments(args)
	return err == nil && parsed.Fixed
}

func (o *operator) Part(builtin string, args []string) system.Part {
	if isModelled(args) {
		return modelProgram{}.Part(builtin, args)
	}

	note := fmt.Sprintf("%s, run outside its image on Java %d", system.Origin(o.supplied), o.java.Major)
	// Arguments that are wrong break the arm, and its reason says how.
	if changed, err := o.settings("{{namespace}}", args); err == nil {
		note += ", with " + strings.Join(changed.pairs(), ", ")
	}
	return system.Part{Name: programName, Version: o.jar.version, SHA256: o.digest, Supplied: o.supplied, Note: note}
}

// settings returns every setting that is not upstream's default.
func (o *operator) settings(namespace string, args []string) (settings, error) {
	parsed, err := parseArguments(args)
	if err != nil {
		return nil, err
	}
	fromScenario, err := parsed.settings()
	if err != nil {
		return nil, err
	}

	all := baseSettings(namespace)
	maps.Copy(all, fromScenario)
	maps.Copy(all, o.conf)
	return all, nil
}

func (o *operator) Launch(actor system.Actor) (system.Launch, error) {
	if isModelled(actor.Args) {
		return modelProgram{}.Launch(actor)
	}

	changed, err := o.settings(actor.Namespace, actor.Args)
	if err != nil {
		return system.Launch{}, err
	}
	var properties []string
	for _, pair := range changed.pairs() {
		properties = append(properties, "-D"+pair)
	}

	return system.Launch{
		Command: slices.Concat(
			[]string{o.java.Path}, o.jvmOptions,
			[]string{"-Xmx256m", "-Djava.io.tmpdir=" + actor.Scratch, "-Dlog4j2.level=INFO"},
			properties,
			[]string{"-cp", o.jar.path, mainClass},
		),
		// Its probes and its metrics listen on every address, and it has no setting against that.
		Confined: true,
		// It watches pods last, and acts on nothing before that.
		Ready: system.OnWatch("pods"),
	}, nil
}
