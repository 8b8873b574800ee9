package redact

import "strings"

// patterns is the policy of JSON: a value stays unless its key or its look marks it as a credential.
type patterns struct{}

func (patterns) secret(value string) string       { return mask(value) }
func (patterns) command(argv []string) []string   { return Args(argv) }
func (patterns) arguments(args []string) []string { return Args(args) }
func (patterns) name(value string) string         { return value }
func (patterns) text(value string) string         { return Text(value) }

func (patterns) setting(key, value string) string {
	if key == "javaOptions" {
		return Text(value) // It is a command line, and only a part of it is the secret.
	}
	return setting(key, value)
}

func (patterns) file(name, content string) string {
	if sensitive(name) {
		return mask(content)
	}
	return Text(content)
}

// annotation redacts a value that is a JSON object as one, where that cannot let a secret through.
func (patterns) annotation(key, value string) string {
	isObject := strings.HasPrefix(value, "{")
	isSafeAsObject := key == lastApplied || !sensitive(key) && !sensitive(value)

	if isObject && isSafeAsObject {
		if object, err := JSON([]byte(value)); err == nil {
			return string(object)
		}
	}
	return setting(key, value)
}
