package kubeflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

const crdKind = "CustomResourceDefinition"

// choice is the operator that the user asked for. The zero value is the default release.
type choice struct {
	version      string
	binary, crds string
	args         []string
	rbac         string
}

func (c *choice) Bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&c.version, "operator-version", "",
		"Kubeflow operator: the `version` to build, once (default "+defaultRelease+")")
	flags.StringVar(&c.binary, "operator-bin", "",
		"Kubeflow operator: a `file` of your own, such as a pull request's build")
	flags.StringVar(&c.crds, "operator-crds", "",
		"Kubeflow operator: the file or `directory` with the CRDs of --operator-bin")
	flags.StringArrayVar(&c.args, "operator-arg", nil,
		"Kubeflow operator: one more `argument` for its controller; repeatable")
	flags.StringVar(&c.rbac, "operator-rbac", "",
		"Kubeflow operator: a `file` of Roles and ClusterRoles, to give it only their rights")
	system.Complete(cmd, "operator-version", releases.Known)
}

func (c *choice) Check() error {
	_, err := c.resolve()
	return err
}

// resolve reads the user's files. It leaves the binary empty for a release, which has yet to be built.
func (c *choice) resolve() (*program, error) {
	p := &program{args: c.args}

	var buildErr error
	switch {
	case (c.binary == "") != (c.crds == ""):
		buildErr = errors.New("--operator-bin and --operator-crds go together: " +
			"the CRDs are in config/crd/bases of the operator's source")
	case c.binary != "" && c.version != "":
		buildErr = errors.New("give --operator-version or --operator-bin, not both")
	case c.binary != "":
		buildErr = p.use(c.binary, c.crds)
	default:
		p.version, buildErr = releases.Parse(cmp.Or(c.version, defaultRelease))
	}

	var rolesErr error
	if c.rbac != "" {
		p.roles, rolesErr = kube.ReadManifests(c.rbac, "Role", "ClusterRole")
	}
	return p, errors.Join(buildErr, rolesErr)
}

// use takes a binary and its CRDs as the program's.
func (p *program) use(binary, crds string) (err error) {
	if p.binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	if _, err := exec.LookPath(p.binary); err != nil {
		return fmt.Errorf("--operator-bin: %w. Build it with: go build -o spark-operator ./cmd/operator", err)
	}
	p.crds, err = kube.ReadManifests(crds, crdKind)
	return err
}

func (c *choice) Fetch(ctx context.Context, cache *fetch.Cache) (system.Program, error) {
	p, err := c.resolve()
	if err != nil {
		return nil, err
	}

	if p.binary == "" {
		binary, crds, err := buildRelease(ctx, cache, p.version)
		if err != nil {
			return nil, err
		}
		if err := p.use(binary, crds); err != nil {
			return nil, err
		}
	}

	p.digest, err = system.Digest(p.binary)
	return p, err
}
