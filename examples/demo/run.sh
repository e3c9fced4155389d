#!/bin/sh
# Reviews change.patch as a pull request to the widgets module, and prints what would be posted.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
rbacbot=${RBACBOT:-$here/../../bin/rbacbot}
repository=$(mktemp -d)
trap 'rm -rf "$repository"' EXIT

mkdir "$repository/modules"
cp -R "$here/../../testdata/modules/widgets" "$repository/modules/"
cd "$repository"
rm modules/widgets/expected.yaml

export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
git init --quiet
git add .
git -c user.name=Demo -c user.email=demo@example.com commit --quiet --message='Add the widgets module'
git apply "$here/change.patch"

"$rbacbot" review --base HEAD --format markdown
