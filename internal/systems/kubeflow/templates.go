package kubeflow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/spark"
	"github.com/sparkgap/sparkgap/verify/history"
)

// templatesDir is where the operator writes pod templates, one directory per submission, whatever TMPDIR is.
const templatesDir = "/tmp/spark"

// shareDir makes dir as /tmp is, so that one user's run does not lock the next one out.
func shareDir(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if err == nil {
		return os.Chmod(dir, 0o777|fs.ModeSticky)
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}

	if unix.Access(dir, unix.W_OK|unix.X_OK) != nil {
		return fmt.Errorf("the operator writes to %s, which belongs to another user. Run: sudo chmod 1777 %[1]s", dir)
	}
	return nil
}

// removeTemplates removes what a killed operator left of the submissions that reached a pod.
func removeTemplates(recorder *history.Recorder) error {
	h, _ := recorder.Snapshot()

	var errs []error
	for _, e := range h.Entries {
		if e.Object == nil || e.Object.Kind != "Pod" {
			continue
		}
		id := kube.MetaOf(e.Object.Body).Labels[spark.LabelKubeflowSubmissionID]
		if uuid.Validate(id) == nil {
			errs = append(errs, os.RemoveAll(filepath.Join(templatesDir, id)))
		}
	}
	return errors.Join(errs...)
}
