// Command sparkgap-guard is `sparkgap guard` alone, for the production image. It links no fault injection.
package main

import (
	"os"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/guard"
)

func main() {
	os.Exit(exit.Main(guard.Command("sparkgap-guard"), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
