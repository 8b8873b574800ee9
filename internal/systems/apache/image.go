package apache

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

const (
	jarInImage = "/opt/spark-operator/operator/spark-kubernetes-operator.jar"
	// maxJar is several times the size of any release.
	maxJar = 1 << 30
)

// fetchJar saves the operator's jar from an image, with no container engine and no credentials. It reads the layers
// from the top, so those of the image's Java and operating system are not downloaded.
func fetchJar(ctx context.Context, image, destination string) error {
	reference, err := name.ParseReference(image)
	if err != nil {
		return err
	}
	manifest, err := remote.Image(reference, remote.WithContext(ctx))
	if err != nil {
		return err
	}
	layers, err := manifest.Layers()
	if err != nil {
		return err
	}

	for _, layer := range slices.Backward(layers) {
		found, err := extractJar(layer, destination)
		if err != nil {
			return fmt.Errorf("reading a layer of %s: %w", image, err)
		}
		if found {
			return nil
		}
	}
	return fmt.Errorf("the image %s has no %s", image, jarInImage)
}

func extractJar(layer v1.Layer, destination string) (found bool, err error) {
	stream, err := layer.Uncompressed()
	if err != nil {
		return false, err
	}
	defer stream.Close()

	for files := tar.NewReader(stream); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return false, err
		}
		if path.Join("/", header.Name) != jarInImage {
			continue
		}

		if header.Size > maxJar {
			return false, fmt.Errorf("its jar has %d bytes, and the limit is %d", header.Size, maxJar)
		}
		if err := save(destination, files); err != nil {
			return false, err
		}
		found = true
	}

	// A layer is checked against its digest when its last byte has been read.
	_, err = io.Copy(io.Discard, stream)
	return found, err
}

func save(destination string, content io.Reader) error {
	file, err := os.Create(destination)
	if err != nil {
		return err
	}
	defer file.Close()

	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return file.Close()
}
