package redacttest

const pod = `{
	"apiVersion": "v1", "kind": "Pod",
	"metadata": {
		"name": "planted-driver", "labels": {"spark-role": "driver"},
		"annotations": {
			"example.com/$name": "$value",
			"kubectl.kubernetes.io/last-applied-configuration": "{\"env\":[{\"name\":\"$NAME\",\"value\":\"$value\"}]}"
		}
	},
	"spec": {
		"restartPolicy": "Never",
		"initContainers": [{"name": "fetch", "image": "fetch:1", "command": ["sh", "-c", "fetch -u etl:$value -o /data"]}],
		"containers": [{
			"name": "spark-kubernetes-driver", "image": "spark:3.5.3",
			"args": ["driver", "--$name", "$value", "--$name=$value", "-p", "$value", "-D$name.$name=$value", "$value",
				"--conf", "spark.$name.$name=$value", "--conf=spark.executorEnv.$NAME=$value", "--db-pass=$value"],
			"env": [
				{"name": "$NAME", "value": "$value"}, {"value": "$value", "name": "$name_$name"},
				{"name": "PGPASS", "value": "$value"}, {"name": "SNOWFLAKE_PWD", "value": "$value"},
				{"name": "DB_PASSWD", "value": "$value"}, {"name": "AZURE_STORAGE_KEY", "value": "$value"},
				{"name": "$NAME", "value": "jdbc:oracle:thin:etl/$value@db:1521/etl"},
				{"name": "$NAME", "value": "Driver=x;UID=etl;PWD=$value;Encrypt=yes"}
			],
			"readinessProbe": {"httpGet": {"port": 4040, "httpHeaders": [{"name": "X-$name", "value": "$value"}]}}
		}],
		"volumes": [{"name": "lake", "csi": {"driver": "lake.example.com", "volumeAttributes": {"$name": "$value"}}}]
	}
}`

const application = `{
	"apiVersion": "sparkoperator.k8s.io/v1beta2", "kind": "SparkApplication",
	"metadata": {"name": "planted"},
	"spec": {
		"type": "Scala", "mode": "cluster", "sparkVersion": "3.5.3",
		"mainApplicationFile": "s3a://$value:a/$value@bucket/etl.jar",
		"deps": {"files": ["https://lake.example.com/a.csv?sv=2024&sig=$value"]},
		"arguments": ["$value", "--$name", "$value", "$name=$value"],
		"sparkConf": {
			"spark.$name.$name": "$value", "spark.sql.catalog.$name.credential": "$value:$value",
			"spark.driver.extraJavaOptions": "-Xmx1g -D$name=$value",
			"spark.redaction.regex": "(?i)podNamePrefix", "spark.kubernetes.executor.podNamePrefix": "$value"
		},
		"hadoopConf": {
			"fs.$name.$name": "$value", "fs.azure.sas.data.lake": "sv=2024&sig=$value",
			"fs.gs.auth.service.account.private.key": "$value", "fs.s3a.encryption.key": "$value"
		},
		"driver": {"javaOptions": "-D$name=$value", "envVars": {"$NAME": "$value"}, "env": [{"name": "$NAME", "value": "$value"}]},
		"executor": {"annotations": {"$name": "$value"}}
	}
}`

const configMap = `{
	"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "planted"},
	"data": {
		"$name": "$value",
		"spark.properties": "# $value\nspark.app.name=planted\nspark.$name=$value\nspark.$name=a\\\n  $name.$name=$value\n",
		"core-site.xml": "<property><name>fs.$name</name><description>x</description><value>$value</value></property>",
		"template.yaml": "spec:\n  containers:\n    - env:\n        - value: $value\n          name: $NAME\n# $value\n"
	}
}`

const log = `EnvVar(name=$NAME, value=$value, valueFrom=null, additionalProperties={})
EnvVar(name=$NAME, value=$value)
[]EnvVar{EnvVar{Name:$NAME,Value:$value,ValueFrom:nil,},}
[('spark.$name.$name', '$value'), ('fs.s3a.secret.key', '$value')]
(spark.$name.$name,$value)
["--$name","$value","--password","$value", "--conf", "spark.$name=$value"]
['--$name', '$value']
running spark-submit --conf spark.$name=$value --conf "spark.$name.$name=$value" --$name=$value --$name $value -p $value
$NAME=$value java -D$name.$name=$value
{"name":"$NAME","value":"$value"} {"value":"$value","name":"$NAME"} {'name': '$NAME', 'value': '$value'}
{"spark.$name.$name":"$value"}
env:
- value: $value
  name: $NAME
- name: $NAME
  value: $value
<property>
  <name>fs.$name</name>
  <description>What it is for.</description>
  <value>$value</value>
</property>
jdbc:oracle:thin:etl/$value@db:1521/etl jdbc:sqlserver://db;UID=etl;PWD=$value;x=1
https://lake.example.com/a?sv=2024&sig=$value s3a://$value:a/$value@bucket/a
`
