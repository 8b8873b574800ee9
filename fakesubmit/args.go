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

// propertyOptions maps each option that is another way to set a property to that property. It wins over --conf.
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

// unmodelledOptions make spark-submit do something other than submit.
var unmodelledOptions = []string{"--kill", "--status", "--remote"}

// options are the ways in which each option changes a command line.
type options struct {
	switches map[string]*bool
	valued   map[string]func(value string) error
}

// newOptions returns options that write to cmd. Those that stand for a property write it to properties.
func newOptions(cmd *commandLine, properties conf) options {
	ignored := new(bool)
	o := options{
		switches: map[string]*bool{
			"--help":                &cmd.help,
			"-h":                    &cmd.help,
			"--version":             &cmd.version,
			"--read-back":           &cmd.readBack,
			"--load-spark-defaults": &cmd.loadDefaults,
			"--verbose":             ignored,
			"-v":                    ignored,
			"--supervise":           ignored,
		},
		valued: map[string]func(string) error{
			"--conf":            cmd.conf.setPair,
			"-c":                cmd.conf.setPair,
			"--class":           store(&cmd.class),
			"--proxy-user":      store(&cmd.proxyUser),
			"--properties-file": store(&cmd.propertiesFile),
			"--crash-at":        cmd.setCrashAt,
			"--order":           cmd.setOrder,
		},
	}

	for option, property := range propertyOptions {
		o.valued[option] = func(value string) error {
			properties[property] = value
			return nil
		}
	}
	return o
}

// parseArgs follows spark-submit: options end at the application resource, and the rest belongs to the application.
// The one exception is a final --crash-at.
func parseArgs(args []string) (commandLine, error) {
	cmd := commandLine{conf: conf{}, order: orderApply}
	fromOptions := conf{}
	known := newOptions(&cmd, fromOptions)

	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		var err error
		args, err = known.parseFirst(args)
		if err != nil {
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

// parseFirst applies the option with which args start, and returns the arguments after it and its value.
func (o options) parseFirst(args []string) (rest []string, err error) {
	name, value, inline := strings.Cut(args[0], "=")
	rest = args[1:]

	if slices.Contains(unmodelledOptions, name) {
		return nil, fmt.Errorf("%s is not modelled: sparkgap submit only submits", name)
	}

	if isOn := o.switches[name]; isOn != nil {
		if inline {
			return nil, fmt.Errorf("%s takes no value", name)
		}
		*isOn = true
		return rest, nil
	}

	set := o.valued[name]
	if set == nil {
		return nil, suggest.Unknown("option", name, o.names())
	}

	if !inline {
		if len(rest) == 0 {
			return nil, fmt.Errorf("%s needs a value", name)
		}
		value, rest = rest[0], rest[1:]
	}
	return rest, set(value)
}

func (o options) names() []string {
	names := slices.Collect(maps.Keys(o.switches))
	names = slices.AppendSeq(names, maps.Keys(o.valued))
	slices.Sort(names)
	return names
}

// takeFinalCrashAt takes a --crash-at that ends the command line out of the application's arguments.
func (c *commandLine) takeFinalCrashAt() error {
	n := len(c.appArgs)
	if n == 0 {
		return nil
	}

	last := c.appArgs[n-1]
	if last == "--crash-at" {
		return errors.New("--crash-at needs a value")
	}

	if point, inline := strings.CutPrefix(last, "--crash-at="); inline {
		c.appArgs = c.appArgs[:n-1]
		return c.setCrashAt(point)
	}

	if n > 1 && c.appArgs[n-2] == "--crash-at" {
		c.appArgs = c.appArgs[:n-2]
		return c.setCrashAt(last)
	}
	return nil
}

func (c *commandLine) setCrashAt(point string) error {
	c.crashAt = point
	return suggest.Check("crash point", point, crashPoints())
}

func (c *commandLine) setOrder(name string) error {
	c.order = order(name)
	return suggest.Check("order", c.order, orders)
}

func store(into *string) func(string) error {
	return func(value string) error {
		*into = value
		return nil
	}
}
