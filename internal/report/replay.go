package report

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/scenario"
	"github.com/sparkgap/sparkgap/internal/redact"
)

const module = "github.com/sparkgap/sparkgap"

var (
	release = regexp.MustCompile(`^\d+\.\d+\.\d+$`)
	// buildFlag matches the flags that name a file or a directory of a supplied build.
	buildFlag = regexp.MustCompile(`^--[a-z]+-(?:bin|jar|crds|home|rbac)$`)
)

// isFromCatalogue reports whether the scenario was run by its name, and so comes with sparkgap.
func (v *view) isFromCatalogue() bool {
	return len(v.Command) < 3 || v.Command[2] == v.Scenario
}

func (v *view) scenarioFile() string { return v.public.Name + ".yaml" }

// command runs the scenario again, from a POSIX shell on another machine. It asks for the version where a flag named a
// local copy of Kubernetes or Spark, and expects other files in the working directory.
func (v *view) command() string {
	if len(v.Command) == 0 {
		return "sparkgap run " + shellescape.Quote(v.Scenario)
	}

	args := slices.Clone(v.Command)
	if !v.isFromCatalogue() {
		args[2] = v.scenarioFile()
	}

	for i, arg := range args {
		switch flag, value, _ := strings.Cut(arg, "="); {
		case flag == "--kube-bin" && release.MatchString(v.Environment.Kubernetes):
			args[i] = "--k8s-version=" + v.Environment.Kubernetes
		case flag == "--spark-home" && release.MatchString(v.versionOf("spark-submit")):
			args[i] = "--spark=" + v.versionOf("spark-submit")
		case buildFlag.MatchString(flag):
			args[i] = flag + "=" + filepath.Base(value)
		}
	}
	return shellescape.QuoteCommand(args)
}

func (p *post) commandLine() string {
	const commandLimit = 2000
	return plain.Line(clip(p.command(), commandLimit))
}

// reproduce says what sparkgap is, how to install it, and how to replay the run.
func (p *post) reproduce() string {
	version := "latest"
	if release.MatchString(strings.TrimPrefix(p.Environment.Sparkgap, "v")) {
		version = p.Environment.Sparkgap
	}
	install := "go install " + module + "/cmd/sparkgap@" + version

	how := "To replay it, on Linux with Go:"
	if !p.isFromCatalogue() {
		how = "To replay it, on Linux with Go, save the scenario below as " + p.scenarioFile() + " and run:"
	}
	intro := p.text("This was recorded with sparkgap, a tool that injects faults into programs on a real Kubernetes. " + how)

	lacks := p.labelled("Not included", p.paragraph(strings.Join(Lacks(p.public), "; ")))
	return paragraphs(intro, p.block("sh", install+"\n"+p.commandLine()), lacks)
}

// localFile matches an argument that names a script, a manifest or a program outside the actor's own directory.
var localFile = regexp.MustCompile(`^(?:\.{0,2}/[^\s{]+|[^\s{:=-][^\s{:=]*\.(?:sh|py|rb|js|jar|java|ya?ml|json))$`)

// Lacks lists what a replay needs and a public scenario does not hold: the files that it names, and the values that
// were removed from it. A script under an actor's files is a value like any other.
func Lacks(public *scenario.Scenario) []string {
	var files []string
	for _, actor := range public.Actors {
		for _, word := range slices.Concat(actor.Setup, actor.Command) {
			if localFile.MatchString(word) && !strings.HasPrefix(word, "/bin/") && !strings.HasPrefix(word, "/usr/bin/") {
				files = append(files, word)
			}
		}
	}
	for _, step := range public.Steps {
		if step.ApplyFile != "" {
			files = append(files, step.ApplyFile)
		}
	}
	slices.Sort(files)

	var lacks []string
	for _, file := range slices.Compact(files) {
		lacks = append(lacks, "the file "+plain.Line(file))
	}
	if masks := strings.Count(string(public.Source), redact.Mask); masks > 0 {
		lacks = append(lacks, fmt.Sprintf("the values that read %s in the scenario (%d)", redact.Mask, masks))
	}
	return lacks
}
