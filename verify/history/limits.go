package history

import "fmt"

// limits bound a history, so that reading one takes bounded memory and time.
type limits struct {
	// line and size are in bytes.
	line, size int
	// entries counts every line after the header, whatever is in it.
	entries int
}

// formatLimits are the limits of the format. An arm's history has hundreds of entries, and etcd stores no object of
// more than 1.5 MiB.
var formatLimits = limits{line: 16 << 20, size: 256 << 20, entries: 500_000}

// wordOverhead is the memory that a word of a command takes besides its text. It counts towards the size, since a
// list of empty words takes five times as much memory as it takes of the file.
const wordOverhead = 16

// usage is how much of the limits a history has taken.
type usage struct{ size, entries int }

// plus returns the usage after one more entry, whose line has that many bytes.
func (u usage) plus(e Entry, line int) usage {
	u.entries++
	u.size += line
	if e.Process != nil {
		u.size += wordOverhead * len(e.Process.Command)
	}
	return u
}

// check returns an error that names the limit, if the usage or the latest line is past one.
func (l limits) check(u usage, line int) error {
	switch {
	case line > l.line:
		return l.lineTooLong()
	case u.entries > l.entries:
		return fmt.Errorf("the history is past the limit of %d entries", l.entries)
	case u.size > l.size:
		return fmt.Errorf("the history is past the limit of %d MiB", l.size>>20)
	default:
		return nil
	}
}

func (l limits) lineTooLong() error {
	return fmt.Errorf("a line of the history is past the limit of %d MiB", l.line>>20)
}
