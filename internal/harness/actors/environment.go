package actors

import (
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
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/host/userns"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// prepare gives the actor its directory, identity, files, command and environment.
func (a *Actor) prepare() error {
	a.values = maps.Clone(a.arm.Values)
	a.values[scenario.Sparkgap] = a.arm.Programs.Self
	a.values[scenario.Scratch] = filepath.Join(a.arm.Scratch, a.name)
	a.values[scenario.Kubeconfig] = a.scratch("kubeconfig")

	master, err := a.register()
	if err != nil {
		return err
	}
	a.values[scenario.Master] = master.String()

	for name, text := range a.spec.Files {
		if err := writeFile(a.scratch(name), []byte(a.values.Expand(text)), 0o600); err != nil {
			return err
		}
	}

	env := a.commonEnvironment(master)
	var sparkHome string
	if a.spec.HasChild() {
		if sparkHome, err = a.installShim(); err != nil {
			return err
		}
		// Some launchers look for spark-submit in the one, and some in the other.
		path := filepath.Join(sparkHome, "bin") + string(filepath.ListSeparator) + os.Getenv("PATH")
		env = append(env, "SPARK_HOME="+sparkHome, "PATH="+path)
	}

	if err := a.chooseLaunch(sparkHome); err != nil {
		return err
	}
	a.launch.Env = append(env, a.launch.Env...)
	for name, value := range a.spec.Env {
		a.launch.Env = append(a.launch.Env, name+"="+a.values.Expand(value))
	}

	if a.launch.Confined {
		return a.confine(master.Host)
	}
	return nil
}

// register makes the actor's identity at the proxy, writes its kubeconfig, and returns the proxy's address.
func (a *Actor) register() (*url.URL, error) {
	config := a.arm.Proxy.Add(apiproxy.Actor{
		Name: a.name,
		User: a.arm.Users[a.name],
		Find: func(string) (func(apiproxy.Signal), error) { return a.Find() },
	})

	kubeconfig, err := kube.Kubeconfig(config, a.values[scenario.Namespace])
	if err != nil {
		return nil, err
	}
	if err := writeFile(a.values[scenario.Kubeconfig], kubeconfig, 0o600); err != nil {
		return nil, err
	}
	return url.Parse(config.Host)
}

// commonEnvironment is the user's, changed so that clients find the proxy and nothing else.
func (a *Actor) commonEnvironment(master *url.URL) []string {
	// Settings that would lead a client to another cluster, or make Spark submit something else, are left out.
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		steersSpark := name == "SPARK_HOME" || name == "SPARK_CONF_DIR" || name == "HADOOP_CONF_DIR"
		return strings.HasPrefix(name, "KUBERNETES_") || steersSpark && a.spec.Builtin != ""
	})

	noProxy := strings.TrimPrefix(os.Getenv("NO_PROXY")+",127.0.0.1", ",")
	javaTemp := strconv.Quote("-Djava.io.tmpdir=" + a.scratch())
	return append(env,
		"KUBECONFIG="+a.values[scenario.Kubeconfig],
		"KUBECACHEDIR="+a.scratch("kube-cache"),
		"KUBERNETES_SERVICE_HOST="+master.Hostname(),
		"KUBERNETES_SERVICE_PORT="+master.Port(),
		"NO_PROXY="+noProxy,
		"no_proxy="+noProxy,
		// A JVM would look up the host's name, and leave files behind when it is killed.
		"SPARK_LOCAL_IP=127.0.0.1",
		"SPARK_LOCAL_HOSTNAME=localhost",
		"SPARK_SUBMIT_OPTS="+os.Getenv("SPARK_SUBMIT_OPTS")+" -XX:-UsePerfData "+javaTemp,
	)
}

// chooseLaunch takes a command from the scenario, and asks a builtin's program for its own.
func (a *Actor) chooseLaunch(sparkHome string) (err error) {
	if a.spec.Builtin == "" {
		a.launch = system.Launch{Command: a.expand(a.spec.Command), Ready: a.spec.Readiness()}
		a.dir = a.values.Expand(a.spec.Dir)
		if !filepath.IsAbs(a.dir) {
			a.dir = filepath.Join(a.arm.CommandDir, a.dir)
		}
		return nil
	}

	a.dir = a.scratch()
	a.launch, err = a.arm.Programs.Of(a.spec.Traits().System.Name).Launch(system.Actor{
		Name:       a.name,
		Builtin:    string(a.spec.Builtin),
		Args:       a.expand(a.spec.Args),
		Self:       a.arm.Programs.Self,
		Namespace:  a.values[scenario.Namespace],
		Image:      a.values[scenario.Image],
		Master:     a.values[scenario.Master],
		Kubeconfig: a.values[scenario.Kubeconfig],
		Scratch:    a.scratch(),
		Dir:        a.arm.CommandDir,
		SparkHome:  sparkHome,
		Expand:     a.values.Expand,
		Recorder:   a.arm.Recorder,
	})
	if err != nil {
		return err
	}

	if a.launch.Ready == nil || a.spec.Ready != nil {
		a.launch.Ready = a.spec.Readiness()
	}
	if a.launch.Close != nil {
		a.cleanups.Push(a.launch.Close)
	}
	return nil
}

func (a *Actor) expand(args []string) []string {
	var expanded []string
	for _, arg := range args {
		expanded = append(expanded, a.values.Expand(arg))
	}
	return expanded
}

func (a *Actor) command(args []string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = a.dir, a.launch.Env
	if a.launch.Confined {
		userns.Offline(cmd)
	}
	return cmd
}

func (a *Actor) scratch(names ...string) string {
	return filepath.Join(append([]string{a.values[scenario.Scratch]}, names...)...)
}

func writeFile(path string, data []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return proc.WriteFile(path, data, mode)
}
