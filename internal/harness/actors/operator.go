package actors

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

// operatorTemp is where the Kubeflow operator writes pod templates, one directory per submission, whatever TMPDIR is.
const operatorTemp = "/tmp/spark"

func prepareOperator(a *Actor) error {
	a.cleanups = append(a.cleanups, a.removeTemplates)
	return shareDir(operatorTemp)
}

// shareDir makes dir as /tmp is, so that one user's run does not lock the next one out.
func shareDir(dir string) error {
	switch err := os.Mkdir(dir, 0o700); {
	case err == nil:
		return os.Chmod(dir, 0o777|fs.ModeSticky)
	case !errors.Is(err, fs.ErrExist):
		return err
	case unix.Access(dir, unix.W_OK|unix.X_OK) != nil:
		return fmt.Errorf("the operator writes to %s, which belongs to another user. Run: sudo chmod 1777 %[1]s", dir)
	}
	return nil
}

// removeTemplates removes what a killed operator left of the submissions that reached a pod.
func (a *Actor) removeTemplates() error {
	h, _ := a.stage.Recorder.Snapshot()
	var errs []error
	for _, e := range h.Entries {
		var pod metav1.PartialObjectMetadata
		if e.Object == nil || e.Object.Kind != "Pod" || json.Unmarshal(e.Object.Body, &pod) != nil {
			continue
		}
		if id := pod.Labels[spark.LabelKubeflowSubmissionID]; len(id) == len("00000000-0000-0000-0000-000000000000") {
			errs = append(errs, os.RemoveAll(filepath.Join(operatorTemp, id)))
		}
	}
	return errors.Join(errs...)
}
