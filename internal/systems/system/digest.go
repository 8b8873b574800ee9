package system

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
)

// Digest returns a file's SHA-256, by which a report says exactly which build was run.
func Digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()

	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
