package dump

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// The limits on a dump. docs/diagnose.md states the main ones.
const (
	maxBytes       = 4 << 30  // all files together, after decompression
	maxObjectBytes = 16 << 20 // one object, or a YAML list that cannot be read item by item
	maxDepth       = 10_000   // levels of nesting; the JSON and YAML parsers have the same limit
	maxListDepth   = 4        // lists within lists
	maxAliasGrowth = 100      // how many times larger aliases may make a YAML document

	maxFiles        = 200_000   // in all directories and archives together
	maxArchiveDepth = 2         // archives within archives
	maxZipInMemory  = 256 << 20 // a zip archive that is piped in, or is within another

	// Two bytes of text can become a few hundred in memory, so values are counted before they are parsed.
	maxObjectValues   = 250_000
	maxDocumentValues = 2_000_000

	// Kubernetes supports 150,000 pods in a cluster.
	maxJudged    = 200_000
	maxKeptBytes = 1 << 30
)

const (
	saveAgain = "save the dump with kubectl's -o json or -o yaml"
	unpack    = "unpack the archive, and name the directory of one namespace"
	dumpLess  = "dump one namespace at a time"
)

var (
	errTooLarge      = fmt.Errorf("the dump is larger than the limit of %d GiB: %s", maxBytes>>30, dumpLess)
	errTooManyJudged = fmt.Errorf("there are more pods and applications than the limit of %d: %s", maxJudged, dumpLess)
	errTooMuchKept   = fmt.Errorf("the objects take more memory than the limit of %d GiB: %s", maxKeptBytes>>30, dumpLess)

	errTooManyFiles = fmt.Errorf("there are more files than the limit of %d: %s", maxFiles, unpack)
	errArchiveDepth = fmt.Errorf("archives are nested deeper than the limit of %d: %s", maxArchiveDepth, unpack)
	errZipInMemory  = fmt.Errorf("a zip archive that is piped in or nested is larger than the limit of %d MiB: name it as a file",
		maxZipInMemory>>20)

	errObjectTooLarge = fmt.Errorf("more than the limit of %d MiB without the end of an object: %s",
		maxObjectBytes>>20, saveAgain)
	errObjectValues   = fmt.Errorf("an object has more values than the limit of %d: %s", maxObjectValues, saveAgain)
	errDocumentValues = fmt.Errorf("a document that cannot be read item by item has more values than the limit of %d: %s", maxDocumentValues, saveAgain)
	errAliases        = fmt.Errorf(
		"YAML aliases expand past the limit of %d times the document's size, %d MiB, %d values or %d levels: %s",
		maxAliasGrowth, maxObjectBytes>>20, maxDocumentValues, maxDepth, saveAgain)
)

// isPastLimit reports whether the whole dump is past a limit, as opposed to one of its files.
func isPastLimit(err error) bool {
	limits := []error{errTooLarge, errTooManyJudged, errTooMuchKept, errTooManyFiles}
	return slices.ContainsFunc(limits, func(limit error) bool { return errors.Is(err, limit) })
}

// countJSONValues counts the commas and opening brackets outside strings, of which each value has one before it.
func countJSONValues(text []byte) int {
	count, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '[' || c == '{'):
			count++
		}
	}
	return count
}

// countYAMLValues counts the characters that can bring in a value. Those within strings count too.
func countYAMLValues(text []byte) int {
	count := 0
	for _, c := range text {
		switch c {
		case ',', '[', '{', ':', '-', '?':
			count++
		}
	}
	return count
}

// entryOverhead is about what a map's entry takes beside its key's and its value's own data.
const entryOverhead = 128

// heapSize estimates the bytes that a decoded value points to. It leaves out unexported fields, such as a time's zone.
func heapSize(value reflect.Value) int {
	size := 0
	switch value.Kind() {
	case reflect.String:
		size = value.Len()
	case reflect.Pointer:
		if !value.IsNil() {
			size = int(value.Type().Elem().Size()) + heapSize(value.Elem())
		}
	case reflect.Slice:
		size = value.Cap() * int(value.Type().Elem().Size())
		for i := range value.Len() {
			size += heapSize(value.Index(i))
		}
	case reflect.Map:
		for key, item := range value.Seq2() {
			size += entryOverhead + heapSize(key) + heapSize(item)
		}
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Field(i); field.CanInterface() {
				size += heapSize(field)
			}
		}
	}
	return size
}
