package actors

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/host/proc"
)

const childPIDFile = "spark-submit.pid"

// installShim gives the actor a SPARK_HOME whose spark-submit takes an identity of its own and becomes the real one.
func (a *Actor) installShim() error {
	kubeconfig := a.scratch("spark-home", "kubeconfig")
	if _, err := a.enrol(a.name+scenario.ChildSuffix, a.SignalChild, kubeconfig); err != nil {
		return err
	}
	a.env = append(a.env, "SPARK_HOME="+a.scratch("spark-home"))
	programs := a.stage.Programs
	shim := fmt.Sprintf("#!/bin/sh\necho $$ >%s\nexport KUBECONFIG=%s SPARK_HOME=%s\nexec %s \"$@\"\n",
		proc.Quote(a.scratch(childPIDFile)), proc.Quote(kubeconfig), proc.Quote(programs.SparkHome), proc.Quote(programs.submit()...))
	return writeFile(a.scratch("spark-home", "bin", "spark-submit"), []byte(shim), 0o700)
}

// SignalChild delivers a fault's signal to the actor's newest spark-submit, if that is still alive.
func (a *Actor) SignalChild(signal apiproxy.Signal) {
	text, _ := os.ReadFile(a.scratch(childPIDFile))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	a.mu.Lock()
	defer a.mu.Unlock()
	if pid <= 0 || !slices.ContainsFunc(a.lives, func(l *life) bool { return l.Owns(pid) }) {
		return
	}
	number := syscall.SIGKILL
	if signal == apiproxy.Terminate {
		number = syscall.SIGTERM
	}
	_ = syscall.Kill(pid, number)
}
