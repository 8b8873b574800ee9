package guard

import (
	"fmt"
	"io"
	"os"
	"sync"
)

// auditLog is the one stream that all remedies write their lines to.
type auditLog struct {
	file  *os.File // nil for standard output
	calls callsUnderWay

	mu   sync.Mutex
	w    io.Writer
	torn bool // the last line was cut short, by a crash or a full disk
}

func openAudit(path string, stdout io.Writer) (*auditLog, error) {
	if path == "-" {
		return &auditLog{w: stdout}, nil
	}

	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("--audit: %w; name a file in a directory that exists and can be written to", err)
	}
	return &auditLog{file: file, w: file, torn: endsMidLine(path)}, nil
}

func endsMidLine(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}

	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()

	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

// Write takes one whole line, and starts it on a line of its own.
func (a *auditLog) Write(line []byte) (int, error) {
	defer a.calls.begin()()

	a.mu.Lock()
	defer a.mu.Unlock()

	if a.torn {
		if _, err := io.WriteString(a.w, "\n"); err != nil {
			return 0, err
		}
	}

	n, err := a.w.Write(line)
	a.torn = 0 < n && n < len(line)
	return n, err
}

func (a *auditLog) Sync() error {
	if a.file == nil {
		return nil
	}

	defer a.calls.begin()()
	return a.file.Sync()
}

func (a *auditLog) Close() error {
	if a.file == nil {
		return nil
	}
	return a.file.Close()
}
