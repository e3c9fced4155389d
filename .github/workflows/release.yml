name: Release
on:
  workflow_dispatch:
    inputs:
      version:
        description: The version to release this branch as, such as v1.2.3
        required: true
permissions: {contents: read}
concurrency: release

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  release:
    needs: ci
    runs-on: ubuntu-24.04
    permissions: {contents: write, packages: write}
    env:
      GH_TOKEN: ${{ github.token }}
      VERSION: ${{ inputs.version }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version: 1.26.x, cache: false}
      - name: Install buildah, and the emulator for the arm64 image's git
        run: sudo apt-get update && sudo apt-get install --yes buildah qemu-user-static
      - name: Log in to the registry
        run: buildah login --username "$GITHUB_ACTOR" --password-stdin ghcr.io <<<"$GH_TOKEN"
      - name: Release
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          scripts/release.sh "$VERSION" "ghcr.io/$GITHUB_REPOSITORY" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
