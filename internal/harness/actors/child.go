package actors

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// Both are in the actor's scratch directory. childrenDir has a kubeconfig for each spark-submit, named for its PID.
const (
	sparkHomeDir = "spark-home"
	childrenDir  = "spark-submits"
)

// shimScript gives each spark-submit a token of its own, which ends in its PID, and then becomes the real program. So
// a fault on a request finds the very process that sent it, whoever started that.
const shimScript = `#!/bin/sh
export KUBECONFIG=%s/$$ SPARK_HOME=%s
printf %%s%%s%%s %s ".$$" %s >"$KUBECONFIG"
exec %s "$@"
`

// installShim gives the actor a $SPARK_HOME whose spark-submit is an actor of its own, and returns that directory.
func (a *Actor) installShim() (string, error) {
	config := a.arm.Proxy.Add(apiproxy.Actor{
		Name: a.name + scenario.ChildSuffix, User: a.arm.Users[a.name], Find: a.FindChild, Loading: a.loadingTimes(),
	})
	kubeconfig, err := kube.Kubeconfig(config, a.values[scenario.Namespace])
	if err != nil {
		return "", err
	}
	beforeToken, afterToken, _ := bytes.Cut(kubeconfig, []byte(config.BearerToken))

	// Some launchers take a home without jars for a broken one.
	for _, dir := range []string{a.scratch(childrenDir), a.scratch(sparkHomeDir, "jars")} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", err
		}
	}

	spark := a.arm.Programs.Spark()
	shim := fmt.Sprintf(shimScript,
		proc.Quote(a.scratch(childrenDir)), proc.Quote(spark.Home),
		proc.Quote(string(beforeToken)+config.BearerToken), proc.Quote(string(afterToken)),
		proc.Quote(spark.Command(a.arm.Programs.Self)...))
	return a.scratch(sparkHomeDir), writeFile(a.scratch(sparkHomeDir, "bin", "spark-submit"), []byte(shim), 0o700)
}

// loadingTimes returns a function that says how long the spark-submit with a PID has been running, the first time
// that it is asked about that one, and 0 from then on.
func (a *Actor) loadingTimes() func(pid string) time.Duration {
	var asked sync.Map

	return func(pid string) time.Duration {
		if _, err := strconv.Atoi(pid); err != nil {
			return 0
		}
		if _, again := asked.LoadOrStore(pid, true); again {
			return 0
		}

		kubeconfig, err := os.Stat(a.scratch(childrenDir, pid))
		if err != nil {
			return 0
		}
		return max(0, time.Since(kubeconfig.ModTime()))
	}
}

// child is a spark-submit that was started through the shim.
type child struct {
	pid     int
	started time.Time
}

func (c child) signal(signal apiproxy.Signal) {
	number := syscall.SIGKILL
	if signal == apiproxy.Terminate {
		number = syscall.SIGTERM
	}
	_ = syscall.Kill(c.pid, number) // It fails only for a process that has just ended.
}

// FindChild returns the way to signal the spark-submit with that PID or, given "", the newest one. It is an error if
// that is not running.
func (a *Actor) FindChild(pid string) (func(apiproxy.Signal), error) {
	for _, c := range slices.Backward(a.liveChildren()) {
		if pid == "" || pid == strconv.Itoa(c.pid) {
			return c.signal, nil
		}
	}
	return nil, errors.New("the spark-submit of " + a.name + " was not running, or not where sparkgap can signal it")
}

// liveChildren returns the actor's running spark-submits, oldest first.
func (a *Actor) liveChildren() []child {
	files, _ := os.ReadDir(a.scratch(childrenDir)) // Most actors have no such directory.

	var children []child
	for _, file := range files {
		pid, err := strconv.Atoi(file.Name())
		if err != nil || !a.isChild(pid) {
			continue
		}
		if info, err := file.Info(); err == nil {
			children = append(children, child{pid: pid, started: info.ModTime()})
		}
	}
	slices.SortFunc(children, func(a, b child) int { return a.started.Compare(b.started) })
	return children
}

// isChild makes sure that a PID has not passed to a stranger. Linux shows the mark that the shim left in the process's
// environment. Elsewhere only the actor's own descendants can be told.
func (a *Actor) isChild(pid int) bool {
	if runtime.GOOS == "linux" {
		environment, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "environ"))
		mark := "KUBECONFIG=" + a.scratch(childrenDir, strconv.Itoa(pid)) + "\x00"
		return bytes.Contains(environment, []byte(mark))
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(a.runs, func(r *run) bool { return r.Owns(pid) })
}
