#!/bin/sh
# The language host that builds from a Go module is older than the CLI. It misses the project's
# folder and its `typescript` option, so this finds Pulumi.yaml and supplies both.
set -eu

project=$PWD
while [ -n "$project" ] && [ ! -f "$project/Pulumi.yaml" ]; do
  project=${project%/*}
done
export PULUMI_NODEJS_ROOT_DIRECTORY="$project"

typescript=true
if grep -Eqs '^[^#]*typescript"?: *false' "$project/Pulumi.yaml"; then
  typescript=false
fi

exec "$(dirname "$(readlink -f "$0")")/language-host" "-typescript=$typescript" "$@"
