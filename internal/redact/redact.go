// Package redact removes secrets from what leaves the machine.
//
// A Redactor keeps only what is known to be safe: it drops the values of environment variables, arguments,
// configuration and files unless their key is known to be harmless, and removes each dropped value wherever else it
// appears. Whatever may be posted goes through one.
//
// The functions Text, Args and JSON are patterns alone. They remove bearer tokens, JWTs, private keys, passwords in
// URLs, the values of Secrets, user names in home paths, and the values of settings that Spark's default
// spark.redaction.regex matches. They are a Redactor's second net, and all that is done to what stays on the machine,
// such as a history, whose other values a judge may need.
package redact

import (
	"os"
	"regexp"
	"strings"
)

// Mask replaces what is removed. It needs no quoting in YAML or a shell, and is valid base64.
const Mask = "REDACTED"

// shape is a secret that is known by its look. Its pattern runs only on text whose lower case has its hint.
type shape struct {
	hint        string
	pattern     *regexp.Regexp
	replacement string
}

// keepLead is the replacement for a pattern whose first group leads up to the secret.
const keepLead = "${1}" + Mask

var shapes = []shape{
	// Private keys: in PEM, in PEM that is in base64, and in a kubeconfig.
	{"private key", regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z0-9 ]*-----|.*)`), Mask},
	{"ls0tls1crudjti", regexp.MustCompile(`LS0tLS1CRUdJTi(?:BQUklW|BSU0Eg|BFQyBQ|BFTkNS|BPUEVO)[\w+/=]*`), Mask},
	{"key-data", regexp.MustCompile(`(key-data"?[:=] *"?)[\w+/=]+`), keepLead},

	// Credentials of HTTP: bearer tokens, headers, JWTs and passwords in URLs.
	{"bearer ", regexp.MustCompile(`(?i)(\bbearer +)(?:[\w.~+/=-]{8,}|[\w.~+/=-]*\d[\w.~+/=-]*)`), keepLead},
	{"authorization", regexp.MustCompile(`(?i)(authorization["']?[:=] *["'\[]*(?:basic|bearer|negotiate|token) +)[\w.~+/=-]+`), keepLead},
	{"eyj", regexp.MustCompile(`eyJ[\w-]{4,}\.[\w-]{2,}\.[\w-]*`), Mask},
	{"@", regexp.MustCompile(`(:\\?/\\?/[^\s/:@"']*:)[^\s/"]+@`), keepLead + "@"},

	// Credentials in URLs that break the rules: a password with a slash, which no port comes before, and Oracle's.
	{"@", regexp.MustCompile(`(://[^\s/:@"']*:)(?:\d*[^\s\d/"@][^\s/"@]*)?/[^\s"@]*@`), keepLead + "@"},
	{"s3", regexp.MustCompile(`(\bs3[an]?\\?://)[^\s/:@"']+:[^\s"@]+@`), keepLead + "@"},
	{"oracle", regexp.MustCompile(`(?i)(jdbc\\?:oracle\\?:\w+\\?:[^\s/@]+/)[^\s@]+@`), keepLead + "@"},

	// Users' names in home paths.
	{"/home/", regexp.MustCompile(`(/home/)[\pL\pN_][\pL\pN_.@-]*`), keepLead},
	{"users", regexp.MustCompile(`(/Users/|:\\+Users\\+)[\pL\pN_][\pL\pN_.@-]*`), keepLead},
}

// Text redacts logs, messages, properties files, Hadoop XML and YAML. For a Kubernetes object, JSON is more exact.
func Text(s string) string {
	// One rule's mask can complete another's pattern. The bound keeps contrived text from taking quadratic time.
	for range 8 {
		redacted := onePass(s)
		if redacted == s {
			break
		}
		s = redacted
	}
	return s
}

func onePass(s string) string {
	if !strings.ContainsAny(s, " \t:=/.<") {
		return s
	}

	lower := strings.ToLower(s)
	for _, shape := range shapes {
		if strings.Contains(lower, shape.hint) {
			s = shape.pattern.ReplaceAllString(s, shape.replacement)
		}
	}

	if sensitive(lower) {
		s = hideSettings(s)
	}
	return hideOwnHome(s)
}

// Args redacts a command line. It returns a new slice of the same length.
func Args(args []string) []string {
	if args == nil {
		return nil
	}

	out := make([]string, len(args))
	for i, arg := range args {
		key, value, isSetting := strings.Cut(arg, "=")
		followsSecretFlag := i > 0 && takesSecret(args[i-1])

		switch {
		case followsSecretFlag && !strings.HasPrefix(arg, "--"):
			out[i] = mask(arg)
		case key == "--conf" && isSetting:
			out[i] = key + "=" + Args([]string{value})[0]
		case isSetting && !strings.ContainsAny(key, " \t\n:"):
			out[i] = Text(key) + "=" + setting(key, value)
		default:
			out[i] = Text(arg)
		}
	}
	return out
}

func takesSecret(arg string) bool {
	return strings.HasPrefix(arg, "-") && !strings.ContainsAny(arg, "= ") && sensitive(arg)
}

// setting returns what may be shown of a value. As in Spark, a match in either the key or the value hides all of it.
func setting(key, value string) string {
	if sensitive(key) || sensitive(value) {
		return mask(value)
	}
	return Text(value)
}

func mask(value string) string {
	if value == "" {
		return ""
	}
	return Mask
}

// hideOwnHome hides this user's home directory when it is in an unusual place, such as /root.
func hideOwnHome(s string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return s
	}
	home = strings.TrimRight(home, "/")
	if home == "" || home == "/home" || !strings.Contains(s, home) {
		return s
	}

	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, home)
		out.WriteString(before)
		if !found {
			return out.String()
		}

		continuesName := before != "" && isNameByte(before[len(before)-1])
		isContinued := after != "" && isNameByte(after[0])
		if continuesName || isContinued {
			out.WriteString(home)
		} else {
			out.WriteString("/home/" + Mask)
		}
		s = after
	}
}

func isNameByte(c byte) bool {
	isLetter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
	isDigit := '0' <= c && c <= '9'
	return isLetter || isDigit || c == '.' || c == '-' || c == '_'
}
