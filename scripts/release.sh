#!/usr/bin/env bash
# Usage: scripts/release.sh VERSION REPOSITORY [FLAG FOR BUILDAH BUILD...]
# Releases HEAD: the image to REPOSITORY, the tags to origin, the archives to GitHub. Needs buildah and gh, logged in.
#
# The tags name a commit on top of HEAD that adds release.txt: where the Action downloads its program, and the checksums.
# That commit is on no branch, so a branch always builds its own code.
set -euo pipefail
cd "$(dirname "$0")/.."
usage='usage: scripts/release.sh VERSION REPOSITORY [FLAG...]'
version=${1:?$usage}
repository=$(tr '[:upper:]' '[:lower:]' <<<"${2:?$usage}") # a registry refuses the capitals that an owner's name may have
shift 2

refuse() {
  echo "release: $1" >&2
  exit 1
}

number='(0|[1-9][0-9]*)'
[[ $version =~ ^v$number\.$number\.$number(-[0-9A-Za-z.]+)?$ ]] || refuse "'$version' is no version; write it as v1.2.3 or v1.2.3-rc.1"
[ -z "$(git status --porcelain)" ] || refuse "the checkout has changes; commit or remove them"
[ ! -e release.txt ] || refuse "this commit has a release.txt; release from a branch, not from a release's tag"
released=$(git ls-remote --tags --refs origin | sed 's|.*refs/tags/||')
if grep -qxF "$version" <<<"$released"; then
  refuse "$version is released already; choose a new version"
fi

home=$(gh repo view --json url --jq .url)
scripts/dist.sh "$version"
image=$(scripts/image.sh "$repository" "$version" "$@")

# shellcheck source=scripts/digests.sh
. scripts/digests.sh
source=$(source_digest)
describe() {
  printf '%s %s\n' version "$version" source "$source" releases "$home/releases/download" image "$image"
  awk '{ print $2, $1 }' dist/checksums.txt dist/programs.txt
}

# The commit is made in an index of its own, so the checkout stays as it is.
record=$(describe | git hash-object -w --stdin)
tree=$(
  GIT_INDEX_FILE=$(git rev-parse --git-path release-index)
  export GIT_INDEX_FILE
  git read-tree HEAD && git update-index --add --cacheinfo "100644,$record,release.txt" && git write-tree && rm "$GIT_INDEX_FILE"
)
commit=$(git commit-tree -p HEAD -m "Release $version" "$tree")

git push --quiet origin "$commit:refs/tags/$version"

prerelease=false
if [[ $version == *-* ]]; then
  prerelease=true
fi
gh release create "$version" --verify-tag --generate-notes --prerelease="$prerelease" --notes "Image: \`$image\`" dist/checksums.txt dist/rbacbot_*

# v1 moves last, when its archives can be downloaded. It follows the highest v1.x.y: neither a pre-release nor a patch to an older line moves it.
major=${version%%.*}
highest=$(printf '%s\n' "$released" "$version" | sed -n "/^$major\.[0-9]*\.[0-9]*\$/p" | sort -V | tail -n 1)
if [ "$version" = "$highest" ]; then
  git push --quiet origin "+$commit:refs/tags/$major"
fi
