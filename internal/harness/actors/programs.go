package actors

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
)

// Choice is what the user asked for of the programs behind the builtins. The zero value is fakesubmit and the
// default Kubeflow operator.
type Choice struct {
	// Self is the sparkgap program. The default is the running one.
	Self                      string
	SparkVersion, SparkHome   string
	OperatorVersion           string
	OperatorBin, OperatorCRDs string
	OperatorArgs              []string
	OperatorRBAC              string
}

// Programs is a Choice that has been checked and fetched.
type Programs struct {
	Choice
	// CRDs are the Kubeflow operator's, if any scenario needs them.
	CRDs []*unstructured.Unstructured
	// Roles are those of OperatorRBAC.
	Roles        []*unstructured.Unstructured
	operatorHash string
}

// Check reports the mistakes that can be found without fetching anything.
func (c Choice) Check() error {
	_, err := c.check()
	return exit.With(exit.Usage, err)
}

func (c Choice) check() (*Programs, error) {
	p := &Programs{Choice: c}
	var errs []error
	try := func(err error) { errs = append(errs, err) }
	var err error
	switch {
	case c.SparkVersion != "" && c.SparkHome != "":
		try(errors.New("give --spark or --spark-home, not both"))
	case c.SparkVersion != "":
		p.SparkVersion, err = fetch.SparkReleases.Parse(c.SparkVersion)
		try(err)
	case c.SparkHome != "":
		p.SparkVersion, err = fetch.SparkVersion(c.SparkHome)
		try(err)
		p.SparkHome, err = filepath.Abs(c.SparkHome)
		try(err)
	}
	switch {
	case (c.OperatorBin == "") != (c.OperatorCRDs == ""):
		try(errors.New("--operator-bin and --operator-crds go together: the CRDs are in config/crd/bases of the operator's source"))
	case c.OperatorBin != "" && c.OperatorVersion != "":
		try(errors.New("give --operator-version or --operator-bin, not both"))
	case c.OperatorBin != "":
		p.OperatorBin, err = filepath.Abs(c.OperatorBin)
		try(err)
		if _, err := exec.LookPath(p.OperatorBin); err != nil {
			try(fmt.Errorf("--operator-bin: %w. Build it with: go build -o spark-operator ./cmd/operator", err))
		}
		p.CRDs, err = kube.ReadManifests(c.OperatorCRDs, "CustomResourceDefinition")
		try(err)
	default:
		p.OperatorVersion, err = fetch.KubeflowReleases.Parse(cmp.Or(c.OperatorVersion, fetch.DefaultKubeflow))
		try(err)
	}
	if c.OperatorRBAC != "" {
		p.Roles, err = kube.ReadManifests(c.OperatorRBAC, "Role", "ClusterRole")
		try(err)
	}
	return p, errors.Join(errs...)
}

// Fetch provides what the scenarios need, and no more.
func (c Choice) Fetch(ctx context.Context, progress func(string), all ...*scenario.Scenario) (*Programs, error) {
	p, err := c.check()
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	if p.Self == "" {
		if p.Self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	cache, err := fetch.Open(progress)
	if err != nil {
		return nil, err
	}
	if p.SparkVersion != "" {
		if _, err := Java(); err != nil {
			return nil, err
		}
	}
	if p.SparkVersion != "" && p.SparkHome == "" {
		if p.SparkHome, err = cache.Spark(ctx, p.SparkVersion); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(all, func(s *scenario.Scenario) bool { return slices.Contains(Groups(s), spark.Kubeflow.Group) }) {
		return p, p.fetchOperator(ctx, cache)
	}
	return p, nil
}

func (p *Programs) fetchOperator(ctx context.Context, cache *fetch.Cache) (err error) {
	if p.OperatorBin == "" {
		if p.OperatorBin, p.OperatorCRDs, err = cache.Kubeflow(ctx, p.OperatorVersion); err != nil {
			return err
		}
		if p.CRDs, err = kube.ReadManifests(p.OperatorCRDs, "CustomResourceDefinition"); err != nil {
			return err
		}
	}
	p.operatorHash, err = hashFile(p.OperatorBin)
	return err
}

func hashFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, f)
	return hex.EncodeToString(digest.Sum(nil)), err
}

// Java returns the program that Spark's launcher would run. The error names the cure.
func Java() (string, error) {
	name := "java"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		name = filepath.Join(home, "bin", "java")
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("real Spark needs Java 17, and there is no %s. Install it (Debian: openjdk-17-jre-headless) or set JAVA_HOME", name)
	}
	return path, nil
}

// Groups returns the API groups of the operators whose applications a scenario uses.
func Groups(s *scenario.Scenario) []string {
	var groups []string
	for _, actor := range s.Actors {
		groups = append(groups, builtins[actor.Builtin].group)
	}
	for _, step := range s.Steps {
		head := step.Apply.Head()
		groups = append(groups, head.GroupVersionKind().Group)
	}
	return slices.DeleteFunc([]string{spark.Kubeflow.Group, spark.Apache.Group}, func(group string) bool { return !slices.Contains(groups, group) })
}
