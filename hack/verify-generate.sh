#!/usr/bin/env bash
# Fails if `go generate` on the given packages, or `go mod tidy`, would change a file.
# It generates in a copy, so uncommitted work neither causes a failure nor gets overwritten.
set -euo pipefail
cd "$(dirname "$0")/.."

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
status=0

echo "== Generated files"
tar --exclude=./.git --exclude=./bin -cf - . | tar -xf - -C "$copy"
GOWORK=off go -C "$copy" generate "$@"
if ! diff -ru -x .git -x bin . "$copy"; then
  echo "FAILED: generated files are stale. Run: make generate" >&2
  status=1
fi

echo "== Modules"
for module in . hack/tools/*; do
  if ! go -C "$module" mod tidy -diff; then
    echo "FAILED: $module/go.mod is not tidy. Run: go -C $module mod tidy" >&2
    status=1
  fi
done
exit $status
