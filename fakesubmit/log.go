package fakesubmit

import (
	"fmt"
	"io"
	"time"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

// logger writes lines in the layout of Spark's default log4j configuration.
type logger struct{ out io.Writer }

func (l logger) infof(format string, args ...any)  { l.line("INFO", format, args...) }
func (l logger) warnf(format string, args ...any)  { l.line("WARN", format, args...) }
func (l logger) errorf(format string, args ...any) { l.line("ERROR", format, args...) }

func (l logger) line(level, format string, args ...any) {
	timestamp := time.Now().Format("06/01/02 15:04:05")
	message := plain.Line(fmt.Sprintf(format, args...))
	fmt.Fprintf(l.out, "%s %s Client: %s\n", timestamp, level, message)
}
