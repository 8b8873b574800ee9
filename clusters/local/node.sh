# Runs as PID 1 of a node's user, mount, PID and cgroup namespaces, in the node's directory. $1 is the kubelet.
# Every mount is private to the namespace and ends with it.
set -eu
PATH=$PATH:/usr/sbin:/usr/bin:/sbin:/bin
mount -n --make-rprivate /
mount -n -t proc proc /proc

# A kubelet rewrites sysctls when it may, and it may when the harness runs as root.
mount -n --bind -o ro /proc/sys /proc/sys

# The node's directory, the kubelet and what the links in shared lead to may be under a path that is about to be covered.
mount -n -t tmpfs tmpfs run
mkdir run/node
: >run/kubelet
mount -n --bind . run/node
mount -n --bind "$1" run/kubelet
shift
for link in shared/*; do
	[ -e "$link" ] || continue
	mkdir "run/${link#shared/}"
	mount -n --rbind "$link" "run/${link#shared/}"
done
mount -n --rbind run /run
mount -n -t tmpfs tmpfs /var/log
mount -n -t tmpfs tmpfs /var/lib
mkdir /var/lib/kubelet
mount -n -t tmpfs -o "size=$NODE_DISK" disk /var/lib/kubelet

# A kubelet walks the whole cgroup tree, and dies at a directory that it cannot read. It gets a tree that starts at its
# own cgroup, with anything unreadable below that covered. The kernel mounts no tree directly on itself, hence the tmpfs.
mount -n -t tmpfs tmpfs /sys/fs/cgroup
mount -n -t cgroup2 -o ro cgroup2 /sys/fs/cgroup
find /sys/fs/cgroup -type d ! -readable -prune -exec mount -n -t tmpfs tmpfs {} \; 2>/dev/null || true

# Hollow containers use nothing, so the node claims room for many drivers: 256 CPUs and 1 TiB.
sed 's/^MemTotal:.*/MemTotal: 1073741824 kB/' /proc/meminfo >/run/meminfo
mount -n --bind /run/meminfo /proc/meminfo
mount -n -t tmpfs tmpfs /sys/devices/system
mkdir /sys/devices/system/cpu
cd /sys/devices/system/cpu
echo 0-255 >online
mkdir $(seq -f cpu%g 0 255)

# A kubelet removes a container's logs by a pattern, which for a container without any matches its working directory.
mkdir /run/empty
cd /run/empty
exec /run/kubelet "$@"
