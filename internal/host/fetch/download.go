package fetch

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/sparkgap/sparkgap/internal/host/proc"
)

// Checksum is a kind of digest that a site publishes beside a file.
type Checksum struct {
	suffix  string
	newHash func() hash.Hash
}

// The kinds of checksum. Each is at the file's address with the suffix .sha1, .sha256 or .sha512.
var (
	SHA1   = Checksum{".sha1", sha1.New}
	SHA256 = Checksum{".sha256", sha256.New}
	SHA512 = Checksum{".sha512", sha512.New}
)

// Download saves url as the executable file path, and checks it against its published checksum.
func (c *Cache) Download(ctx context.Context, url string, checksum Checksum, path string) error {
	c.Progressf("downloading %s", url)

	var published bytes.Buffer
	if err := get(ctx, url+checksum.suffix, &published); err != nil {
		return err
	}

	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	defer file.Close()
	digest := checksum.newHash()
	if err := get(ctx, url, io.MultiWriter(file, digest)); err != nil {
		return err
	}

	want, got := parseDigest(published.String()), hex.EncodeToString(digest.Sum(nil))
	if got != want {
		return fmt.Errorf("%s does not match its published checksum (got %s, want %.128q)", url, got, want)
	}
	return file.Close()
}

// Unpack extracts a gzipped tar archive into the existing directory dir.
func Unpack(ctx context.Context, archive, dir string) error {
	return proc.Run(ctx, exec.Command("tar", "--no-same-owner", "-xzf", archive, "-C", dir))
}

// parseDigest reads sha256sum's "DIGEST  name" and the "name: DIG EST" that older Spark releases have.
func parseDigest(text string) string {
	fields := strings.Fields(strings.ToLower(text))
	switch {
	case len(fields) == 0:
		return ""
	case strings.HasSuffix(fields[0], ":"):
		return strings.Join(fields[1:], "")
	default:
		return fields[0]
	}
}

func get(ctx context.Context, url string, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", url, response.Status)
	}
	if _, err := io.Copy(to, response.Body); err != nil {
		return fmt.Errorf("GET %s: %w", url, err)
	}
	return nil
}
