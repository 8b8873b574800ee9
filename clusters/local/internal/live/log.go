package live

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"
)

const logFile = "output.log"

// log writes a container's output in the CRI's format, which the kubelet serves, and as it is.
type log struct {
	cri, plain io.Writer
}

// copyFrom returns at the end of the output. A log that cannot be written must not block the container.
func (l *log) copyFrom(output *bufio.Reader) {
	for {
		text, err := output.ReadSlice('\n')
		if len(text) > 0 {
			l.write(text)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

func (l *log) write(text []byte) {
	_, _ = l.plain.Write(text)

	line, isFull := bytes.CutSuffix(text, []byte("\n"))
	tag := "P" // for a part of a line
	if isFull {
		tag = "F"
	}
	_, _ = fmt.Fprintf(l.cri, "%s stdout %s %s\n", time.Now().Format(time.RFC3339Nano), tag, line)
}
