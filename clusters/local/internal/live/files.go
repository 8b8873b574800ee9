package live

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/sparkgap/sparkgap/internal/host/proc"
)

const serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

var (
	//go:embed container.sh
	containerScript string
	//go:embed entrypoint.sh
	entrypoint string
)

// imageEnv is the image's own environment, which the pod's overrides.
var imageEnv = []string{
	"PATH=/opt/java/openjdk/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
	"JAVA_HOME=/opt/java/openjdk",
	"SPARK_HOME=/opt/spark",
	"HOME=/opt/spark/work-dir",
	"LANG=C.UTF-8",
}

// writeFiles fills the container's directory. Its subdirectory root is copied into the container.
func (c *container) writeFiles(hosts string) error {
	files := map[string]string{
		"container.sh":           containerScript,
		"pod.sh":                 c.podScript(),
		"root/opt/entrypoint.sh": entrypoint,
		"root/etc/hosts":         hosts,
		"root/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
		"root/etc/passwd":        "spark:x:185:185::/opt/spark/work-dir:/bin/sh\n",
		"root/etc/group":         "spark:x:185:\n",
	}
	if api := c.interception.API; api != nil {
		files["account/token"] = api.BearerToken
		files["account/ca.crt"] = string(api.CAData)
		files["account/namespace"] = c.pod.Namespace
	}

	for name, text := range files {
		path := filepath.Join(c.dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := proc.WriteFile(path, []byte(text), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// podScript tells container.sh what the kubelet asked for.
func (c *container) podScript() string {
	var script strings.Builder
	line := func(words ...string) { fmt.Fprintln(&script, proc.Quote(words...)) }

	line("set_hostname", c.hostname())

	// A volume may be mounted inside another, so the outer one goes first.
	mounts := slices.Clone(c.config.GetMounts())
	slices.SortStableFunc(mounts, func(a, b *cri.Mount) int { return strings.Compare(a.ContainerPath, b.ContainerPath) })
	for _, mount := range mounts {
		switch {
		case mount.ContainerPath == "/etc/hosts":
		case mount.ContainerPath == serviceAccountDir && c.interception.API != nil:
			line("bind_read_only", filepath.Join(c.dirOnNode, "account"), serviceAccountDir)
		case mount.Readonly:
			line("bind_read_only", mount.HostPath, mount.ContainerPath)
		default:
			line("bind", mount.HostPath, mount.ContainerPath)
		}
	}

	workDir := c.config.GetWorkingDir()
	if workDir == "" {
		workDir = "/opt/spark/work-dir"
	}
	line(slices.Concat([]string{"run", workDir}, c.environment(), c.command())...)
	return script.String()
}

func (c *container) environment() []string {
	env := append(slices.Clone(imageEnv), "HOSTNAME="+c.hostname())
	for _, variable := range c.config.GetEnvs() {
		env = append(env, variable.GetKey()+"="+string(variable.GetValue()))
	}

	// The kubelet gives a Service's address, which leads nowhere here.
	return append(env, "KUBERNETES_SERVICE_HOST="+apiServerName, "KUBERNETES_SERVICE_PORT=443")
}

func (c *container) command() []string {
	command := c.config.GetCommand()
	if len(command) == 0 {
		command = []string{"/opt/entrypoint.sh"}
	}
	return slices.Concat(command, c.config.GetArgs())
}
