// Package fakesubmit sends the requests that spark-submit sends in Kubernetes cluster mode, in the same order, without
// a JVM. A submission is a list of named steps, and the process can SIGKILL itself before or after any of them.
//
// It models the submitter alone: it reads no jar, uploads no file and runs no Spark code.
package fakesubmit

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

// uncaughtException starts the JVM's report of a request that failed.
const uncaughtException = `Exception in thread "main" io.fabric8.kubernetes.client.KubernetesClientException`

// Run does what spark-submit would do with args, and logs to stderr as spark-submit does. Besides spark-submit's own
// arguments it takes those that Usage describes. It reads KUBECONFIG, SPARK_HOME, SPARK_CONF_DIR and HADOOP_CONF_DIR.
//
// Bad input is refused before any request is sent. As with Spark, a driver that fails is not an error.
// With --crash-at, Run kills the calling process.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	cmd, err := parseArgs(args)
	switch {
	case err != nil:
		return exit.Usagef("%s\nRun 'sparkgap submit --help' for usage", plain.Text(err.Error()))
	case cmd.help:
		_, err := io.WriteString(stdout, Usage())
		return err
	case cmd.version:
		_, err := fmt.Fprintf(stderr, "sparkgap submit, standing in for Spark version %s\n", cmd.order.sparkVersion())
		return err
	}

	s, err := prepare(cmd, os.Getenv, logger{stderr})
	if err != nil {
		return exit.Usagef("%s", plain.Text(err.Error()))
	}

	if err := s.run(ctx); err != nil {
		return exit.With(exit.Unexpected, fmt.Errorf("%s: %w", uncaughtException, err))
	}
	return nil
}

// prepare reads every input and builds every object. It sends nothing.
func prepare(cmd commandLine, getenv func(string) string, log logger) (*submission, error) {
	app, err := newApplication(cmd, getenv, log)
	if err != nil {
		return nil, err
	}

	d, err := buildDriver(app)
	if err != nil {
		return nil, err
	}

	api, err := newClient(app)
	if err != nil {
		return nil, err
	}

	s := &submission{app: app, driver: d, api: api, log: log}
	s.steps = s.plan()
	if err := checkReachable(cmd.crashAt, s.steps); err != nil {
		return nil, err
	}
	return s, nil
}
