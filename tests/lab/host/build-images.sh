#!/bin/sh
# Writes the pause and busybox images, made from Debian's static busybox, to $1/images.tar.
set -eu
archive=$1/images.tar
work=$(mktemp -d)
cd "$work"

mkdir -p layer/bin layer/etc layer/root layer/tmp layer/var/www
chmod 1777 layer/tmp
cp /bin/busybox layer/bin/
for applet in $(busybox --list); do
  [ -e "layer/bin/$applet" ] || ln layer/bin/busybox "layer/bin/$applet"
done
printf 'root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n' >layer/etc/passwd
printf 'root:x:0:\nnobody:x:65534:\n' >layer/etc/group
tar -C layer -cf layer.tar .
digest=$(sha256sum layer.tar | cut -d ' ' -f 1)

image_config() {
  cat <<CONFIG
{
  "architecture": "$(dpkg --print-architecture)",
  "os": "linux",
  "config": { "Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], "Cmd": $1 },
  "rootfs": { "type": "layers", "diff_ids": ["sha256:$digest"] }
}
CONFIG
}
image_config '["sh"]' >busybox.json
image_config '["sleep", "2147483647"]' >pause.json
cat >manifest.json <<MANIFEST
[
  { "Config": "busybox.json", "RepoTags": ["busybox:1.37"], "Layers": ["layer.tar"] },
  { "Config": "pause.json", "RepoTags": ["rancher/mirrored-pause:3.6"], "Layers": ["layer.tar"] }
]
MANIFEST

tar -cf "$archive" manifest.json busybox.json pause.json layer.tar
gzip --keep "$archive"
zstd --quiet "$archive"
rm -rf "$work"
