package fakesubmit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"

	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
)

// conf is a set of Spark properties.
type conf map[string]string

func (c conf) setPair(pair string) error {
	key, value, ok := strings.Cut(pair, "=")
	if !ok {
		return fmt.Errorf("Spark config without '=': %q: write --conf key=value", pair)
	}
	c[key] = value
	return nil
}

// under returns the properties that start with prefix, without it.
func (c conf) under(prefix string) conf {
	found := conf{}
	for key, value := range c {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			found[rest] = value
		}
	}
	return found
}

func (c conf) sorted() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, key := range slices.Sorted(maps.Keys(c)) {
			if !yield(key, c[key]) {
				return
			}
		}
	}
}

func (c conf) list(key string) []string {
	var items []string
	for item := range strings.SplitSeq(c[key], ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (c conf) boolean(key string, fallback bool) (bool, error) {
	value, set := c[key]
	if !set {
		return fallback, nil
	}

	switch strings.ToLower(strings.TrimSpace(value)) {
	case "true":
		return true, nil
	case "false":
		return false, nil
	default:
		return false, fmt.Errorf("%s should be true or false, but was %q", key, value)
	}
}

func (c conf) port(key string, fallback int32) (int32, error) {
	value, set := c[key]
	if !set {
		return fallback, nil
	}

	port, err := strconv.ParseUint(strings.TrimSpace(value), 10, 16)
	if err != nil {
		return 0, fmt.Errorf("%s should be a port number, but was %q", key, value)
	}
	return int32(port), nil
}

// maxSize keeps a size in bytes, and the sum of two, within an int64.
const maxSize = 1 << 62

var (
	sizePattern  = regexp.MustCompile(`^([0-9]{1,15})(b|[kmgtp]b?)?$`)
	bytesPerUnit = map[byte]float64{'b': 1, 'k': 1 << 10, 'm': 1 << 20, 'g': 1 << 30, 't': 1 << 40, 'p': 1 << 50}
)

// mebibytes reads a size in the JVM's notation, where a bare number counts MiB.
func (c conf) mebibytes(key string, fallback int64) (int64, error) {
	value, set := c[key]
	if !set {
		return fallback, nil
	}

	invalid := fmt.Errorf("%s should be a whole size such as 512m or 2g, but was %q", key, value)
	match := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(value)))
	if match == nil {
		return 0, invalid
	}

	number, _ := strconv.ParseFloat(match[1], 64) // The pattern admits only digits.
	unit := cmp.Or(match[2], "m")[0]
	size := number * bytesPerUnit[unit]
	if size >= maxSize {
		return 0, invalid
	}
	return int64(size) >> 20, nil
}

// javaProperties renders c as the spark.properties that the driver reads.
func (c conf) javaProperties() string {
	escape := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\f", `\f`,
		"=", `\=`, ":", `\:`, "#", `\#`, "!", `\!`, " ", `\ `)

	var out strings.Builder
	for key, value := range c.sorted() {
		fmt.Fprintf(&out, "%s=%s\n", escape.Replace(key), escape.Replace(value))
	}
	return out.String()
}

// loadConf layers the command line over --properties-file or, without one, over spark-defaults.conf.
func loadConf(cmd commandLine, confDir string, log logger) (conf, error) {
	merged := conf{}

	readsDefaults := cmd.propertiesFile == "" || cmd.loadDefaults
	if readsDefaults && confDir != "" {
		err := merged.load(filepath.Join(confDir, "spark-defaults.conf"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}

	if cmd.propertiesFile != "" {
		if err := merged.load(cmd.propertiesFile); err != nil {
			return nil, err
		}
	}

	maps.Copy(merged, cmd.conf)
	for key := range merged.sorted() {
		if !strings.HasPrefix(key, "spark.") {
			log.warnf("Ignoring non-Spark config property: %s", key)
			delete(merged, key)
		}
	}
	return merged, nil
}

func (c conf) load(path string) error {
	text, err := readText(path)
	if err != nil {
		return fmt.Errorf("cannot read the properties file: %w", err)
	}

	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	file, err := loader.LoadBytes(text)
	if err != nil {
		return fmt.Errorf("%s is not a Java properties file: %w", path, err)
	}

	for key, value := range file.Map() {
		c[key] = strings.Trim(value, " \t")
	}
	return nil
}

// maxTextFile bounds a properties file or a pod template. The API server takes no object of more than 3 MiB.
const maxTextFile = 16 << 20

// readText reads a file as UTF-8, however an editor has saved it.
func readText(path string) ([]byte, error) { return plain.ReadFile(path, maxTextFile) }
