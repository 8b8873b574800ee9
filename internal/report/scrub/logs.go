package scrub

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

// colours would part a setting's name from its value.
var colours = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// Log is what an actor printed.
type Log struct {
	// File is the log's path within the directory of its run of the arm.
	File string
	Text string
}

const (
	cutNote = "[earlier lines are left out]\n"
	// lookBack is read before the part of a log that is kept, since what marks a secret can be lines ahead of it.
	lookBack = 32 << 10
	maxLogs  = 100
)

// Logs reads the last limit bytes of each log of run n of an arm. It follows no links, and refuses more logs than
// any arm has actors.
func (r *Run) Logs(arm string, n int, limit int) ([]Log, error) {
	dir := r.run.TrialDir(arm, n)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}

	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.Type().IsRegular() || filepath.Ext(entry.Name()) != ".log"
	})
	if len(entries) > maxLogs {
		return nil, fmt.Errorf("run %d of the arm %s has more logs than the limit of %d: get a fresh copy of the run",
			n, arm, maxLogs)
	}

	var logs []Log
	for _, entry := range entries {
		text, err := r.readLog(filepath.Join(dir, entry.Name()), limit)
		if err != nil {
			return nil, err
		}
		logs = append(logs, Log{File: entry.Name(), Text: text})
	}
	return logs, nil
}

func (r *Run) readLog(path string, limit int) (string, error) {
	text, cut, err := readEnd(path, int64(limit+lookBack))
	if err != nil {
		return "", err
	}
	text = r.redactor.Text(plain.Text(colours.ReplaceAllString(text, "")))

	if cut {
		text = text[min(lookBack, len(text)):]
		_, text, _ = strings.Cut(text, "\n")
		text = cutNote + text
	}
	return Tail(text, limit), nil
}

func readEnd(path string, size int64) (text string, cut bool, err error) {
	f, err := os.Open(path)
	if err != nil {
		return "", false, err
	}
	defer f.Close()

	info, err := f.Stat()
	if err != nil {
		return "", false, err
	}

	from := max(0, info.Size()-size)
	data, err := io.ReadAll(io.NewSectionReader(f, from, size))
	return string(data), from > 0, err
}

// Tail returns the end of a text in about limit bytes, and says so if that is not all of it.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}

	text = strings.ToValidUTF8(text[len(text)-limit:], "")
	if _, rest, _ := strings.Cut(text, "\n"); rest != "" {
		text = rest
	}
	return cutNote + text
}
