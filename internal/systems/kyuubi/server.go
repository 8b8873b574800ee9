package kyuubi

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/sparkgap/sparkgap/internal/host/proc"
	"github.com/sparkgap/sparkgap/internal/kube"
	"github.com/sparkgap/sparkgap/internal/redact"
	"github.com/sparkgap/sparkgap/internal/systems/sparksubmit"
	"github.com/sparkgap/sparkgap/internal/systems/system"
	"github.com/sparkgap/sparkgap/verify/history"
)

const (
	hostsFile   = "hosts"
	loggingFile = "log4j2.properties"
)

// logging leaves out the line for each REST request, which at ten polls a second would bury all else.
const logging = `appender.out.type = Console
appender.out.name = out
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = %d %p %c{1}: %m%n
rootLogger.level = info
rootLogger.appenderRef.out.ref = out
logger.requests.name = org.apache.kyuubi.server.http.authentication.AuthenticationAuditLogger
logger.requests.level = warn
`

// openedPackages are those of the JDK that the server's own start script opens to reflection.
var openedPackages = []string{
	"java.io", "java.lang", "java.lang.invoke", "java.lang.reflect", "java.net", "java.nio", "java.util",
	"java.util.concurrent", "java.util.concurrent.atomic", "jdk.internal.ref", "sun.nio.ch", "sun.nio.cs",
	"sun.security.action", "sun.security.tools.keytool", "sun.security.x509", "sun.util.calendar",
}

// server runs the real Kyuubi. It starts the main class itself: bin/kyuubi splits paths at spaces, and puts
// directories before the jars on the class path, which rules out shared class data.
type server struct {
	build build
	// supplied says that the build is the user's own.
	supplied bool
	// java is the program, with the options that all servers share.
	java []string
	// conf holds the settings of --kyuubi-conf.
	conf settings
}

func (s *server) Describe() system.Traits {
	return system.Traits{Version: s.build.version, JVM: true}
}

// Part lists every setting that is not at upstream's default.
func (s *server) Part(_ string, args []string) system.Part {
	// Arguments that are wrong set nothing, since Launch refuses them.
	parsed, _ := parseArguments(args)
	changed := redact.Args(s.settings(parsed, anyPlacement).pairs())

	return system.Part{
		Name:     partName,
		Version:  s.build.version,
		SHA256:   s.build.sha256,
		Supplied: s.supplied,
		Note:     system.Origin(s.supplied) + ", with " + strings.Join(changed, ", "),
	}
}

// Available skips an arm that asks for a feature which this build lacks. The server would ignore the setting.
func (s *server) Available(_ string, args []string) error {
	// Arguments that are wrong are no reason to skip, and Launch refuses them.
	parsed, _ := parseArguments(args)

	if parsed.options.Sweeper && !s.build.hasSetting(keySweeper) {
		return fmt.Errorf("this Kyuubi (%s) has no sweeper: pass --kyuubi-home a build of its pull request 7425",
			s.build.version)
	}

	for _, flag := range parsed.given {
		key, isSetting := settingOfFlag[flag.Name]
		if isSetting && !s.build.hasSetting(key) {
			return fmt.Errorf("this Kyuubi (%s) has no %s, which --%s stands for", s.build.version, key, flag.Name)
		}
	}

	return nil
}

// settings lets --kyuubi-conf override the scenario.
func (s *server) settings(args arguments, at placement) settings {
	all := translate(args, at.namespace)
	maps.Copy(all, args.conf)
	maps.Copy(all, s.conf)
	maps.Copy(all, isolation(at))

	return all
}

// Launch makes the actor's scratch directory the server's home. So its metadata store, which is SQLite by default,
// outlasts a restart, and no configuration file of the build's is read.
func (s *server) Launch(actor system.Actor) (system.Launch, error) {
	args, err := parseArguments(actor.Args)
	if err != nil {
		return system.Launch{}, err
	}

	request, err := newBatchRequest(args.options.Batch, sparksubmit.JobArgs(actor, args.forSpark))
	if err != nil {
		return system.Launch{}, err
	}

	if err := writeCredentials(actor); err != nil {
		return system.Launch{}, err
	}
	if err := writeHosts(actor.Scratch); err != nil {
		return system.Launch{}, err
	}
	if err := os.WriteFile(filepath.Join(actor.Scratch, loggingFile), []byte(logging), 0o600); err != nil {
		return system.Launch{}, err
	}

	port, reservation, err := reservePort()
	if err != nil {
		return system.Launch{}, err
	}
	at := placement{namespace: actor.Namespace, master: actor.Master, scratch: actor.Scratch, port: strconv.Itoa(port)}

	conf := s.settings(args, at)
	for key := range s.conf {
		conf[key] = actor.Expand(conf[key])
	}

	batchUser := &user{
		client:   newClient("http://" + loopback + ":" + at.port),
		id:       args.options.Batch,
		request:  request,
		cancelAt: args.cancelAt,
		record: func(owner history.Owner) {
			owner.Actor = actor.Name
			actor.Recorder.Record(history.Entry{Owner: &owner})
		},
	}

	return system.Launch{
		Command: s.command(conf, actor.Scratch),
		Env: []string{
			"KYUUBI_HOME=" + actor.Scratch,
			"KYUUBI_CONF_DIR=" + filepath.Join(actor.Scratch, "conf"),
			"KYUUBI_WORK_DIR_ROOT=" + filepath.Join(actor.Scratch, "work"),
			// Without it the server looks for Spark's own jars. A batch makes no use of the value.
			"SPARK_SCALA_VERSION=2.12",
		},
		Client: batchUser.run,
		Close:  reservation.Close,
	}, nil
}

func (s *server) command(conf settings, scratch string) []string {
	command := slices.Concat(s.java, []string{
		"-Xmx512m",
		"-Djava.io.tmpdir=" + scratch,
		"-Djava.net.preferIPv4Stack=true",
		"-Djdk.net.hosts.file=" + filepath.Join(scratch, hostsFile),
		"-Dlog4j2.configurationFile=" + filepath.Join(scratch, loggingFile),
	})
	for _, name := range openedPackages {
		command = append(command, "--add-opens=java.base/"+name+"=ALL-UNNAMED")
	}

	command = append(command, "-cp", s.build.classPath(), mainClass)
	for _, pair := range conf.pairs() {
		command = append(command, "--conf", pair)
	}

	return command
}

func writeCredentials(actor system.Actor) error {
	connection, err := kube.LoadConfig(kube.ConfigSource{File: actor.Kubeconfig})
	if err != nil {
		return err
	}

	token := []byte(connection.Config.BearerToken)
	if err := os.WriteFile(filepath.Join(actor.Scratch, tokenFile), token, 0o600); err != nil {
		return err
	}

	return os.WriteFile(filepath.Join(actor.Scratch, caFile), connection.Config.CAData, 0o600)
}

// writeHosts gives the JVM all the names that it may resolve. The server looks up its own, and must not ask DNS.
func writeHosts(scratch string) error {
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}

	hosts := loopback + " localhost " + hostname + "\n"
	return os.WriteFile(filepath.Join(scratch, hostsFile), []byte(hosts), 0o600)
}

// reservePort picks the port for all of a server's restarts, since it recovers only the batches of its own address.
func reservePort() (int, io.Closer, error) {
	port, reservation, err := proc.ReservePort()
	if err != nil || runtime.GOOS == "linux" {
		return port, reservation, err
	}

	// Only Linux lets a server listen on a port while that is reserved.
	return port, io.NopCloser(nil), reservation.Close()
}
