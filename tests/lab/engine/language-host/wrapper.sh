#!/bin/sh
# The only language host published as a Go package predates the CLI, which no longer passes
# the project's `typescript` option as a flag. This reads it from Pulumi.yaml instead.
set -eu

project=$PWD
while [ -n "$project" ] && [ ! -f "$project/Pulumi.yaml" ]; do
  project=${project%/*}
done

typescript=true
if grep -Eqs '^[^#]*typescript"?: *false' "$project/Pulumi.yaml"; then
  typescript=false
fi

exec "$(dirname "$(readlink -f "$0")")/language-host" "-typescript=$typescript" "$@"
