// Package java finds the Java that real programs run on, and makes them start quickly.
package java

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

// Runtime is an installed Java.
type Runtime struct {
	// Path is the java program, with no symbolic link in it.
	Path string
	// Major is the feature release, such as 17.
	Major int
}

// Home returns the runtime's JAVA_HOME.
func (r Runtime) Home() string { return filepath.Dir(filepath.Dir(r.Path)) }

// Find returns the Java of $JAVA_HOME, or else the one on the path. It is an error if that is missing, or older than
// the minimum that the named program needs.
func Find(ctx context.Context, program string, minimum int) (Runtime, error) {
	cure := fmt.Sprintf("install Java %d or newer, and set JAVA_HOME to it", minimum)

	path, err := locate()
	if err != nil {
		return Runtime{}, fmt.Errorf("%s needs Java, and %w: %s", program, err, cure)
	}

	output, err := exec.CommandContext(ctx, path, "-version").CombinedOutput()
	if ctx.Err() != nil {
		return Runtime{}, context.Cause(ctx)
	}
	if err != nil {
		return Runtime{}, fmt.Errorf("%s needs Java, and %s -version failed (%w): %s\n%s", program, path, err, cure, output)
	}

	major, ok := parseMajor(string(output))
	if !ok {
		return Runtime{}, fmt.Errorf("%s needs Java, and %s -version names no version: %s\n%s", program, path, cure, output)
	}
	if major < minimum {
		return Runtime{}, fmt.Errorf("%s needs Java %d, and %s is Java %d: %s", program, minimum, path, major, cure)
	}
	return Runtime{Path: path, Major: major}, nil
}

func locate() (string, error) {
	name, missing := "java", "there is no java on the path"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		name, missing = filepath.Join(home, "bin", "java"), "JAVA_HOME ("+home+") has no bin/java"
	}

	path, err := exec.LookPath(name)
	if err != nil {
		return "", errors.New(missing)
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Up to Java 8, the version starts with "1.".
var versionLine = regexp.MustCompile(`(?m)^\S+ version "(?:1\.)?(\d+)`)

func parseMajor(output string) (int, bool) {
	match := versionLine.FindStringSubmatch(output)
	if match == nil {
		return 0, false
	}
	major, err := strconv.Atoi(match[1])
	return major, err == nil
}
