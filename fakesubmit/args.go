package fakesubmit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
)

// commandLine is the parsed arguments, before any file is read.
type commandLine struct {
	conf           conf // from --conf and from the options that stand for a property
	propertiesFile string
	loadDefaults   bool
	class          string
	proxyUser      string
	resource       string
	appArgs        []string

	crashAt       string
	order         order
	readBack      bool
	help, version bool
}

// propertyOptions maps each option that is another way to set a property to that property. The option wins over --conf.
var propertyOptions = map[string]string{
	"--archives":             "spark.archives",
	"--deploy-mode":          "spark.submit.deployMode",
	"--driver-class-path":    "spark.driver.extraClassPath",
	"--driver-cores":         "spark.driver.cores",
	"--driver-java-options":  "spark.driver.extraJavaOptions",
	"--driver-library-path":  "spark.driver.extraLibraryPath",
	"--driver-memory":        "spark.driver.memory",
	"--exclude-packages":     "spark.jars.excludes",
	"--executor-cores":       "spark.executor.cores",
	"--executor-memory":      "spark.executor.memory",
	"--files":                "spark.files",
	"--jars":                 "spark.jars",
	"--keytab":               "spark.kerberos.keytab",
	"--master":               "spark.master",
	"--name":                 "spark.app.name",
	"--num-executors":        "spark.executor.instances",
	"--packages":             "spark.jars.packages",
	"--principal":            "spark.kerberos.principal",
	"--py-files":             "spark.submit.pyFiles",
	"--queue":                "spark.yarn.queue",
	"--repositories":         "spark.jars.repositories",
	"--total-executor-cores": "spark.cores.max",
}

// parseArgs follows spark-submit: options end at the application resource, and the rest belongs to the application.
// The one exception is a final --crash-at.
func parseArgs(args []string) (commandLine, error) {
	cmd := commandLine{conf: conf{}, order: orderApply}
	fromOptions := conf{}
	var ignored bool
	switches := map[string]*bool{
		"--help": &cmd.help, "-h": &cmd.help, "--version": &cmd.version, "--read-back": &cmd.readBack,
		"--load-spark-defaults": &cmd.loadDefaults, "--verbose": &ignored, "-v": &ignored, "--supervise": &ignored,
	}
	valued := map[string]func(string) error{
		"--conf": cmd.conf.setPair, "-c": cmd.conf.setPair,
		"--class": store(&cmd.class), "--proxy-user": store(&cmd.proxyUser), "--properties-file": store(&cmd.propertiesFile),
		"--crash-at": cmd.setCrashAt,
		"--order": func(value string) error {
			cmd.order = order(value)
			return suggest.Check("order", cmd.order, orders)
		},
	}
	for option, property := range propertyOptions {
		valued[option] = func(value string) error { fromOptions[property] = value; return nil }
	}

	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		name, value, inline := strings.Cut(args[0], "=")
		args = args[1:]
		switch {
		case switches[name] != nil && inline:
			return cmd, fmt.Errorf("%s takes no value", name)
		case switches[name] != nil:
			*switches[name] = true
			continue
		case name == "--kill" || name == "--status" || name == "--remote":
			return cmd, fmt.Errorf("%s is not modelled: sparkgap submit only submits", name)
		case valued[name] == nil:
			known := slices.AppendSeq(slices.Collect(maps.Keys(switches)), maps.Keys(valued))
			slices.Sort(known)
			return cmd, suggest.Unknown("option", name, known)
		case !inline && len(args) == 0:
			return cmd, fmt.Errorf("%s needs a value", name)
		case !inline:
			value, args = args[0], args[1:]
		}
		if err := valued[name](value); err != nil {
			return cmd, err
		}
	}
	maps.Copy(cmd.conf, fromOptions)
	if cmd.help || cmd.version {
		return cmd, nil
	}
	if len(args) == 0 {
		return cmd, errors.New("missing application resource: end the options with one, such as local:///opt/app.jar")
	}
	cmd.resource, cmd.appArgs = args[0], args[1:]
	err := cmd.takeFinalCrashAt()
	return cmd, err
}

func (c *commandLine) takeFinalCrashAt() error {
	n := len(c.appArgs)
	if n == 0 {
		return nil
	}
	last := c.appArgs[n-1]
	point, inline := strings.CutPrefix(last, "--crash-at=")
	switch {
	case last == "--crash-at":
		return errors.New("--crash-at needs a value")
	case inline:
		c.appArgs = c.appArgs[:n-1]
	case n > 1 && c.appArgs[n-2] == "--crash-at":
		c.appArgs = c.appArgs[:n-2]
	default:
		return nil
	}
	return c.setCrashAt(point)
}

func (c *commandLine) setCrashAt(point string) error {
	c.crashAt = point
	return suggest.Check("crash point", point, crashPoints())
}

func store(into *string) func(string) error {
	return func(value string) error { *into = value; return nil }
}
