package bundle

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
)

// RunsPrograms lists what in a stranger's scenario could run a program, read a local file or reach another host, one
// printable line each. An empty list means that it can be replayed without --allow-exec.
//
// Commands are always listed. Anything else is listed unless it is known to be harmless, or the catalogue has the
// very same thing.
func RunsPrograms(s *scenario.Scenario) []string {
	shipped := map[string]bool{}
	for _, name := range scenario.Names() {
		if ours, err := scenario.Load(name); err == nil {
			for _, r := range risks(ours) {
				shipped[r.what] = true
			}
		}
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(s.Actors)) {
		if command := s.Actors[name].Command; len(command) > 0 {
			lines = append(lines, fmt.Sprintf("actor %s runs %q", name, command))
		}
	}
	for _, r := range risks(s) {
		if !shipped[r.what] {
			lines = append(lines, plain.Line(r.where+" "+r.what))
		}
	}
	return lines
}

// risk is something that is not known to be harmless. What says all there is to it, so that two can be compared.
type risk struct{ where, what string }

func risks(s *scenario.Scenario) []risk {
	var all []risk
	add := func(where string, whats ...string) {
		for _, what := range whats {
			all = append(all, risk{where, what})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Actors)) {
		add("actor "+name, actorRisks(s.Actors[name])...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Faults)) {
		if fault, contained := s.Faults[name].(scenario.Contained); contained {
			add("fault "+name, changeRisks(fault.Changes())...)
		} else {
			text, _ := json.Marshal(s.Faults[name]) // It was read from a file.
			add("fault "+name, "carries out "+string(text))
		}
	}
	for i, step := range s.Steps {
		where := fmt.Sprint("step ", i+1)
		add(where, changeRisks(step.Patch, step.Delete)...)
		if step.ApplyFile != "" {
			add(where, fmt.Sprintf("reads and applies the file %q", step.ApplyFile))
		}
		if step.Apply != nil {
			add(where, objectRisks("applies", step.Apply.Head().Kind, step.Apply)...)
		}
	}
	return all
}

var harmlessEnv = regexp.MustCompile(`^KUBERNETES_REQUEST_RETRY_BACKOFF(?:LIMIT|INTERVAL)=\d+$`)

func actorRisks(a scenario.Actor) []string {
	var whats []string
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		if pair := name + "=" + a.Env[name]; !harmlessEnv.MatchString(pair) && !removed(name, a.Env[name]) {
			whats = append(whats, fmt.Sprintf("sets the environment variable %q", pair))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Files)) {
		whats = append(whats, fmt.Sprintf("writes the file %q with %q", name, a.Files[name]))
	}
	if !harmlessArgs(a.Args) {
		whats = append(whats, fmt.Sprintf("gives %s the arguments %q", a.Builtin, a.Args))
	}
	return whats
}

// removed reports whether a setting is a credential that redaction has emptied.
func removed(name, value string) bool {
	return value == redact.Mask && settingName.MatchString(name) && redact.Args([]string{name + "=x"})[0] == name+"="+value
}

var (
	settingName = regexp.MustCompile(`^[\w.-]+$`)
	// word has no way to be a path, a URL, a flag or a second argument.
	word = regexp.MustCompile(`^\w[\w.,-]*$`)

	harmlessSwitches = strings.Fields(`--read-back --verbose --fixed --initialize-client --sweeper --apply --once --repair-failed`)
	harmlessOptions  = strings.Fields(`--name --class --order --crash-at --driver-memory --driver-cores --executor-memory
		--executor-cores --num-executors --enable --grace --action --also-reap --adopt-after --rate --burst --log-format
		--reconcile-interval --batch --check-interval --submit-timeout --state-source --cleanup-kind --retain-period
		--cleanup-interval --sweeper-interval --sweeper-threshold`)
	harmlessConf = regexp.MustCompile(`^spark\.(?:app\.name|(?:driver|executor)\.(?:cores|memory|memoryOverhead|instances)|kubernetes\.(?:` +
		`driverEnv\.SPARKGAP_\w+|driver\.pod\.name|(?:driver|executor)\.(?:label\.[\w./-]+|(?:request|limit)\.cores)|` +
		`submission\.(?:waitAppCompletion|requestTimeout|connectionTimeout)|report\.interval))$`)
)

// harmlessArgs judges a builtin's arguments as a whole, since one of them can change what the next one means.
func harmlessArgs(args []string) bool {
	for ; len(args) > 0; args = args[1:] {
		flag, value, inline := strings.Cut(args[0], "=")
		if flag == "--" && !inline || slices.Contains(harmlessSwitches, flag) && (!inline || word.MatchString(value)) {
			continue
		}
		if !inline && len(args) > 1 {
			args = args[1:]
			value = args[0]
		}
		key, setting, _ := strings.Cut(value, "=")
		harmless := flag == "--conf" && harmlessSetting(key, setting) || slices.Contains(harmlessOptions, flag) && word.MatchString(value)
		if !harmless {
			return false
		}
	}
	return true
}

func harmlessSetting(key, value string) bool {
	return harmlessConf.MatchString(key) && word.MatchString(value) || strings.HasPrefix(key, "spark.") && removed(key, value)
}
