package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/diagnose"
	"github.com/sparkgap/sparkgap/internal/diagnose/dump"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// reading is a snapshot, and where and when it was taken.
type reading struct {
	snapshot *diagnose.Snapshot
	source   string
	// context is empty for a dump, and within a pod.
	context string
	at      time.Time
	clock   diagnose.Clock
}

func (f *diagnoseFlags) readDump(stdin io.Reader) (reading, error) {
	snapshot, err := dump.Read(f.files, stdin)
	if err != nil {
		return reading{}, exit.With(exit.Usage, err)
	}

	names := slices.Clone(f.files)
	if i := slices.Index(names, "-"); i >= 0 {
		names[i] = "standard input"
	}
	from := reading{snapshot: snapshot, source: strings.Join(names, ", "), at: snapshot.Newest, clock: diagnose.ClockDump}
	if f.namespace == "" {
		return from, nil
	}

	// An empty list does not say which namespace it is of.
	if seen := snapshot.NamespacesSeen(); len(seen) > 0 {
		if err := suggest.Check("namespace", f.namespace, seen); err != nil {
			return reading{}, exit.With(exit.Usage, fmt.Errorf("%s: %w", from.source, err))
		}
	}
	from.source += ", namespace " + f.namespace
	return from, nil
}

func (f *diagnoseFlags) readCluster(ctx context.Context) (reading, error) {
	connection, err := f.connect()
	if err != nil {
		return reading{}, exit.With(exit.Usage, err)
	}

	identity := "this pod's service account"
	if connection.Context != "" {
		identity = "context " + connection.Context
	}
	server := fmt.Sprintf("%s (%s)", connection.Config.Host, identity)

	// The time is taken first, so that a slow read cannot use up a pod's grace.
	namespace := cmp.Or(f.namespace, connection.Namespace)
	from := reading{source: server + ", namespace " + namespace, context: connection.Context, at: time.Now(), clock: diagnose.ClockNow}
	if f.allNamespaces {
		namespace, from.source = metav1.NamespaceAll, server+", all namespaces"
	}

	from.snapshot, err = dump.Live(ctx, connection.Config, namespace)
	switch {
	case errors.Is(err, dump.ErrNoNamespace):
		return from, exit.With(exit.Usage, fmt.Errorf("%s: %w. Name another with -n, or read all with -A", server, err))
	case apierrors.IsForbidden(err):
		return from, fmt.Errorf("%s: %w. Name a namespace whose pods you may list with -n, or ask for that right", server, err)
	case err != nil:
		return from, fmt.Errorf(
			"%s: %w. Check that kubectl reaches this cluster, choose another with --context, or read a dump with -f", server, err)
	}
	return from, nil
}

// connect finds the cluster as kubectl does, but never guesses a server when nothing is configured.
func (f *diagnoseFlags) connect() (kube.Connection, error) {
	connection, err := kube.LoadConfig(kube.ConfigSource{
		File:      f.kubeconfig,
		Search:    kube.UserKubeconfigs(),
		Context:   f.context,
		InCluster: true,
	})
	if errors.Is(err, kube.ErrNoCluster) {
		return kube.Connection{}, fmt.Errorf("%w: give --kubeconfig or --context, or read a dump with -f", err)
	}
	if err != nil {
		return kube.Connection{}, err
	}

	config := connection.Config
	config.QPS, config.Burst = 50, 100
	config.Timeout = time.Minute
	config.WarningHandler = rest.NoWarnings{}
	return connection, nil
}
