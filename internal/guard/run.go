package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/remedy/control"
)

func run(ctx context.Context, f flags, stdout, stderr io.Writer) error {
	connection, err := connect(f)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	config := connection.Config
	config.UserAgent = "sparkgap-guard"

	firstNamespace, _, _ := strings.Cut(f.namespace, ",")
	f.leaseNamespace = cmp.Or(f.leaseNamespace, firstNamespace, connection.Namespace)
	if !f.allNamespaces {
		f.namespace = cmp.Or(f.namespace, connection.Namespace)
	}

	audit, err := openAudit(f.audit, stdout)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	defer audit.Close()

	remedies, err := newRemedies(config, f, audit)
	if err != nil {
		return exit.With(exit.Usage, err)
	}

	handler := newLogHandler(f.logFormat, stderr)
	logger := logr.FromSlogHandler(handler)
	log.SetLogger(logger)
	klog.SetLogger(logger)
	ctx = log.IntoContext(ctx, logger)

	logger.Info("Starting", "server", config.Host, "namespace", cmp.Or(f.namespace, "(all)"), "remedies", f.enable,
		"dryRun", !f.apply, "grace", f.grace.String(), "rate", f.rate, "burst", f.burst)
	for _, warning := range f.warnings() {
		slog.New(handler).Warn(warning) // logr has no such level.
	}

	if f.once {
		return once(ctx, config, f, remedies)
	}

	err = serve(ctx, config, f, remedies, audit)
	if ctx.Err() != nil {
		return nil // A signal is how a service is meant to end.
	}
	return err
}

func newLogHandler(format string, w io.Writer) slog.Handler {
	if format == "json" {
		return slog.NewJSONHandler(w, nil)
	}
	return slog.NewTextHandler(w, nil)
}

// findScope refuses a namespace or pod that does not exist, since a typo would otherwise look like a healthy cluster.
func findScope(ctx context.Context, config *rest.Config, f flags) error {
	client, err := control.Connect(config)
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, control.Timeout)
	defer cancel()

	for _, name := range f.namespaces() {
		namespace, err := client.Metadata(ctx, "namespaces", control.Key{Name: name})
		switch {
		case apierrors.IsForbidden(err):
			const cure = "the guard needs get on the namespace to see whether it has opted out, and a Role can grant that"
			return fmt.Errorf("%w; %s", err, cure)
		case err != nil:
			return fmt.Errorf("%w; check that %s is reachable with these credentials", err, config.Host)
		case namespace == nil:
			return exit.Usagef("there is no namespace %q on %s: name another with -n", name, config.Host)
		}
	}
	if f.pod == "" {
		return nil
	}

	pod, err := client.Pod(ctx, control.Key{Namespace: f.namespace, Name: f.pod})
	if err != nil {
		return err
	}
	if pod == nil {
		return exit.Usagef("there is no pod %q in namespace %q: check the name, and -n", f.pod, f.namespace)
	}
	return nil
}

// once gives each remedy one pass, even if another's has failed.
func once(ctx context.Context, config *rest.Config, f flags, remedies []namedRemedy) error {
	if err := findScope(ctx, config, f); err != nil {
		return err
	}

	var failures []error
	for _, r := range remedies {
		ctx := log.IntoContext(ctx, log.FromContext(ctx).WithValues("remedy", r.name))
		if err := r.Once(ctx, f.pod); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
		}
	}
	return errors.Join(failures...)
}

func serve(ctx context.Context, config *rest.Config, f flags, remedies []namedRemedy, audit *auditLog) error {
	if err := findScope(ctx, config, f); err != nil {
		return err
	}

	// The mirrors are small and nearly all else is a decoded object that is dropped at once, so a collection is cheap.
	// This lets the heap grow to 1.5 times what is live, not twice.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}

	mgr, err := manager.New(config, manager.Options{
		Logger:                 log.FromContext(ctx),
		Metrics:                metricsserver.Options{BindAddress: cmp.Or(f.metricsAddress, "0")},
		HealthProbeBindAddress: f.healthAddress,

		LeaderElection:                f.leaderElect,
		LeaderElectionID:              f.leaseName,
		LeaderElectionNamespace:       f.leaseNamespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &f.leaseDuration,
		RenewDeadline:                 new(f.leaseDuration * 2 / 3),
		RetryPeriod:                   new(f.leaseDuration * 2 / 15),
	})
	if err != nil {
		return err
	}

	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	if err := audit.publish(mgr); err != nil {
		return err
	}
	if err := setUp(ctx, mgr, remedies); err != nil {
		return err
	}

	return mgr.Start(ctx)
}
