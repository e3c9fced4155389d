#!/usr/bin/env bash
# Usage: scripts/image.sh REPOSITORY VERSION [FLAG FOR BUILDAH BUILD...]
# Builds the image for each of PLATFORMS, pushes it as REPOSITORY:VERSION, and prints its address by digest.
set -euo pipefail
cd "$(dirname "$0")/.."
usage='usage: scripts/image.sh REPOSITORY VERSION [FLAG...]'
repository=${1:?$usage} version=${2:?$usage}
shift 2

digest=$(mktemp)
list=localhost/rbacbot-release-$$
trap 'rm -f "$digest"; buildah manifest rm "$list" >/dev/null 2>&1 || true' EXIT
buildah build --manifest "$list" --platform "${PLATFORMS:-linux/amd64,linux/arm64}" --build-arg "VERSION=$version" "$@" . >&2
buildah manifest push --all --digestfile "$digest" "$list" "docker://$repository:$version" >&2
# Asked for a digest, some versions of buildah exit with 0 when the push failed.
if [ ! -s "$digest" ]; then
  echo "image: could not push to $repository; check the address and the login" >&2
  exit 1
fi
echo "$repository@$(cat "$digest")"
