//go:build !unit

package local

import "go.uber.org/zap"

// PID returns the process id of a component, or 0.
func (c *Cluster) PID(name string) int {
	c.mu.Lock()
	defer c.mu.Unlock()

	for _, comp := range c.components {
		if comp.name == name {
			return comp.pid()
		}
	}
	return 0
}

// EtcdLogger returns the logger with which etcd reports that it cannot go on.
func (c *Cluster) EtcdLogger() *zap.Logger { return c.etcd.server.GetLogger() }

// StopEtcd stops etcd's server behind the cluster's back.
func (c *Cluster) StopEtcd() { _ = c.etcd.close() }
