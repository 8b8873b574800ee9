package fakesubmit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// addKerberos ships krb5.conf and a keytab. It contacts no KDC, so it never obtains delegation tokens.
func addKerberos(app *application, d *driver) error {
	if err := addKrb5(app, d); err != nil {
		return err
	}

	keytab := app.conf["spark.kerberos.keytab"]
	if onlyOneIsSet(keytab, app.conf["spark.kerberos.principal"]) {
		return errors.New("a Kerberos login needs both --keytab and --principal")
	}

	tokens := app.conf.under("spark.kubernetes.kerberos.tokenSecret.")
	if onlyOneIsSet(tokens["name"], tokens["itemKey"]) {
		return errors.New("spark.kubernetes.kerberos.tokenSecret needs both name and itemKey")
	}

	keytabIsInImage := strings.HasPrefix(keytab, "local:")
	if keytab != "" && !keytabIsInImage {
		return addKeytab(app, d, keytab)
	}

	if tokens["name"] != "" {
		const mountPath = "/mnt/secrets/hadoop-credentials"
		d.mount(corev1.VolumeMount{Name: "hadoop-secret", MountPath: mountPath}, fromSecret(tokens["name"]))
		d.setEnv("HADOOP_TOKEN_FILE_LOCATION", mountPath+"/"+tokens["itemKey"])
	}
	return nil
}

func onlyOneIsSet(a, b string) bool { return (a == "") != (b == "") }

func addKeytab(app *application, d *driver, keytab string) error {
	const mountPath = "/mnt/secrets/kerberos-keytab"

	content, err := os.ReadFile(localPath(keytab))
	if err != nil {
		return fmt.Errorf("cannot read the keytab: %w", err)
	}

	name, file := app.prefix+"-kerberos-keytab", filepath.Base(keytab)
	d.addSecret(stepKeytab, name, map[string][]byte{file: content})
	d.mount(corev1.VolumeMount{Name: "kerberos-keytab", MountPath: mountPath}, fromSecret(name))
	d.properties["spark.kerberos.keytab"] = mountPath + "/" + file
	return nil
}

// addKrb5 mounts krb5.conf, from a ConfigMap of its own or from the user's.
func addKrb5(app *application, d *driver) error {
	const (
		pathKey     = "spark.kubernetes.kerberos.krb5.path"
		existingKey = "spark.kubernetes.kerberos.krb5.configMapName"
	)

	path, existing := app.conf[pathKey], app.conf[existingKey]
	switch {
	case path == "" && existing == "":
		return nil
	case path != "" && existing != "":
		return fmt.Errorf("set only one of %s and %s", pathKey, existingKey)
	}

	name := cmp.Or(existing, app.prefix+"-krb5-file")
	files := conf{}
	if path != "" {
		content, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("%s: %w", pathKey, err)
		}
		files[filepath.Base(path)] = string(content)
		d.addConfigMap(stepKrb5, name, files)
	}

	mount := corev1.VolumeMount{Name: "krb5-file", MountPath: "/etc/krb5.conf", SubPath: "krb5.conf"}
	d.mount(mount, fromConfigMap(name, items(files, nil)...))
	return nil
}
