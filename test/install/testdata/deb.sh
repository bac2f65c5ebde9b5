# Installs the .deb with dpkg, uses it and removes it. It runs as root in a mount
# namespace of its own, where overlays keep the machine as it was. $1 opens /dev/fuse.
set -euo pipefail
. ../environment
user=${SUDO_UID:-65534}
((user != 0)) || user=65534
chown -hR "$user" "$ROOT"

# Never in the namespace of the caller.
[[ $(readlink /proc/self/ns/mnt) != $(readlink /proc/$PPID/ns/mnt) ]]
layers=$ROOT/layers
mkdir "$layers"
mount -t tmpfs tmpfs "$layers"
for dir in etc usr var; do
	mkdir "$layers/$dir" "$layers/$dir.work"
	mount -t overlay overlay -o "lowerdir=/$dir,upperdir=$layers/$dir,workdir=$layers/$dir.work" "/$dir"
done
eval "$1"

# Slim images tell dpkg to leave out man pages.
dpkg --path-include='*' --install ../*.deb >&2
[[ -z $(dpkg --verify git-agent) ]]
setpriv --reuid="$user" --regid=65534 --clear-groups bash ../use.sh
dpkg --purge git-agent >&2
[[ -z $(find /usr/bin /usr/share -maxdepth 3 \( -name '*git-agent*' -o -name agentfs \)) ]]
