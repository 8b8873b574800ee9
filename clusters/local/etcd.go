package local

import (
	"errors"
	"fmt"
	"net/url"
	"sync"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"
)

// etcd is the cluster's store, which runs inside this process.
type etcd struct {
	server *embed.Etcd
	// fail breaks the cluster.
	fail func(error)

	// crashed is closed, and crash is set, once etcd has logged at a level that would end its process.
	crashed   chan struct{}
	crash     error
	crashOnce sync.Once

	closeOnce sync.Once
}

// startEtcd does not wait for etcd to elect itself. The API server does.
func (c *Cluster) startEtcd() error {
	e := &etcd{fail: c.fail, crashed: make(chan struct{})}
	config := c.etcdConfig()
	logger := zap.NewNop().WithOptions(zap.WithFatalHook(e), zap.WithPanicHook(e))
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(logger)

	err := e.call(func() (err error) {
		e.server, err = embed.StartEtcd(config)
		return err
	})
	if err != nil {
		return fmt.Errorf("starting etcd in %s: %w", config.Dir, err)
	}

	c.etcd = e
	c.cleanups.Push(e.close)
	go e.watch()
	return nil
}

func (c *Cluster) etcdConfig() *embed.Config {
	config := embed.NewConfig()
	config.Dir = c.path("etcd")

	loopback := []url.URL{{Scheme: "https", Host: "127.0.0.1:0"}}
	config.ListenClientUrls, config.AdvertiseClientUrls = loopback, loopback
	config.ListenPeerUrls, config.AdvertisePeerUrls = nil, loopback
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	config.ClientTLSInfo = transport.TLSInfo{
		CertFile:       c.path(certFile),
		KeyFile:        c.path(keyFile),
		TrustedCAFile:  c.path(caFile),
		ClientCertAuth: true,
	}
	config.EnableGRPCGateway = false

	// Otherwise etcd closes its database under a watch that is still reading it, and the whole process panics.
	config.GRPCAdditionalServerOptions = []grpc.ServerOption{grpc.WaitForHandlers(true)}

	// The data ends with the cluster, and the one member has no peer to wait for.
	config.UnsafeNoFsync = true
	config.TickMs, config.ElectionMs = 10, 50
	return config
}

func (e *etcd) url() string { return "https://" + e.server.Clients[0].Addr().String() }

// OnWrite takes the place of the exit or the panic that follows etcd's gravest log entries. It never returns, since
// the code that logged does not expect to go on.
func (e *etcd) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	crash := errors.New(entry.Message)
	for _, field := range fields {
		if cause, ok := field.Interface.(error); ok {
			crash = fmt.Errorf("%w: %w", crash, cause)
		}
	}

	e.crashOnce.Do(func() {
		e.crash = crash
		e.fail(fmt.Errorf("etcd failed: %w", crash))
		close(e.crashed)
	})
	select {}
}

// call runs etcd's code, and gives up on it after a crash, which may have parked it or a goroutine that it waits for.
func (e *etcd) call(f func() error) error {
	result := make(chan error, 1)
	go func() { result <- f() }()

	select {
	case err := <-result:
		return err
	case <-e.crashed:
		return e.crash
	}
}

// watch breaks the cluster when etcd stops serving.
func (e *etcd) watch() {
	select {
	case err := <-e.server.Err():
		if err != nil {
			e.fail(fmt.Errorf("etcd stopped serving: %w", err))
			return
		}
	case <-e.server.Server.StopNotify():
	}
	e.fail(errors.New("etcd stopped"))
}

// checkAlarms returns an error once etcd refuses writes, as it does when its database has reached its quota.
func (e *etcd) checkAlarms() error {
	if alarms := e.server.Server.Alarms(); len(alarms) > 0 {
		return fmt.Errorf("etcd takes no more writes: it raised the alarm %s", alarms[0].Alarm)
	}
	return nil
}

// close returns no error for a crash, which Wait reports.
func (e *etcd) close() error {
	_ = e.call(func() error {
		e.closeOnce.Do(e.server.Close)
		return nil
	})
	return nil
}
