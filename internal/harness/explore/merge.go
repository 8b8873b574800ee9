package explore

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/harness/rundir"
)

// maxResultFile is the limit for a result that is merged.
const maxResultFile = 8 << 20

// part is an exploration that is merged with others.
type part struct {
	dir string
	Result
}

// Merge makes one exploration in out of those in dirs, which are shards of one search. It copies their findings and
// runs, and changes nothing in them. Findings with one cause become one.
func Merge(out string, dirs []string) (*Result, error) {
	parts, err := readParts(out, dirs)
	if err != nil {
		return nil, err
	}

	release, err := rundir.Claim(out)
	if err != nil {
		return nil, err
	}
	defer release()

	merged, err := Create(out, parts[0].Scenario)
	if err != nil {
		return nil, err
	}

	var reasons []string
	for _, p := range parts {
		if err := merged.absorb(p, out); err != nil {
			return nil, fmt.Errorf("%s: %w", p.dir, err)
		}
		if p.Reason != "" {
			reasons = append(reasons, p.dir+": "+p.Reason)
		}
	}

	merged.Total = max(merged.Total, len(merged.Plans))
	merged.Reason = strings.Join(append(reasons, missingShards(parts)...), "\n")
	return merged, merged.Save(out)
}

func readParts(out string, dirs []string) ([]part, error) {
	outInfo, _ := os.Stat(out) // It need not exist.

	var parts []part
	var errs []error
	for _, dir := range dirs {
		p, err := readPart(dir)
		info, _ := os.Stat(dir)

		switch {
		case err != nil:
			errs = append(errs, err)
		case os.SameFile(info, outInfo):
			errs = append(errs, fmt.Errorf("%s is one of the parts: choose another directory with --out", dir))
		case len(parts) > 0 && p.Scenario != parts[0].Scenario:
			errs = append(errs, fmt.Errorf("%s explored %s, and %s explored %s: merge only the shards of one search",
				parts[0].dir, parts[0].Scenario, dir, p.Scenario))
		default:
			parts = append(parts, p)
		}
	}
	return parts, errors.Join(errs...)
}

func readPart(dir string) (part, error) {
	file := filepath.Join(dir, ResultFile)
	data, err := plain.ReadFile(file, maxResultFile)
	if err != nil {
		return part{}, fmt.Errorf("%w. Name the --out directory of each shard", err)
	}

	p := part{dir: dir}
	err = json.Unmarshal(data, &p.Result)
	switch {
	case p.FormatVersion > formatVersion:
		return part{}, fmt.Errorf("%s has format version %d and this sparkgap reads up to %d: upgrade sparkgap",
			file, p.FormatVersion, formatVersion)
	case err != nil:
		return part{}, fmt.Errorf("%s is truncated or damaged (%w): get a fresh copy", file, err)
	case p.FormatVersion < 1 || !p.isWhole():
		return part{}, fmt.Errorf("%s is damaged, or was not written by sparkgap: get a fresh copy", file)
	}
	return p, nil
}

// isWhole reports whether the findings and the plans refer to each other, and all paths stay inside the directory.
func (r *Result) isWhole() bool {
	inside := func(path string) bool { return path == "" || filepath.IsLocal(path) && filepath.Dir(path) != "." }

	for _, f := range r.Findings {
		if len(f.Plans) == 0 || f.Scenario == "" || !inside(f.Scenario) || !inside(f.Run) {
			return false
		}
	}
	return !slices.ContainsFunc(r.Plans, func(p Plan) bool {
		return p.Finding < 0 || p.Finding > len(r.Findings) || !inside(p.Run)
	})
}

// absorb adds a part. A plan that an earlier part has too is taken from that.
func (r *Result) absorb(p part, out string) error {
	if len(p.Writes) > 0 {
		r.Environment, r.Workloads = p.Environment, p.Workloads
	}
	r.Quiet, r.SLO, r.Took = max(r.Quiet, p.Quiet), max(r.SLO, p.SLO), max(r.Took, p.Took)
	r.Total = max(r.Total, p.Total)
	r.Writes, r.Unstable = union(r.Writes, p.Writes), union(r.Unstable, p.Unstable)

	taken := map[string]bool{}
	for _, plan := range r.Plans {
		taken[plan.Name] = true
	}

	var paths []string
	earlier := len(r.Findings)
	for _, plan := range p.Plans {
		if !taken[plan.Name] {
			r.add(plan, p.findingOf(plan))
			paths = append(paths, plan.Run)
		}
	}
	for _, f := range r.Findings[earlier:] {
		paths = append(paths, f.Scenario, f.Run)
	}
	return copyPaths(out, p.dir, paths)
}

// findingOf returns nil for a plan that is no violation. It fills in what a finding of an older sparkgap lacks.
func (r *Result) findingOf(p Plan) *Finding {
	if p.Finding == 0 {
		return nil
	}

	f := r.Findings[p.Finding-1]
	f.Title = cmp.Or(f.Title, f.Plans[0])
	f.Cause = cmp.Or(f.Cause, f.Plans[0])
	f.Run = cmp.Or(f.Run, filepath.Join(replaysDir, filepath.Base(f.Plans[0])))
	return &f
}

func union(first, second []string) []string {
	for _, text := range second {
		if !slices.Contains(first, text) {
			first = append(first, text)
		}
	}
	return first
}

// copyPaths copies the files at and below those paths. A shard may have been stored without its runs.
func copyPaths(to, from string, paths []string) error {
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer source.Close()

	copyFile := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}

		data, err := source.ReadFile(path)
		if err != nil {
			return err
		}

		target := filepath.Join(to, path)
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		return os.WriteFile(target, data, 0o644)
	}

	for _, path := range paths {
		if path == "" {
			continue
		}
		if err := fs.WalkDir(source.FS(), path, copyFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// missingShards says if the parts are not all the shards of their search.
func missingShards(parts []part) []string {
	first, _ := ParseShard(parts[0].Shard) // An older result does not say, and counts as a whole.

	present := map[int]bool{}
	for _, p := range parts {
		if shard, _ := ParseShard(p.Shard); shard.Count == first.Count {
			present[shard.Index] = true
		}
	}

	if len(present) >= first.Count {
		return nil
	}
	return []string{fmt.Sprintf("only %d of the %d shards were merged", len(present), first.Count)}
}
