package proc

import (
	"os"
	"syscall"
)

// WriteFile is os.WriteFile for a file that may then be executed. A subprocess that is forked while the file is open
// keeps it open for a moment, and in that moment executing the file fails with "text file busy".
func WriteFile(path string, data []byte, mode os.FileMode) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()

	return os.WriteFile(path, data, mode)
}
