package apache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/host/java"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/internal/systems/apache/model"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

const (
	whereCRDs = "the CRDs are in build-tools/helm/spark-kubernetes-operator/crds of the operator's source"
	// oldestJava is what the oldest release needs.
	oldestJava = 17
)

// choice is the operator that the user asked for. The zero value is the model.
type choice struct {
	version   string
	jar, crds string
	conf      []string
}

func (c *choice) Bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&c.version, "apache", "",
		"Apache operator: use the real one of this `version`, fetched once, in place of its model")
	flags.StringVar(&c.jar, "apache-jar", "",
		"Apache operator: use the real one in this `file`, such as a pull request's build")
	flags.StringVar(&c.crds, "apache-crds", "",
		"Apache operator: the `directory` with the CRDs of --apache-jar")
	flags.StringArrayVar(&c.conf, "apache-conf", nil,
		"Apache operator: one more `KEY=VALUE` setting for the real one; repeatable")
	system.Complete(cmd, "apache", releases.Known)
}

func (c *choice) isModel() bool { return c.version == "" && c.jar == "" }

func (c *choice) Check() error {
	_, confErr := parseSettings("--apache-conf", c.conf)
	return errors.Join(c.checkBuild(), confErr)
}

func (c *choice) checkBuild() error {
	switch {
	case (c.jar == "") != (c.crds == ""):
		return errors.New("--apache-jar and --apache-crds go together: " + whereCRDs)
	case c.jar != "" && c.version != "":
		return errors.New("give --apache or --apache-jar, not both")
	case c.isModel() && len(c.conf) > 0:
		return errors.New("--apache-conf is for the real operator: add --apache VERSION, or --apache-jar and --apache-crds")
	case c.isModel():
		return nil
	case runtime.GOOS != "linux":
		return errors.New("the real Apache operator listens on every address, so it is run in a network namespace, " +
			"which needs Linux. Leave out --apache and --apache-jar to use its model")
	case c.version != "":
		_, err := releases.Parse(c.version)
		return err
	default:
		_, jarErr := inspectJar(c.jar)
		_, crdsErr := readCRDs(c.crds)
		return errors.Join(jarErr, crdsErr)
	}
}

func (c *choice) Fetch(ctx context.Context, cache *fetch.Cache) (system.Program, error) {
	if c.isModel() {
		crds, err := kube.ParseManifests(model.CRD)
		return modelProgram{crds: crds}, err
	}

	o, err := c.locate(ctx, cache, official)
	if err != nil {
		return nil, err
	}
	o.supplied = c.jar != ""
	if o.conf, err = parseSettings("--apache-conf", c.conf); err != nil {
		return nil, err
	}

	name := strings.TrimSpace("the " + programName + " " + o.jar.version)
	if o.java, err = java.Find(ctx, name, o.jar.java); err != nil {
		return nil, err
	}
	if o.jvmOptions, err = o.java.QuickStart(ctx, cache, o.jar.path); err != nil {
		return nil, err
	}
	return o, nil
}

// locate reads the user's build, or the release.
func (c *choice) locate(ctx context.Context, cache *fetch.Cache, from publisher) (*operator, error) {
	if c.version == "" {
		return readBuild(c.jar, c.crds)
	}

	version, err := releases.Parse(c.version)
	if err != nil {
		return nil, err
	}
	// The jar will say exactly which Java it needs. Without any, the download would be in vain.
	if _, err := java.Find(ctx, "the "+programName, oldestJava); err != nil {
		return nil, err
	}

	jarPath, crdsDir, err := from.fetch(ctx, cache, version)
	if err != nil {
		return nil, err
	}
	o, err := readBuild(jarPath, crdsDir)
	if err != nil {
		return nil, err
	}
	o.jar.version = cmp.Or(o.jar.version, version)
	return o, nil
}

func readBuild(jarPath, crdsDir string) (o *operator, err error) {
	o = &operator{}
	if o.jar, err = inspectJar(jarPath); err != nil {
		return nil, err
	}
	if o.crds, err = readCRDs(crdsDir); err != nil {
		return nil, err
	}
	if o.digest, err = system.Digest(o.jar.path); err != nil {
		return nil, err
	}
	return o, nil
}

// readCRDs wants both of the operator's kinds, since it watches both.
func readCRDs(dir string) ([]*unstructured.Unstructured, error) {
	crds, err := kube.ReadManifests(dir, "CustomResourceDefinition")
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, whereCRDs)
	}

	for _, resource := range []string{"sparkapplications", "sparkclusters"} {
		name := resource + "." + spark.Apache.Group
		if !slices.ContainsFunc(crds, func(crd *unstructured.Unstructured) bool { return crd.GetName() == name }) {
			return nil, fmt.Errorf("%s has no CRD %s: %s", dir, name, whereCRDs)
		}
	}
	return crds, nil
}
