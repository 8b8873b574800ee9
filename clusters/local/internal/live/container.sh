# Runs as PID 1 of a container, on the pods' network and in a private copy of the kubelet's mounts. $1 is the
# container's directory. It builds a root, and then pod.sh calls the functions below.
set -eu
dir=$1
root=$dir/mnt

# bind SOURCE TARGET makes a file or a directory of the node appear in the container.
bind() {
	if [ -d "$1" ]; then
		mkdir -p "$root$2"
	elif [ ! -e "$root$2" ]; then
		mkdir -p "$root${2%/*}"
		: >"$root$2"
	fi
	mount -n --rbind "$1" "$root$2"
}

bind_read_only() {
	bind "$1" "$2"
	mount -n -o remount,bind,ro "$root$2"
}

set_hostname() {
	hostname "$1" 2>/dev/null || true
}

# run DIRECTORY VARIABLE=VALUE... COMMAND... runs the command as Spark's user, who has no capabilities.
run() {
	mkdir -p "$root$1" "$root/.old"
	pivot_root "$root" "$root/.old"
	cd "$1"
	umount -n -l /.old
	rmdir /.old
	shift

	# SIGTERM goes to every process. This one stays, to reap orphans and to pass the command's exit code on.
	trap : TERM
	echo ready
	unshare --map-user=185 --map-group=185 env -i -- "$@"
	exit $?
}

# mount reads /proc/self, which the kubelet's /proc lacks for this process.
mount -n -t proc proc /proc

mkdir "$root"
mount -n -t tmpfs -o mode=755 tmpfs "$root"
cp -R "$dir/root/." "$root"
mkdir -p "$root/proc" "$root/dev/shm" "$root/tmp" "$root/opt/spark/work-dir"
mount -n -t proc proc "$root/proc"

ln -s /proc/self/fd "$root/dev/fd"
ln -s fd/0 "$root/dev/stdin"
ln -s fd/1 "$root/dev/stdout"
ln -s fd/2 "$root/dev/stderr"
for device in null zero random urandom; do
	bind /dev/$device /dev/$device
done

# The host's programs and libraries, with the parts of /etc that Java and Python link to.
for path in /usr /bin /sbin /lib /lib64 /etc/ld.so.cache /etc/alternatives /etc/java* /etc/python3* \
	/etc/ssl/certs /etc/pki /etc/crypto-policies; do
	if [ -L "$path" ] && [ "${path%/*}" = "" ]; then
		cp -P "$path" "$root$path"
	elif [ -e "$path" ]; then
		bind_read_only "$path" "$path"
	fi
done

# Spark is bound in parts, so that volumes can be mounted beside them, as its configuration is.
bind_read_only /run/java /opt/java/openjdk
for part in bin jars python examples; do
	[ ! -e /run/spark/$part ] || bind_read_only /run/spark/$part /opt/spark/$part
done

. "$dir/pod.sh"
