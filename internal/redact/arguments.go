package redact

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// flagName leaves out a letter with a value attached, as in -pSECRET.
	flagName = regexp.MustCompile(`^(?:--[a-zA-Z][\w.-]*|-[a-zA-Z]|-[a-oq-z][a-z-]{1,20})$`)
	// settingName is a property or an environment variable. Base64, which may end in "=" too, has mixed case and no dot.
	settingName = regexp.MustCompile(`^(?:[a-zA-Z][\w-]*(?:\.[\w/-]+)+|[A-Z][A-Z0-9_]*|[a-z][a-z_-]*)$`)
	programName = regexp.MustCompile(`^[\w./{}+-]+$`)
)

// nestingFlag matches the flags that take another setting or flag as their value.
var nestingFlag = oneOf(`--(?:[a-z]+-?)?conf|--env|--set|--operator-arg`)

// buildFlag matches sparkgap's flags for a build of the user's own. Its name is harmless, and its directory private.
var buildFlag = oneOf(buildFlags)

const buildFlags = `--[a-z]+-(?:bin|jar|crds|home|rbac)`

func redactCommand(p policy, argv []string) []string {
	if len(argv) == 0 || !programName.MatchString(argv[0]) {
		return redactArguments(p, argv)
	}
	return append([]string{p.text(argv[0])}, redactArguments(p, argv[1:])...)
}

// redactArguments keeps the names of flags and settings, and hands each value to the policy with the key before it.
func redactArguments(p policy, args []string) []string {
	out := slices.Clone(args)

	flag := ""
	for i, arg := range args {
		isValueOfFlag := takesSecret(flag) && !strings.HasPrefix(arg, "--")
		switch {
		case isValueOfFlag:
			out[i], flag = p.setting(flag, arg), ""
		case flagName.MatchString(arg):
			flag = arg
		default:
			out[i], flag = redactArgument(p, flag, arg), ""
		}
	}
	return out
}

// redactArgument takes an argument that is more than a flag's name, and the flag before it, if there is one.
func redactArgument(p policy, flag, arg string) string {
	key, value, hasValue := strings.Cut(arg, "=")
	property, isForJava := strings.CutPrefix(key, "-D")
	mayBeSetting := flag == "" || nestingFlag.MatchString(flag)

	switch {
	case !hasValue && mayBeSetting && flagName.MatchString(arg):
		return arg
	case !hasValue:
	case nestingFlag.MatchString(key):
		return key + "=" + redactArgument(p, key, value)
	case buildFlag.MatchString(key) && path.IsAbs(value):
		dir, name := path.Split(path.Clean(value))
		return key + "=" + p.secret(strings.TrimSuffix(dir, "/")) + "/" + p.setting(key, name)
	case isForJava && settingName.MatchString(property):
		return key + "=" + p.setting(property, value)
	case flagName.MatchString(key), mayBeSetting && settingName.MatchString(key) && strings.Trim(value, "=") != "":
		return key + "=" + p.setting(key, value)
	}
	return p.setting(flag, arg)
}
