package model

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// sparkSubmit is the server's child process.
type sparkSubmit struct {
	cmd  *exec.Cmd
	done chan struct{}
	// err says how it ended, once done is closed.
	err error
}

func startSparkSubmit(options Options) (*sparkSubmit, error) {
	cmd := exec.Command(options.Submit, submitArgs(options.Namespace, options.Batch, options.Args)...)
	cmd.Stdout = options.Output
	cmd.Stderr = options.Output
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	options.Log.Info("started spark-submit", "pid", cmd.Process.Pid)

	child := &sparkSubmit{cmd: cmd, done: make(chan struct{})}
	go func() {
		child.err = cmd.Wait()
		close(child.done)
	}()

	return child, nil
}

func (s *sparkSubmit) exited() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

// terminate does nothing to a child that has exited.
func (s *sparkSubmit) terminate() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
}

// submitArgs puts Kyuubi's settings before the user's arguments, where a later --conf overrides them.
func submitArgs(namespace, tag string, user []string) []string {
	own := []string{
		"--conf", "spark.kubernetes.namespace=" + namespace,
		"--conf", "spark.kubernetes.driver.label." + spark.LabelKyuubiTag + "=" + tag,
		"--conf", "spark.kubernetes.driver.pod.name=" + driverName(appName(user), tag),
	}

	return append(own, user...)
}

// switches are spark-submit's options that take no value.
var switches = []string{"--verbose", "-v", "--supervise"}

// appName finds spark.app.name among spark-submit's options, which end at the application's resource. --name stands
// for the name of the batch, which Kyuubi leaves out of the pod's.
func appName(args []string) string {
	name := "spark"

	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option, value, joined := strings.Cut(args[0], "=")
		args = args[1:]

		valueFollows := !joined && !slices.Contains(switches, option)
		if valueFollows && len(args) > 0 {
			value, args = args[0], args[1:]
		}

		configured, isName := strings.CutPrefix(value, "spark.app.name=")
		if isName && (option == "--conf" || option == "-c") {
			name = configured
		}
	}

	return name
}

var separators = regexp.MustCompile(`[^a-z0-9]+`)

// driverName makes a valid pod name of the application's name and the tag, or of the tag alone if that is too long.
func driverName(appName, tag string) string {
	if !strings.Contains(appName, tag) {
		appName += "-" + tag
	}

	stem := separators.ReplaceAllString(strings.ToLower(appName), "-")
	stem = strings.TrimPrefix(stem, "-")
	if startsWithDigit := stem != "" && stem[0] <= '9'; startsWithDigit {
		stem = "x" + stem[1:]
	}

	name := "kyuubi-" + strings.TrimPrefix(stem, "kyuubi-") + "-driver"
	if len(name) > validation.DNS1123SubdomainMaxLength {
		return "kyuubi-" + tag + "-driver"
	}

	return name
}
