package kyuubi

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	loopback = "127.0.0.1"

	// The files that hold the server's credentials for the proxy, in its working directory.
	tokenFile = "token"
	caFile    = "ca.crt"
)

// settings are values of the server's configuration, by key.
type settings map[string]string

// pairs returns each setting as KEY=VALUE, in the order of the keys.
func (s settings) pairs() []string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		pairs = append(pairs, key+"="+s[key])
	}

	return pairs
}

// placement is what differs between the servers of two arms.
type placement struct {
	namespace, master, scratch, port string
}

// anyPlacement stands for that of every arm, in a report.
var anyPlacement = placement{namespace: "{{namespace}}", master: "{{master}}", scratch: "{{scratch}}", port: "PORT"}

// isolation returns the settings that keep a server on loopback and in its arm. The user cannot change them.
func isolation(at placement) settings {
	return settings{
		"kyuubi.frontend.protocols":      "REST",
		"kyuubi.frontend.bind.host":      loopback,
		"kyuubi.frontend.rest.bind.host": loopback,
		"kyuubi.frontend.rest.bind.port": at.port,

		"kyuubi.zookeeper.embedded.client.port.address": loopback,
		"kyuubi.zookeeper.embedded.client.port":         "0",

		// The metrics have a port of their own, and the web UI is not in every build.
		"kyuubi.metrics.enabled":          "false",
		"kyuubi.frontend.rest.ui.enabled": "false",
		// With any other strategy the server starts a client of YARN.
		"kyuubi.yarn.user.strategy": "OWNER",

		"kyuubi.kubernetes.master.address": at.master,
		"kyuubi.kubernetes.namespace":      at.namespace,
		// In a pod, as in some CI, the server would prefer the pod's service account to $KUBECONFIG.
		"kyuubi.kubernetes.authenticate.oauthTokenFile": filepath.Join(at.scratch, tokenFile),
		"kyuubi.kubernetes.authenticate.caCertFile":     filepath.Join(at.scratch, caFile),
	}
}

// parseSettings reads the values of a flag that takes KEY=VALUE. The last value of a key counts.
func parseSettings(flag string, pairs []string) (settings, error) {
	reserved := isolation(anyPlacement)
	parsed := settings{}

	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		key = strings.TrimSpace(key) // as the server does
		if !ok || key == "" {
			return nil, fmt.Errorf("%s %q is not of the form KEY=VALUE", flag, pair)
		}
		if _, taken := reserved[key]; taken {
			return nil, fmt.Errorf("%s cannot set %s, by which the server is kept on loopback and in its arm", flag, key)
		}

		parsed[key] = value
	}

	return parsed, nil
}

const keySweeper = "kyuubi.kubernetes.pod.failed.mount.loop.check.enabled"

// settingOfFlag gives the setting that each flag of the model stands for.
var settingOfFlag = map[string]string{
	"check-interval":    "kyuubi.batch.application.check.interval",
	"submit-timeout":    "kyuubi.engine.kubernetes.submit.timeout",
	"state-source":      "kyuubi.kubernetes.application.state.source",
	"initialize-client": "kyuubi.kubernetes.client.initialize.list",
	"cleanup-kind":      "kyuubi.kubernetes.spark.cleanupTerminatedDriverPod.kind",
	"retain-period":     "kyuubi.kubernetes.terminatedApplicationRetainPeriod",
	"cleanup-interval":  "kyuubi.kubernetes.spark.cleanupTerminatedDriverPod.checkInterval",
	"sweeper":           keySweeper,
	"sweeper-interval":  "kyuubi.kubernetes.pod.failed.mount.loop.check.interval",
	"sweeper-threshold": "kyuubi.kubernetes.pod.failed.mount.loop.threshold",
}

// translate returns the settings for the model's flags that a scenario gives. All else stays at upstream's default.
func translate(args arguments, namespace string) settings {
	translated := settings{}

	for _, flag := range args.given {
		key, isSetting := settingOfFlag[flag.Name]
		if !isSetting {
			continue
		}

		value := flag.Value.String()
		switch {
		case flag.Value.Type() == "duration":
			duration, _ := time.ParseDuration(value) // The flag has parsed it already.
			translated[key] = strconv.FormatInt(max(duration.Milliseconds(), 1), 10)
		case flag.Name != "initialize-client":
			translated[key] = value
		case args.options.InformAtStart:
			translated[key] = ":" + namespace // CONTEXT:NAMESPACE
		}
	}

	return translated
}
