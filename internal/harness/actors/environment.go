package actors

import (
	"errors"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// furnish gives the actor its directory, identity, files and environment.
func (a *Actor) furnish() error {
	a.values = maps.Clone(a.stage.Values)
	a.values[scenario.Scratch], a.values[scenario.Sparkgap] = filepath.Join(a.stage.Scratch, a.name), a.stage.Programs.Self
	a.values[scenario.Kubeconfig] = a.scratch("kubeconfig")
	master, err := a.enrol(a.name, a.Signal, a.values[scenario.Kubeconfig])
	if err != nil {
		return err
	}
	a.values[scenario.Master] = master.String()
	for name, text := range a.spec.Files {
		if err := writeFile(a.scratch(name), []byte(a.values.Expand(text)), 0o600); err != nil {
			return err
		}
	}

	// Settings that would lead a client to another cluster, or make Spark submit something else, are left out.
	a.env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "KUBERNETES_") || a.spec.Builtin != "" && (name == "SPARK_HOME" || name == "SPARK_CONF_DIR" || name == "HADOOP_CONF_DIR")
	})
	noProxy := strings.TrimPrefix(os.Getenv("NO_PROXY")+",127.0.0.1", ",")
	a.env = append(a.env,
		"KUBECONFIG="+a.values[scenario.Kubeconfig], "KUBECACHEDIR="+a.scratch("kube-cache"),
		"KUBERNETES_SERVICE_HOST="+master.Hostname(), "KUBERNETES_SERVICE_PORT="+master.Port(),
		"NO_PROXY="+noProxy, "no_proxy="+noProxy,
		// A JVM would look up the host's name, and leave files behind when it is killed.
		"SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost",
		"SPARK_SUBMIT_OPTS="+os.Getenv("SPARK_SUBMIT_OPTS")+" -XX:-UsePerfData "+strconv.Quote("-Djava.io.tmpdir="+a.scratch()),
	)
	if a.spec.HasChild() {
		if err := a.installShim(); err != nil {
			return err
		}
	} else if home := a.stage.Programs.SparkHome; home != "" && a.spec.Builtin == scenario.Submit {
		a.env = append(a.env, "SPARK_HOME="+home)
	}
	for name, value := range a.spec.Env {
		a.env = append(a.env, name+"="+a.values.Expand(value))
	}
	if a.builtin.prepare != nil {
		return a.builtin.prepare(a)
	}
	return nil
}

func (a *Actor) scratch(names ...string) string {
	return filepath.Join(append([]string{a.values[scenario.Scratch]}, names...)...)
}

// enrol makes an identity at the proxy, writes its kubeconfig, and returns the proxy's address.
func (a *Actor) enrol(name string, signal func(apiproxy.Signal), kubeconfig string) (*url.URL, error) {
	identity := apiproxy.Actor{Name: name, Signal: signal}
	if a.spec.Builtin == scenario.Kubeflow {
		identity.User = a.stage.OperatorUser
	}
	config := a.stage.Proxy.Add(identity)
	data, err := kube.Kubeconfig(config, a.values[scenario.Namespace])
	master, urlErr := url.Parse(config.Host)
	return master, errors.Join(err, urlErr, writeFile(kubeconfig, data, 0o600))
}

func (a *Actor) command() *exec.Cmd {
	argv, dir := slices.Clone(a.spec.Command), a.values.Expand(a.spec.Dir)
	if a.spec.Builtin != "" {
		argv, dir = a.builtin.command(a.stage.Programs, a.spec.Args), a.scratch()
	}
	for i := range argv {
		argv[i] = a.values.Expand(argv[i])
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, a.env
	if !filepath.IsAbs(dir) {
		cmd.Dir = filepath.Join(a.stage.CommandDir, dir)
	}
	if a.isolate != nil {
		a.isolate(cmd)
	}
	return cmd
}

func writeFile(path string, data []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, mode)
}
