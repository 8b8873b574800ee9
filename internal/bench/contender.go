package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/prometheus/procfs"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/sparkgap/sparkgap/chaos/apiproxy"
	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/kube"
)

// name is a contender, and the namespace of its work.
type name string

const (
	guard       name = "guard"
	floor       name = "floor"
	descheduler name = "descheduler"
	sweeper     name = "sweeper"
)

var names = []name{guard, floor, descheduler, sweeper}

// policy has the least lifetime that never evicts within the grace: PodLifeTime compares whole seconds.
const policy = `apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: pending-drivers
    pluginConfig:
      - name: DefaultEvictor
        args: {evictLocalStoragePods: true}
      - name: PodLifeTime
        args:
          maxPodLifeTimeSeconds: %d
          states: [Pending]
          namespaces: {include: [%s]}
    plugins:
      deschedule: {enabled: [PodLifeTime]}
`

// setup is how a contender reaches the API server. The zero value is directly, with client-go's defaults.
type setup struct {
	proxy       *apiproxy.Proxy
	noStreaming bool
}

type contender struct {
	name    name
	figures *Figures
	// process is nil for the floor, which has client instead.
	process *proc.Process
	client  kubernetes.Interface
}

func (r *run) start(n name, how setup) (*contender, error) {
	c := &contender{name: n, figures: r.result.of(n)}

	config := r.cluster.Config()
	if how.proxy != nil {
		config = how.proxy.Add(apiproxy.Actor{Name: string(n)})
	}

	if n == floor {
		// client-go shares a connection between clients whose TLS settings are equal, and the floor should have its own.
		config.ServerName = "localhost"
		client, err := connect(config)
		c.client = client
		return c, err
	}

	return c, r.launch(c, config, r.argv(n), how)
}

// launch starts a contender's process, in a working directory of its own.
func (r *run) launch(c *contender, config *rest.Config, argv []string, how setup) error {
	dir, err := os.MkdirTemp(r.dir, string(c.name))
	if err != nil {
		return err
	}
	if err := writeWorkingFiles(dir, config); err != nil {
		return err
	}

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	// Nothing of the user's environment: GOGC or GOMEMLIMIT would change the figures.
	cmd.Env = []string{
		"KUBECONFIG=kubeconfig",
		"SPARK_HOME=" + dir,
		"KUBE_FEATURE_WatchListClient=" + strconv.FormatBool(!how.noStreaming),
	}

	c.process, err = proc.Start(cmd, filepath.Join(dir, "log"))
	return err
}

// writeWorkingFiles writes all that any contender reads.
func writeWorkingFiles(dir string, config *rest.Config) error {
	kubeconfig, err := kube.Kubeconfig(config, "")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "kubeconfig"), kubeconfig, 0o600); err != nil {
		return err
	}

	deschedulerPolicy := fmt.Appendf(nil, policy, grace/time.Second, descheduler)
	if err := os.WriteFile(filepath.Join(dir, "policy.yaml"), deschedulerPolicy, 0o600); err != nil {
		return err
	}

	// The model's own batch submits nothing. Its informer finds the benchmark's drivers.
	if err := os.Mkdir(filepath.Join(dir, "bin"), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "bin", "spark-submit"), []byte("#!/bin/sh\n"), 0o700)
}

// argv names files in the contender's working directory. No contender listens on any port.
func (o Options) argv(n name) []string {
	rate := strconv.Itoa(guardRate)

	switch n {
	case guard:
		program := []string{o.Self, "guard"}
		if o.GuardBin != "" {
			program = []string{o.GuardBin}
		}
		return append(program, "--kubeconfig=kubeconfig", "-A", "--apply", "--grace="+grace.String(),
			"--rate="+rate, "--burst="+rate, "--audit=audit.jsonl")

	case descheduler:
		return []string{
			o.DeschedulerBin, "--kubeconfig=kubeconfig", "--policy-config-file=policy.yaml",
			"--descheduling-interval=" + interval.String(),
			"--client-connection-qps=" + rate, "--client-connection-burst=" + rate,
			"--bind-address=127.0.0.1", "--secure-port=0", "--disable-metrics",
		}
	default:
		return []string{
			o.Self, "model", "kyuubi", "-n", string(sweeper), "--initialize-client",
			"--sweeper", "--sweeper-interval=" + interval.String(),
			"--sweeper-threshold=" + strconv.Itoa(sweeperThreshold), "--", "none",
		}
	}
}

// describe gives a contender's command without this machine's paths, or "" if it does not run.
func (o Options) describe(n name) string {
	switch {
	case n == floor:
		return "one GET and one DELETE from a timer, in the benchmark's own process"
	case n == descheduler && o.DeschedulerBin == "":
		return ""
	}

	argv := o.argv(n)
	argv[0] = filepath.Base(argv[0])
	return proc.Quote(argv...)
}

// tell lets the floor know of a wedge, and returns when it has dealt with it. The others find out for themselves.
func (c *contender) tell(ctx context.Context, pod string, due time.Time) error {
	if c.name != floor {
		return nil
	}

	if err := pause(ctx, time.Until(due)); err != nil {
		return err
	}

	pods := c.client.CoreV1().Pods(string(floor))
	if _, err := pods.Get(ctx, pod, metav1.GetOptions{}); err != nil {
		return err
	}
	return pods.Delete(ctx, pod, metav1.DeleteOptions{})
}

// whileAlive returns a context that ends, with the contender's failure, if its process does.
func (c *contender) whileAlive(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if c.process != nil {
		go func() {
			select {
			case <-c.process.Done():
				cancel(c.process.Failure())
			case <-ctx.Done():
			}
		}()
	}

	return ctx, func() { cancel(nil) }
}

func (c *contender) stop() {
	if c.process != nil {
		c.process.Kill()
	}
}

// cpu is user and system time so far, in seconds. It and peakRSS are zero for the floor.
func (c *contender) cpu() (float64, error) {
	p, err := c.proc()
	if p == nil {
		return 0, err
	}

	stat, err := p.Stat()
	return stat.CPUTime(), err
}

func (c *contender) peakRSS() (int64, error) {
	p, err := c.proc()
	if p == nil {
		return 0, err
	}

	status, err := p.NewStatus()
	return int64(status.VmHWM), err
}

func (c *contender) proc() (*procfs.Proc, error) {
	if c.process == nil {
		return nil, nil
	}

	select {
	case <-c.process.Done():
		return nil, c.process.Failure()
	default:
	}

	p, err := procfs.NewProc(c.process.PID())
	if err != nil {
		return nil, err
	}
	return &p, nil
}
