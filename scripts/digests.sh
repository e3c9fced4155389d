# shellcheck shell=bash
# What a release records and the Action checks. Source it in the project's folder.

# sha256 prints the digest of its input. OpenSSL's is the fastest, and macOS may lack sha256sum.
sha256() {
  if command -v openssl >/dev/null; then
    openssl dgst -sha256 -r
  else
    sha256sum
  fi | cut -c1-64
}

program_files() {
  find go.mod go.sum cmd internal -name testdata -prune -o -type f ! -name '*_test.go' -print0 | LC_ALL=C sort -z
}

# source_digest stands for the program's source. The runner gives an action no .git to ask.
source_digest() {
  { program_files && program_files | xargs -0 cat; } | sha256
}
