package fakesubmit

import (
	"fmt"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	driverAuthPrefix = "spark.kubernetes.authenticate.driver."
	credentialsPath  = "/mnt/secrets/spark-kubernetes-credentials"
)

// credentialFiles maps each option that names a file of the driver's credentials to its key in the Secret.
var credentialFiles = conf{"caCertFile": "ca-cert", "clientKeyFile": "client-key", "clientCertFile": "client-cert"}

// addCredentials ships the driver's own credentials in a Secret. Only without any does Spark set the service account.
func addCredentials(app *application, d *driver) error {
	auth := app.conf.under(driverAuthPrefix)
	data := map[string][]byte{}

	if token, set := auth["oauthToken"]; set {
		data["oauth-token"] = []byte(token)
		d.properties[driverAuthPrefix+"mounted.oauthTokenFile"] = credentialsPath + "/oauth-token"
	}

	for option, key := range credentialFiles.sorted() {
		path, set := auth[option]
		if !set {
			continue
		}

		content, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("%s%s: %w", driverAuthPrefix, option, err)
		}
		data[key] = content
		d.properties[driverAuthPrefix+"mounted."+option] = credentialsPath + "/" + key
	}

	for key := range d.properties {
		if strings.HasSuffix(key, ".oauthToken") {
			d.properties[key] = "<present_but_redacted>"
		}
	}

	if len(data) == 0 {
		if account := auth["serviceAccountName"]; account != "" {
			d.pod.Spec.ServiceAccountName, d.pod.Spec.DeprecatedServiceAccount = account, account
		}
		return nil
	}

	name := app.prefix + "-kubernetes-credentials"
	d.addSecret(stepCredentials, name, data)
	d.mount(corev1.VolumeMount{Name: "kubernetes-credentials", MountPath: credentialsPath}, fromSecret(name))
	return nil
}

// addSecrets refers to the user's own Secrets.
func addSecrets(app *application, d *driver) error {
	for name, path := range app.conf.under("spark.kubernetes.driver.secrets.").sorted() {
		d.mount(corev1.VolumeMount{Name: name + "-volume", MountPath: path}, fromSecret(name))
	}

	const prefix = "spark.kubernetes.driver.secretKeyRef."
	for variable, ref := range app.conf.under(prefix).sorted() {
		name, key, _ := strings.Cut(ref, ":")
		if name == "" || key == "" || strings.Contains(key, ":") {
			return fmt.Errorf("%q should have the form name:key", prefix+variable)
		}

		selector := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: name}, Key: key}
		d.container.Env = append(d.container.Env, corev1.EnvVar{
			Name:      variable,
			ValueFrom: &corev1.EnvVarSource{SecretKeyRef: selector},
		})
	}
	return nil
}
