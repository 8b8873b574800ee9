// Package workloads holds what 'sparkgap explore SYSTEM' runs.
package workloads

import "embed"

// Files has a folder for each system, with a scenario for each workload, and known.yaml, which says what the catalogue
// has found already.
//
//go:embed known.yaml */*.yaml
var Files embed.FS
