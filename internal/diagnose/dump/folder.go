package dump

import (
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxDamageNotes is how many of a folder's unreadable files are named.
const maxDamageNotes = 5

// By these, a damaged file is known to have held objects whose absence means something.
var (
	namesJudgedKind = regexp.MustCompile(`kind["']?: *["']?(?:Pod|ConfigMap|Secret|\w*Spark\w+)(?:List)?\b`)
	namedAfterKind  = regexp.MustCompile(`(?i)\b(?:pods?|configmaps?|cm|secrets?|\w*spark(?:app|connect)\w*|dump)\b`)
)

// lossError is the damage of a file that held such objects.
type lossError struct{ error }

func (e lossError) Unwrap() error { return e.error }

// folder is a directory or an archive, in which dumps stand among other files.
type folder struct {
	*reader
	name string

	dumps   int
	foreign []string
	damaged []error
}

// add reads one of the folder's files. Only a limit on the whole dump is an error.
func (f *folder) add(name string, size int64, open func() (io.ReadCloser, error)) error {
	if f.files++; f.files > maxFiles {
		return errTooManyFiles
	}
	if isHidden(name) {
		return nil
	}
	if isNamedAsDump(name) && size > maxBytes-f.totalBytes {
		return named(name, errTooLarge)
	}

	judged := f.judgedObjects()
	switch err := f.readMember(name, open); {
	case err == nil:
		f.dumps++
	case isPastLimit(err):
		return named(name, err)
	case isForeign(err):
		f.foreign = append(f.foreign, name)
	default:
		f.damaged = append(f.damaged, named(name, err))

		_, isLoss := errors.AsType[lossError](err)
		f.Incomplete = f.Incomplete || isLoss || f.judgedObjects() > judged || mayHoldJudged(name)
	}
	return nil
}

func (f *folder) readMember(name string, open func() (io.ReadCloser, error)) error {
	file, err := open()
	if err != nil {
		return err
	}
	defer file.Close()

	return f.read(path.Join(f.name, name), file, !isNamedAsDump(name))
}

// mayHoldJudged goes by a file's name and its directory's, as in pods.yaml and pods/NAMESPACE.json.
func mayHoldJudged(name string) bool {
	return namedAfterKind.MatchString(path.Base(path.Dir(name)) + "/" + path.Base(name))
}

// finish notes what was passed over. It is an error if that was everything.
func (f *folder) finish() error {
	switch {
	case f.dumps == 0 && len(f.damaged) > 0:
		return f.damaged[0]
	case f.dumps == 0:
		return errNoObjects
	case len(f.foreign) > 0:
		f.notef("files in %s that are not dumps were passed over: %d, such as %s", f.name, len(f.foreign), f.foreign[0])
	}

	for _, err := range f.damaged[:min(len(f.damaged), maxDamageNotes)] {
		f.notef("an unreadable file in %s was passed over: %v", f.name, err)
	}
	if more := len(f.damaged) - maxDamageNotes; more > 0 {
		f.notef("more unreadable files in %s were passed over: %d", f.name, more)
	}
	return nil
}

// isHidden also knows the directory that macOS adds to a zip archive.
func isHidden(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return strings.HasPrefix(part, ".") && part != "." && part != ".." || part == "__MACOSX"
	})
}
