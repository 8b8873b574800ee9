package explore

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// Shard is part Index, from 1, of Count parts of the plans. The zero value is all of them.
type Shard struct{ Index, Count int }

// ParseShard reads a shard such as 2/5. The empty text is the whole.
func ParseShard(text string) (Shard, error) {
	if text == "" {
		return Shard{}, nil
	}

	index, count, _ := strings.Cut(text, "/")
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil || i < 1 || i > n {
		return Shard{}, fmt.Errorf("--shard %q is not i/n with i from 1 to n: write one such as 2/5", text)
	}

	return Shard{Index: i, Count: n}, nil
}

func (s Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// has goes by the name alone. Each machine learns for itself, and one write more or less must not move other plans.
func (s Shard) has(name string) bool {
	if s.Count == 0 {
		return true
	}

	hash := int64(crc32.ChecksumIEEE([]byte(name)))
	return hash%int64(s.Count) == int64(s.Index-1)
}
