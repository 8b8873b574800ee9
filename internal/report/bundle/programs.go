package bundle

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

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
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(s.Actors)) {
		for _, command := range [][]string{s.Actors[name].Setup, s.Actors[name].Command} {
			if len(command) > 0 {
				lines = append(lines, fmt.Sprintf("actor %s runs %q", name, command))
			}
		}
	}

	shipped := catalogueRisks()
	for _, r := range risksOf(s) {
		if !shipped[r.what] {
			lines = append(lines, plain.Line(r.where+" "+r.what))
		}
	}
	return lines
}

// risk is something that is not known to be harmless. What says all there is to it, so that two can be compared.
type risk struct{ where, what string }

var catalogueRisks = sync.OnceValue(func() map[string]bool {
	shipped := map[string]bool{}
	for _, name := range scenario.Names() {
		s, err := scenario.Load(name)
		if err != nil {
			continue // Then it excuses nothing.
		}

		for _, r := range risksOf(s) {
			shipped[r.what] = true
		}
	}
	return shipped
})

func risksOf(s *scenario.Scenario) []risk {
	var all []risk
	add := func(where string, whats []string) {
		for _, what := range whats {
			all = append(all, risk{where, what})
		}
	}

	if s.RunsJobs() && patchesObjects(s) {
		add("the scenario", []string{"patches objects where containers really run"})
	}
	if s.Namespace != "" {
		add("the scenario", []string{fmt.Sprintf("chooses the namespace %q", s.Namespace)})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Actors)) {
		add("actor "+name, actorRisks(s.Actors[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Faults)) {
		add("fault "+name, faultRisks(s.Faults[name]))
	}
	for i, step := range s.Steps {
		add(fmt.Sprint("step ", i+1), stepRisks(step))
		if s.RunsJobs() && step.Apply != nil {
			add(fmt.Sprint("step ", i+1), []string{fmt.Sprintf("applies, where containers really run, %s", step.Apply)})
		}
	}
	return all
}

// patchesObjects matters because data that is inert elsewhere, such as a ConfigMap's, can be a real job's code.
func patchesObjects(s *scenario.Scenario) bool {
	for _, fault := range s.Faults {
		if contained, ok := fault.(scenario.Contained); ok {
			if patch, _ := contained.Changes(); patch != nil {
				return true
			}
		}
	}
	return slices.ContainsFunc(s.Steps, func(step scenario.Step) bool { return step.Patch != nil })
}

// faultRisks takes a kind of fault for a risk unless it says that it is none.
func faultRisks(fault scenario.Fault) []string {
	if contained, ok := fault.(scenario.Contained); ok {
		return changeRisks(contained.Changes())
	}

	fields, _ := json.Marshal(fault) // It was read from a file.
	return []string{fmt.Sprintf("carries out %s", fields)}
}

func stepRisks(step scenario.Step) []string {
	whats := changeRisks(step.Patch, step.Delete)
	if step.ApplyFile != "" {
		whats = append(whats, fmt.Sprintf("reads and applies the file %q", step.ApplyFile))
	}
	if step.Apply != nil {
		whats = append(whats, objectRisks("applies", step.Apply.Head().Kind, step.Apply)...)
	}
	return whats
}

var (
	// word has no way to be a path, a URL, a flag or a second argument.
	word        = regexp.MustCompile(`^\w[\w.,-]*$`)
	settingName = regexp.MustCompile(`^[\w.-]+$`)

	harmlessEnv  = regexp.MustCompile(`^KUBERNETES_REQUEST_RETRY_BACKOFF(?:LIMIT|INTERVAL)=\d+$`)
	harmlessConf = regexp.MustCompile(`^spark\.(?:` + strings.Join([]string{
		`app\.name`,
		`(?:driver|executor)\.(?:cores|memory|memoryOverhead|instances)`,
		`kubernetes\.driverEnv\.SPARKGAP_\w+`,
		`kubernetes\.driver\.pod\.name`,
		`kubernetes\.(?:driver|executor)\.(?:label\.[\w./-]+|(?:request|limit)\.cores)`,
		`kubernetes\.submission\.(?:waitAppCompletion|requestTimeout|connectionTimeout)`,
		`kubernetes\.report\.interval`,
	}, "|") + `)$`)
)

func actorRisks(a scenario.Actor) []string {
	var whats []string
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		pair := name + "=" + a.Env[name]
		if !harmlessEnv.MatchString(pair) && !isRedacted(name, a.Env[name]) {
			whats = append(whats, fmt.Sprintf("sets the environment variable %q", pair))
		}
	}

	for _, name := range slices.Sorted(maps.Keys(a.Files)) {
		whats = append(whats, fmt.Sprintf("writes the file %q with %q", name, a.Files[name]))
	}

	if !hasHarmlessArgs(a) {
		whats = append(whats, fmt.Sprintf("gives %s the arguments %q", a.Builtin, a.Args))
	}
	return whats
}

// isRedacted reports whether a setting is a credential that redaction has emptied.
func isRedacted(name, value string) bool {
	isCredential := redact.Args([]string{name + "=x"})[0] == name+"="+redact.Mask
	return isCredential && value == redact.Mask && settingName.MatchString(name)
}

// hasHarmlessArgs judges a builtin's arguments as a whole, since one of them can change what the next one means. The
// table of systems says which flags are harmless.
func hasHarmlessArgs(a scenario.Actor) bool {
	traits := a.Traits()

	for i := 0; i < len(a.Args); i++ {
		flag, value, isInline := strings.Cut(a.Args[i], "=")
		isHarmlessSwitch := slices.Contains(traits.HarmlessSwitches, flag) && (!isInline || word.MatchString(value))
		if isHarmlessSwitch || a.Args[i] == "--" {
			continue
		}

		if !isInline && i+1 < len(a.Args) {
			i++
			value = a.Args[i]
		}

		key, setting, _ := strings.Cut(value, "=")
		isHarmlessConf := flag == "--conf" && isHarmlessSetting(key, setting)
		isHarmlessOption := slices.Contains(traits.HarmlessOptions, flag) && word.MatchString(value)
		if !isHarmlessConf && !isHarmlessOption {
			return false
		}
	}
	return true
}

func isHarmlessSetting(key, value string) bool {
	if strings.HasPrefix(key, "spark.") && isRedacted(key, value) {
		return true
	}
	return harmlessConf.MatchString(key) && word.MatchString(value)
}
