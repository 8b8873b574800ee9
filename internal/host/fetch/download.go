package fetch

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"strings"
)

// download saves url as path, and checks it against the digest that is published at url+suffix.
func download(ctx context.Context, url, suffix string, digest hash.Hash, path string) error {
	var published bytes.Buffer
	if err := get(ctx, url+suffix, &published); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	if err := errors.Join(get(ctx, url, io.MultiWriter(f, digest)), f.Close()); err != nil {
		return err
	}
	if want, got := parseDigest(published.String()), hex.EncodeToString(digest.Sum(nil)); got != want {
		return fmt.Errorf("%s does not match its published checksum (got %s, want %.128q)", url, got, want)
	}
	return nil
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
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", url, resp.Status)
	}
	if _, err := io.Copy(to, resp.Body); err != nil {
		return fmt.Errorf("GET %s: %w", url, err)
	}
	return nil
}
