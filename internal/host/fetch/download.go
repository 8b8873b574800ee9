package fetch

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/sparkgap/sparkgap/internal/host/proc"
)

const maxAttempts = 3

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

// Download saves url as the executable file path, and checks it against its published checksum. It starts again, twice
// at most, if the connection breaks or stalls or the server has an error.
func (c *Cache) Download(ctx context.Context, url string, checksum Checksum, path string) error {
	c.Progressf("downloading %s", withoutPassword(url))

	for attempt := 1; ; attempt++ {
		err := c.downloadOnce(ctx, url, checksum, path)
		if _, mayPass := errors.AsType[transient](err); !mayPass || attempt == maxAttempts || ctx.Err() != nil {
			return err
		}

		c.Progressf("%v; trying again", err)
		select {
		case <-time.After(c.timing.pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *Cache) downloadOnce(ctx context.Context, url string, checksum Checksum, path string) error {
	var published bytes.Buffer
	if err := c.get(ctx, url+checksum.suffix, &published); err != nil {
		return err
	}

	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	defer file.Close()
	digest := checksum.newHash()
	if err := c.get(ctx, url, io.MultiWriter(file, digest)); err != nil {
		return err
	}

	want, got := parseDigest(published.String()), hex.EncodeToString(digest.Sum(nil))
	if got != want {
		return fmt.Errorf("%s does not match its published checksum (got %s, want %.128q)", withoutPassword(url), got, want)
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
