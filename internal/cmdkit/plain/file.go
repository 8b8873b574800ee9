package plain

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// ErrTooLarge is the cause of ReadFile's error for a file past its limit.
var ErrTooLarge = errors.New("too large")

// ReadFile reads and decodes a text file of at most limit bytes, which is a whole number of MiB.
func ReadFile(name string, limit int64) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()

	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is %w (the limit is %d MiB)", name, ErrTooLarge, limit>>20)
	}
	return Decode(data)
}
