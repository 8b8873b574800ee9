package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/systems"
	"github.com/sparkgap/sparkgap/internal/systems/system"
)

// Only limits a scenario or an arm to some clusters and programs.
type Only struct {
	// Clusters lists the kinds of cluster that can run it.
	Clusters []string `json:"clusters,omitempty"`
	// Real lists the systems for which a model will not do.
	Real []string `json:"real,omitempty"`
	// Versions lists, for a system, the versions that it applies to. 1.10 stands for every 1.10.x. A model counts as
	// the version that it follows, and a build of unknown version as any.
	Versions map[string][]string `json:"versions,omitempty"`
	Because  string              `json:"because"`
}

// ClusterKinds are the values of --cluster.
var ClusterKinds = []string{"local", "kind", "existing"}

// Excludes returns the reason to skip on that kind of cluster and with those programs, or "". A nil Only excludes
// nothing.
func (o *Only) Excludes(cluster string, traitsOf func(systemName string) system.Traits) string {
	if o == nil {
		return ""
	}
	if len(o.Clusters) > 0 && !slices.Contains(o.Clusters, cluster) {
		return fmt.Sprintf("it runs only with --cluster %s: %s", strings.Join(o.Clusters, " or "), o.Because)
	}

	for _, name := range o.Real {
		if traitsOf(name).StandIn {
			s, _ := systems.Find(name)
			return fmt.Sprintf("it needs the real program, from %s: %s", cmp.Or(s.RealFlags, "its flags"), o.Because)
		}
	}

	for _, name := range keys(o.Versions) {
		actual, wanted := traitsOf(name).Version, o.Versions[name]
		covers := func(version string) bool { return strings.HasPrefix(actual+".", version+".") }
		if actual != "" && !slices.ContainsFunc(wanted, covers) {
			return fmt.Sprintf("it applies to %s %s, and not to %s: %s", name, strings.Join(wanted, " or "), actual, o.Because)
		}
	}
	return ""
}

// systems returns the names of the systems that it speaks of.
func (o *Only) systems() []string {
	if o == nil {
		return nil
	}
	return slices.Concat(o.Real, keys(o.Versions))
}

func (o *Only) anyVersion() *Only {
	if o == nil {
		return nil
	}
	changed := *o
	changed.Versions = nil
	return &changed
}
