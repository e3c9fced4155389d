#!/usr/bin/env bash
# The Action's one step: gets the program that belongs to this commit, and runs it.
# It is written for the bash 3 of macOS, and for Git's on Windows.
set -euo pipefail

refuse() {
  echo "::error::rbacbot: $1" >&2
  exit 1
}

# recorded prints a value of release.txt, which only a release's commit has.
recorded() {
  if [ -f release.txt ]; then
    awk -v key="$1" '$1 == key { print $2 }' release.txt
  fi
}

has_digest() { [ -f "$1" ] && [ "$(sha256 <"$1")" = "$2" ]; }

# unix_path keeps a drive's colon from tar, which would take it for a host's.
unix_path() {
  if [ "$os" = windows ]; then cygpath "$1"; else echo "$1"; fi
}

# stage makes a folder on the same disk as the program, which can then appear whole or not at all.
stage() {
  if ! staged=$(mkdir -p "$cache/$1" 2>/dev/null && mktemp -d "$cache/$1/part.XXXXXX" 2>/dev/null); then
    cache=$temp/rbacbot # the tool cache is read-only
    mkdir -p "$cache/$1"
    staged=$(mktemp -d "$cache/$1/part.XXXXXX")
  fi
  trap 'rm -rf "$staged"' EXIT
}

# from_release prints the path of the release's program, or nothing if it has to be built.
from_release() {
  local version name archive folder address
  version=$(recorded version)
  name=rbacbot_${version}_${os}_$arch folder=$version/${os}_$arch
  archive=$name.$format
  if [ "$(recorded source)" != "$source" ] || [ -z "$(recorded "$archive")" ]; then
    return
  fi
  # Checked at each use: an earlier job on this runner, a fork's too, could write to the cache.
  if ! has_digest "$cache/$folder/$program" "$(recorded "$name/$program")"; then
    address=${RBACBOT_RELEASES:-$(recorded releases)}
    stage "$folder"
    echo "Downloading $archive." >&2
    if ! curl --fail --location --silent --show-error --retry 3 --connect-timeout 20 --max-time 300 --output "$staged/$archive" "${address%/}/$version/$archive"; then
      echo "::warning::rbacbot: $archive could not be downloaded, so the program is built instead. To use a mirror, set RBACBOT_RELEASES." >&2
      return
    fi
    has_digest "$staged/$archive" "$(recorded "$archive")" ||
      refuse "$archive does not have the checksum that $version records, so it was not run. Run the job again; if this repeats, check the proxy or mirror that serves it."
    if [ "$format" = zip ]; then
      unzip -q "$staged/$archive" "$name/$program" -d "$staged"
    else
      tar -xzf "$staged/$archive" -C "$staged" "$name/$program"
    fi
    mv -f "$staged/$name/$program" "$cache/$folder/$program"
  fi
  echo "$cache/$folder/$program"
}

# from_source prints the path of a program built from these files.
from_source() {
  local go folder=source-${source:0:16}/${os}_$arch
  if [ ! -f "$cache/$folder/$program" ]; then
    # Some runners have Go only in their tool cache. Any since 1.21 fetches the one that go.mod asks for.
    for go in "$(command -v go || true)" "$tools"/go/*/*/bin/go; do
      [ ! -x "$go" ] || break
    done
    [ -x "$go" ] || refuse "there is no released program for this commit and runner, and no Go to build one. Use a release such as @v1, or run actions/setup-go before this step."
    stage "$folder"
    echo "Building rbacbot from source, which takes minutes." >&2
    CGO_ENABLED=0 GOOS='' GOARCH='' GOWORK=off GOTOOLCHAIN=auto "$go" build -buildvcs=false -tags kustomize_disable_go_plugin_support -trimpath \
      -ldflags="-s -X main.version=${folder%/*}" -o "$staged/$program" ./cmd/bot >&2
    mv -f "$staged/$program" "$cache/$folder/$program"
  fi
  echo "$cache/$folder/$program"
}

install() {
  unset INPUT_TOKEN GITHUB_TOKEN
  program=rbacbot format=tar.gz
  case $RUNNER_OS in
    macOS) os=darwin ;;
    Windows) os=windows program=rbacbot.exe format=zip ;;
    *) os=linux ;;
  esac
  case $os/$RUNNER_ARCH in
    */X64 | windows/ARM64) arch=amd64 ;;
    */ARM64) arch=arm64 ;;
    *) arch=$RUNNER_ARCH ;;
  esac
  temp=$(unix_path "$RUNNER_TEMP")
  tools=$(unix_path "${RUNNER_TOOL_CACHE:-$RUNNER_TEMP}")
  cache=$tools/rbacbot
  cd "$(unix_path "$GITHUB_ACTION_PATH")"
  # shellcheck source=scripts/digests.sh
  . scripts/digests.sh
  source=$(source_digest)
  path=$(set -e; from_release) # bash clears -e in a substitution
  [ -n "$path" ] || path=$(set -e; from_source)
  echo "$path"
}

trap 'echo verdict=fail >>"$GITHUB_OUTPUT"; exit 2' EXIT
path=$(set -e; install)
trap - EXIT
# A name with a hyphen does not pass through every shell, so action.yml uses an underscore.
exec env "INPUT_FAIL-ON=${INPUT_FAIL_ON:-}" "$path" action
