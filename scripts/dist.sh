#!/usr/bin/env bash
# Usage: scripts/dist.sh VERSION
# Leaves in dist/ an archive for each of TARGETS, and the checksums of those and of the programs in them. The same commit gives the same bytes.
set -euo pipefail
cd "$(dirname "$0")/.."
version=${1:?usage: scripts/dist.sh VERSION}

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/dist"
for target in ${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}; do
  os=${target%/*} arch=${target#*/} program=rbacbot format=tar.gz
  if [ "$os" = windows ]; then
    program=rbacbot.exe format=zip
  fi
  name=rbacbot_${version}_${os}_$arch
  echo "dist/$name.$format"
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -tags kustomize_disable_go_plugin_support -trimpath -ldflags="-s -X main.version=$version" -o "$stage/$program" ./cmd/bot
  # git writes both formats, and dates every file by the commit.
  git -c tar.umask=022 archive --output "$stage/dist/$name.$format" --prefix "$name/" --add-file "$stage/$program" HEAD README.md docs schemas/*.json
  echo "$(sha256sum <"$stage/$program" | cut -c1-64)  $name/$program" >>"$stage/dist/programs.txt"
done
(cd "$stage/dist" && sha256sum rbacbot_* >checksums.txt)
rm -rf dist
mv "$stage/dist" dist
