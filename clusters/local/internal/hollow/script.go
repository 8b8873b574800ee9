package hollow

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/sparkgap/sparkgap/clusters"
)

// A directive is given by a pod annotation "sparkgap.dev/NAME: VALUE", or by a path element "NAME-VALUE" of an
// image name that starts with "hollow/", as in hollow/run-for-2s/exit-code-1. The annotation wins.
const (
	runFor   = "run-for"   // a duration
	exitCode = "exit-code" // a number
	pull     = "pull"      // "fail", "hold", or the duration that a pull takes
)

func directive(name string, annotations map[string]string, image string) string {
	if value, ok := annotations["sparkgap.dev/"+name]; ok {
		return value
	}

	path, ok := strings.CutPrefix(image, "hollow/")
	if !ok {
		return ""
	}
	path, _, _ = strings.Cut(path, ":")
	for element := range strings.SplitSeq(path, "/") {
		if value, ok := strings.CutPrefix(element, name+"-"); ok {
			return value
		}
	}
	return ""
}

// script is what a container does once it is started.
type script struct {
	forever  bool
	runFor   time.Duration
	exitCode int32
}

// parseScript reads a container's directives. Its environment variables win over them.
func parseScript(annotations map[string]string, config *cri.ContainerConfig) (script, error) {
	setting := func(name, variable string) string {
		for _, env := range config.GetEnvs() {
			if env.GetKey() == variable {
				return string(env.GetValue())
			}
		}
		return directive(name, annotations, config.GetImage().GetImage())
	}
	duration, code := setting(runFor, clusters.EnvRunFor), setting(exitCode, clusters.EnvExitCode)

	s := script{forever: duration == "" && code == ""}
	if duration != "" {
		parsed, err := time.ParseDuration(duration)
		if err != nil {
			return s, fmt.Errorf("%s is %q: write a duration, such as 2s", runFor, duration)
		}
		s.runFor = parsed
	}

	if code != "" {
		n, err := strconv.ParseUint(code, 10, 8)
		if err != nil {
			return s, fmt.Errorf("%s is %q: write a number from 0 to 255", exitCode, code)
		}
		s.exitCode = int32(n)
	}
	return s, nil
}
