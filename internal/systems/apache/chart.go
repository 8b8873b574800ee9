package apache

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"github.com/sparkgap/sparkgap/internal/host/fetch"
)

const (
	chartName = "spark-kubernetes-operator"
	// maxDownload bounds the index and the chart, which are both well under a megabyte.
	maxDownload = 16 << 20
)

// chart is an entry of a Helm repository's index. A chart has a version of its own, apart from the operator's.
type chart struct {
	AppVersion string   `json:"appVersion"`
	URLs       []string `json:"urls"`
	// Digest is the archive's SHA-256.
	Digest string `json:"digest"`
}

// fetchCRDs makes the directory destination, with the CRDs in the chart of that version of the operator.
func fetchCRDs(ctx context.Context, indexURL, version, destination, scratch string) error {
	entry, err := findChart(ctx, indexURL, version)
	if err != nil {
		return err
	}

	content, err := download(ctx, entry.URLs[0])
	if err != nil {
		return err
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(content)); got != entry.Digest {
		return fmt.Errorf("%s does not match its published checksum (got %s, want %.128q)", entry.URLs[0], got, entry.Digest)
	}

	archive := filepath.Join(scratch, "chart.tgz")
	if err := os.WriteFile(archive, content, 0o644); err != nil {
		return err
	}
	if err := fetch.Unpack(ctx, archive, scratch); err != nil {
		return err
	}
	return os.Rename(filepath.Join(scratch, chartName, "crds"), destination)
}

func findChart(ctx context.Context, indexURL, version string) (chart, error) {
	content, err := download(ctx, indexURL)
	if err != nil {
		return chart{}, err
	}

	var index struct {
		Entries map[string][]chart `json:"entries"`
	}
	if err := yaml.Unmarshal(content, &index); err != nil {
		return chart{}, fmt.Errorf("%s is not the index of a Helm repository: %w", indexURL, err)
	}

	for _, entry := range index.Entries[chartName] {
		if entry.AppVersion == version && len(entry.URLs) > 0 {
			return entry, nil
		}
	}
	return chart{}, fmt.Errorf("%s lists no chart for the operator's version %s", indexURL, version)
}

func download(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, response.Status)
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, maxDownload+1))
	if err != nil {
		return nil, fmt.Errorf("GET %s: %w", url, err)
	}
	if len(content) > maxDownload {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", url, maxDownload)
	}
	return content, nil
}
