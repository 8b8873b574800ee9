package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

type position struct{ line, column int }

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.line, other.line), cmp.Compare(p.column, other.column))
}

// lines maps a path such as steps.3.await to where it stands in the file.
type lines map[string]position

// find returns the position of the path, or else of the nearest thing around it.
func (l lines) find(path string) position {
	for {
		if p, ok := l[path]; ok {
			return p
		}
		dot := strings.LastIndexByte(path, '.')
		if dot < 0 {
			return position{line: 1}
		}
		path = path[:dot]
	}
}

type problem struct{ path, message string }

// problems collects all that is wrong with one file.
type problems struct {
	file  string
	lines lines
	found []problem
	// slips are likely mistakes, which do not keep the file from being read.
	slips []problem
}

func (p *problems) addf(path, format string, args ...any) {
	p.found = append(p.found, problem{path, fmt.Sprintf(format, args...)})
}

// add takes each line of err, which may be nil, as a problem.
func (p *problems) add(path string, err error) {
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			p.addf(path, "%s", line)
		}
	}
}

func (p *problems) err() error {
	slices.SortStableFunc(p.found, func(a, b problem) int { return p.lines.find(a.path).compare(p.lines.find(b.path)) })
	var errs []error
	for _, found := range slices.Compact(p.found) {
		text := fmt.Sprintf("%s:%d: %s: %s", p.file, p.lines.find(found.path).line, cmp.Or(found.path, "top level"), found.message)
		errs = append(errs, errors.New(plain.Line(text)))
	}
	return errors.Join(errs...)
}

func join(path string, element any) string {
	return strings.TrimPrefix(fmt.Sprintf("%s.%v", path, element), ".")
}
