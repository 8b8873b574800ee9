package guard

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sparkgap/sparkgap/internal/cmdkit/exit"
	"github.com/sparkgap/sparkgap/internal/cmdkit/plain"
	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
	"github.com/sparkgap/sparkgap/internal/remedy/journal"
)

const maxRecoveriesShown = 20

var gzipMagic = []byte{0x1f, 0x8b}

func summaryCommand(path string) *cobra.Command {
	var output string

	cmd := &cobra.Command{
		Use:   "summary FILE...",
		Short: "Sum up audits: what the guard did or would do, and which candidates recovered without it",
		Long: `Sums up audits. A FILE may be gzipped or mixed with log lines, and - is standard input.

A candidate that recovered is one that --apply would have acted on needlessly: raise --grace
until a dry run has none.`,
		Example: "  " + path + " summary audit.jsonl audit.jsonl.1.gz\n" +
			"  kubectl logs deploy/sparkgap-guard | " + path + " summary -",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			if err := suggest.Check("output", output, []string{"text", "json"}); err != nil {
				return exit.With(exit.Usage, err)
			}

			var tally journal.Tally
			for _, name := range files {
				if err := readAudit(&tally, name, cmd.InOrStdin()); err != nil {
					return exit.Usagef("%s: %s", plain.Line(name), plain.Line(err.Error()))
				}
			}

			if output == "json" {
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetIndent("", "  ")
				return encoder.Encode(tally.Summary())
			}
			return printSummary(cmd.OutOrStdout(), tally.Summary())
		},
	}

	cmd.Flags().StringVarP(&output, "output", "o", "text", "text or json")
	return cmd
}

func readAudit(tally *journal.Tally, name string, in io.Reader) error {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}

	buffered := bufio.NewReader(in)
	in = buffered

	// A file too short to peek into is no gzip, and any other error comes again with the next read.
	if start, _ := buffered.Peek(len(gzipMagic)); bytes.Equal(start, gzipMagic) {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		in = unzipped
	}

	// PowerShell's > saves UTF-16. A crash can leave zero bytes in an audit, so they are no reason to refuse it.
	return tally.Read(transform.NewReader(in, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
}

func printSummary(w io.Writer, s journal.Summary) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)

	printRows(table, s)
	printRecoveries(table, s.Recovered)
	if s.OtherLines > 0 {
		fmt.Fprintf(table, "\nLines passed over because they are not audit records: %d\n", s.OtherLines)
	}

	return table.Flush()
}

func printRows(table io.Writer, s journal.Summary) {
	if len(s.Rows) == 0 {
		fmt.Fprintln(table, "No audit records: the guard found no candidate, or this is not its audit.")
		return
	}

	fmt.Fprintf(table, "From %s to %s\n\n", s.From.Format(time.RFC3339), s.To.Format(time.RFC3339))
	fmt.Fprintln(table, "REMEDY\tCAUSE\tACTION\tCANDIDATES\tACTED\tCLEARED\tRECOVERED\tCLOSED\tOPEN")

	for _, r := range s.Rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t", plain.Line(r.Remedy), plain.Line(r.Cause), plain.Line(r.Action))
		fmt.Fprintf(table, "%d\t%d\t%d\t%d\t%d\t%d\n", r.Candidates, r.Acted, r.Cleared, r.Recovered, r.Closed, r.Open)
	}
}

func printRecoveries(table io.Writer, recoveries []journal.Recovery) {
	if len(recoveries) == 0 {
		return
	}

	fmt.Fprintln(table, "\nThese recovered without the guard. "+
		"A grace longer by the first figure would have spared them all.")
	fmt.Fprintln(table, "PAST GRACE\tOBJECT\tHOW")

	for _, r := range recoveries[:min(len(recoveries), maxRecoveriesShown)] {
		late := time.Duration(math.Ceil(r.PastGraceSeconds)) * time.Second
		object := r.Kind + " " + r.Namespace + "/" + r.Name
		fmt.Fprintf(table, "%s\t%s\t%s\n", late, plain.Line(object), plain.Line(r.Reason))
	}

	if more := len(recoveries) - maxRecoveriesShown; more > 0 {
		fmt.Fprintf(table, "and %d more: see -o json\n", more)
	}
}
