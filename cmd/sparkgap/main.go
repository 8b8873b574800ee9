// Command sparkgap reproduces races between Spark submitters, operators and Kubernetes.
package main

import (
	"os"

	"github.com/sparkgap/sparkgap/internal/cli"
	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
)

func main() {
	os.Exit(exit.Main(cli.Root(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
