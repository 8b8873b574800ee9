package standin

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// sparkUID is the user of Spark's own images.
const sparkUID = "185"

type file struct {
	name string
	data []byte
}

// Archive writes an image that holds one static program, in the format of "docker save".
func Archive(w io.Writer, image, arch, entrypoint string, program []byte) error {
	var layer bytes.Buffer
	if err := writeTar(&layer, file{strings.TrimPrefix(entrypoint, "/"), program}); err != nil {
		return err
	}

	config := fmt.Appendf(nil,
		`{"architecture":%q,"os":"linux","config":{"User":%q,"Entrypoint":[%q]},`+
			`"rootfs":{"type":"layers","diff_ids":["sha256:%x"]}}`,
		arch, sparkUID, entrypoint, sha256.Sum256(layer.Bytes()))

	manifest, err := json.Marshal([]struct {
		Config           string
		RepoTags, Layers []string
	}{{"config.json", []string{image}, []string{"layer.tar"}}})
	if err != nil {
		return err
	}

	return writeTar(w, file{"config.json", config}, file{"layer.tar", layer.Bytes()}, file{"manifest.json", manifest})
}

func writeTar(w io.Writer, files ...file) error {
	archive := tar.NewWriter(w)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: 0o755, Size: int64(len(f.data))}); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
