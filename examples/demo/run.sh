#!/bin/sh
# Reviews two sample pull requests, and prints what would be posted.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
rbacbot=${RBACBOT:-$here/../../bin/rbacbot}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

# review FOLDER PATCH commits the folder, and reviews the patch as a pull request to it.
review() {
  cd "$scratch/$1"
  git init --quiet
  git add .
  git -c user.name=Demo -c user.email=demo@example.com commit --quiet --message=Start
  git apply "$here/$2"
  # Status 1 is a review that found an error.
  "$rbacbot" review --base HEAD --format markdown || [ $? -eq 1 ]
}

printf '# An operator: a marker is added, and the chart lags\n\n'
cp -R "$here/../../testdata/operators/kiln" "$scratch/operator"
review operator operator.patch

printf '\n# A Deckhouse module: its templates leave its declaration\n\n'
mkdir -p "$scratch/platform/modules"
cp -R "$here/../../testdata/modules/widgets" "$scratch/platform/modules/"
rm "$scratch/platform/modules/widgets/expected.yaml"
review platform change.patch
