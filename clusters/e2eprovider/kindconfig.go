package e2eprovider

import (
	"fmt"
	"os"

	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
)

// readKindConfig returns how many nodes would take pods. It refuses any other setting: a suite must not pass on a
// cluster that lacks what it asked for.
func readKindConfig(path string) (int, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	if data, err = plain.Decode(data); err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}

	var config struct {
		Kind       string `json:"kind"`
		APIVersion string `json:"apiVersion"`
		Name       string `json:"name"`
		Nodes      []struct {
			Role string `json:"role"`
		} `json:"nodes"`
	}
	if err := yaml.UnmarshalStrict(data, &config); err != nil {
		return 0, fmt.Errorf("%s: %w. Of a kind configuration the local cluster honours only the nodes' roles: "+
			"remove the rest, or use kind", path, err)
	}

	workers := 0
	for _, node := range config.Nodes {
		switch node.Role {
		case "worker":
			workers++
		case "", "control-plane":
		default:
			return 0, fmt.Errorf("%s: %w", path, suggest.Unknown("role", node.Role, []string{"control-plane", "worker"}))
		}
	}
	return max(1, workers), nil
}
