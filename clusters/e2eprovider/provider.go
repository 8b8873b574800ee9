// Package e2eprovider offers the local cluster to sigs.k8s.io/e2e-framework, in place of kind:
//
//	envfuncs.CreateCluster(e2eprovider.NewProvider(), name)
//
// The control plane and the kubelets are real, and no container really runs. So the controller under test runs as a
// process on the host, with the cluster's kubeconfig, and not as a Deployment.
package e2eprovider

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/google/renameio/v2"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/e2e-framework/klient"
	"sigs.k8s.io/e2e-framework/support"

	"github.com/sparkgap/sparkgap/clusters/local"
	"github.com/sparkgap/sparkgap/internal/host/cleanup"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// NewProvider returns a provider for one cluster, which ends with the test process at the latest. WithVersion takes a
// Kubernetes version, and WithPath a directory of Kubernetes binaries.
func NewProvider() support.E2EClusterProvider { return &provider{} }

type provider struct {
	opts    local.Options
	cluster *local.Cluster
	// dir holds the kubeconfig.
	dir      string
	cleanups cleanup.Stack
}

var _ support.E2EClusterProviderWithImageLoader = (*provider)(nil)

var errNotCreated = errors.New("the local cluster is not running: create it first")

func (p *provider) SetDefaults() support.E2EClusterProvider { return p }

// WithName has nothing to do: local clusters share no names.
func (p *provider) WithName(string) support.E2EClusterProvider { return p }

func (p *provider) WithVersion(version string) support.E2EClusterProvider {
	p.opts.Version = version
	return p
}

func (p *provider) WithPath(binDir string) support.E2EClusterProvider {
	p.opts.BinDir = binDir
	return p
}

func (p *provider) WithOpts(opts ...support.ClusterOpts) support.E2EClusterProvider {
	for _, opt := range opts {
		opt(p)
	}
	return p
}

// Create returns the path of a kubeconfig. A cluster that is already running is kept.
func (p *provider) Create(ctx context.Context, args ...string) (string, error) {
	if len(args) > 0 {
		return "", fmt.Errorf("the local cluster takes no arguments: leave out %q", args)
	}
	if p.cluster == nil {
		if err := p.start(ctx); err != nil {
			return "", errors.Join(err, p.Destroy(ctx))
		}
	}
	return p.GetKubeconfig(), nil
}

func (p *provider) start(ctx context.Context) error {
	dir, removeDir, err := proc.TempDir("sparkgap-e2e-")
	if err != nil {
		return err
	}
	p.cleanups.Push(removeDir)

	cluster, err := local.Start(ctx, p.opts)
	if err != nil {
		return err
	}
	p.cleanups.Push(cluster.Close)

	p.dir, p.cluster = dir, cluster
	_, err = p.GenerateKubeconfig()
	return err
}

// CreateWithConfig takes the number of nodes from a kind configuration.
func (p *provider) CreateWithConfig(ctx context.Context, file string) (string, error) {
	if file != "" {
		nodes, err := readKindConfig(file)
		if err != nil {
			return "", err
		}
		p.opts.Nodes = nodes
	}

	return p.Create(ctx)
}

func (p *provider) GetKubeconfig() string {
	if p.cluster == nil {
		return ""
	}
	return filepath.Join(p.dir, "kubeconfig")
}

func (p *provider) GenerateKubeconfig(args ...string) (string, error) {
	if p.cluster == nil {
		return "", errNotCreated
	}
	if len(args) > 0 {
		return "", fmt.Errorf("the local cluster has only one kubeconfig: leave out %q", args)
	}

	data, err := kube.Kubeconfig(p.cluster.Config(), "")
	if err != nil {
		return "", err
	}
	return p.GetKubeconfig(), renameio.WriteFile(p.GetKubeconfig(), data, 0o600)
}

func (p *provider) GetKubectlContext() string { return "sparkgap" }

func (p *provider) KubernetesRestConfig() *rest.Config {
	if p.cluster == nil {
		return nil
	}
	return p.cluster.Config()
}

// WaitForControlPlane has nothing to wait for: Create returns a cluster that is ready.
func (p *provider) WaitForControlPlane(context.Context, klient.Client) error { return nil }

// LoadImage has nothing to do: the hollow runtime has every image.
func (p *provider) LoadImage(context.Context, string, ...string) error { return nil }

// LoadImageArchive is as LoadImage.
func (p *provider) LoadImageArchive(context.Context, string, ...string) error { return nil }

// ExportLogs copies each component's log into dest, over those of an earlier export.
func (p *provider) ExportLogs(_ context.Context, dest string) error {
	if p.cluster == nil {
		return errNotCreated
	}
	return p.cluster.ExportLogs(dest)
}

func (p *provider) Destroy(context.Context) error {
	p.cluster = nil
	return p.cleanups.Close()
}
