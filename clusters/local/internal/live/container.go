package live

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/sparkgap/sparkgap/clusters"
	"github.com/sparkgap/sparkgap/clusters/local/internal/hollow"
	"github.com/sparkgap/sparkgap/internal/host/cleanup"
	"github.com/sparkgap/sparkgap/internal/host/proc"
)

// readyLine is what container.sh prints when the container is set up. Any output before it is an error's.
const readyLine = "ready"

// Node is where a container runs.
type Node struct {
	// Dir is what the kubelet knows as /run/node.
	Dir string
	// PID is that of a process in the kubelet's mount namespace, where the pods' volumes are.
	PID int
}

// container is one run of a container.
type container struct {
	pod          *corev1.Pod
	address      string
	config       *cri.ContainerConfig
	interception clusters.Interception
	// dir holds its generated files and its log. dirOnNode is the same directory as the kubelet sees it.
	dir, dirOnNode string

	process   *proc.Process
	signalled atomic.Bool
	cleanups  cleanup.Stack
	// exited is closed, and code is set, once all its processes are gone and its log is complete.
	exited chan struct{}
	code   int
}

// Start sets a container up and starts its command.
func (e *Engine) Start(
	ctx context.Context, node Node, id string, sandbox *cri.PodSandboxStatus, config *cri.ContainerConfig,
) (hollow.Process, error) {
	meta := sandbox.GetMetadata()
	pod, err := e.opts.Client.CoreV1().Pods(meta.GetNamespace()).Get(ctx, meta.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}

	c := &container{
		pod:          pod,
		address:      sandbox.GetNetwork().GetIp(),
		config:       config,
		interception: e.interception(pod),
		dir:          filepath.Join(node.Dir, "containers", id),
		dirOnNode:    filepath.Join("/run/node/containers", id),
		exited:       make(chan struct{}),
	}
	if err := e.start(ctx, node, c); err != nil {
		c.report(clusters.ContainerExit{StartError: err})
		return nil, errors.Join(err, c.cleanups.Close())
	}
	return c, nil
}

func (e *Engine) start(ctx context.Context, node Node, c *container) error {
	hosts, err := e.hosts(ctx, c)
	if err != nil {
		return err
	}
	if err := c.writeFiles(hosts); err != nil {
		return err
	}
	log, err := c.openLog()
	if err != nil {
		return err
	}

	enter := e.opts.Network.Enter("--net", fmt.Sprintf("--mount=/proc/%d/ns/mnt", node.PID))
	output, err := c.launch(enter)
	if err != nil {
		return err
	}
	if err := awaitReady(output); err != nil {
		return err
	}

	e.mu.Lock()
	e.running[c] = struct{}{}
	e.mu.Unlock()
	if c.interception.Started != nil {
		c.interception.Started(c.Kill, c.Terminate)
	}

	go e.supervise(c, output, log)
	return nil
}

// launch starts container.sh as PID 1 of new namespaces, and returns its output.
func (c *container) launch(enter []string) (*bufio.Reader, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	c.cleanups.Push(reader.Close)

	// The first child of this shell is PID 1. What "unshare --fork" does with SIGTERM depends on its version.
	const parent = `trap : TERM; /bin/sh "$0/container.sh" "$0"; exit $?`
	argv := slices.Concat(enter,
		[]string{"unshare", "--mount", "--pid", "--uts", "--ipc", "/bin/sh", "-c", parent, c.dirOnNode})
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}

	c.process, err = proc.Start(cmd, fmt.Sprintf("/proc/self/fd/%d", writer.Fd()))
	if err != nil {
		return nil, err
	}
	c.cleanups.Push(func() error {
		c.process.Kill()
		return nil
	})
	return bufio.NewReader(reader), nil
}

func awaitReady(output *bufio.Reader) error {
	var complaints strings.Builder
	for {
		line, err := output.ReadString('\n')
		if line == readyLine+"\n" {
			return nil
		}

		complaints.WriteString(line)
		if err != nil {
			return fmt.Errorf("the container could not be set up: %s", strings.TrimSpace(complaints.String()))
		}
	}
}

// supervise copies the container's output until it ends.
func (e *Engine) supervise(c *container, output *bufio.Reader, log *log) {
	log.copyFrom(output)
	<-c.process.Done()

	e.mu.Lock()
	delete(e.running, c)
	e.mu.Unlock()
	_ = c.cleanups.Close() // They only close files.

	status := c.process.State().Sys().(syscall.WaitStatus)
	c.code = status.ExitStatus()
	if status.Signaled() {
		c.code = 128 + int(status.Signal())
	}

	c.report(clusters.ContainerExit{Code: c.code, Signalled: c.signalled.Load()})
	close(c.exited)
}

func (c *container) report(exit clusters.ContainerExit) {
	if c.interception.Exited != nil {
		c.interception.Exited(exit)
	}
}

func (c *container) openLog() (*log, error) {
	forKubelet, err := os.Create(filepath.Join(c.dir, logFile))
	if err != nil {
		return nil, err
	}
	c.cleanups.Push(forKubelet.Close)

	if c.interception.Log == "" {
		return &log{cri: forKubelet, plain: io.Discard}, nil
	}
	plain, err := os.OpenFile(c.interception.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	c.cleanups.Push(plain.Close)
	return &log{cri: forKubelet, plain: plain}, nil
}

// LogPath implements hollow.Process.
func (c *container) LogPath() string { return filepath.Join(c.dirOnNode, logFile) }

// Wait implements hollow.Process.
func (c *container) Wait() int32 {
	<-c.exited
	return int32(c.code)
}

// Terminate implements hollow.Process.
func (c *container) Terminate() {
	c.signalled.Store(true)
	c.process.SignalAll(syscall.SIGTERM)
}

// Kill implements hollow.Process.
func (c *container) Kill() {
	c.signalled.Store(true)
	c.process.Kill()
	<-c.exited
}
