#!/usr/bin/env bash
# Runs the Ginkgo suites of the given packages: the unit suites, then the integration suites.
# With FOCUS set to a regular expression, it runs only the matching specs, and fails if there are none.
set -euo pipefail
cd "$(dirname "$0")/.."

module=$(go list -m)
suites=$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' "$@")
unit=()
integration=()
for suite in $suites; do
  case $suite/ in
    "$module"/test/integration/*) integration+=("$suite") ;;
    *) unit+=("$suite") ;;
  esac
done

# Go's test cache cannot see the programs that a suite starts, hence -count=1. Ginkgo's time limit
# comes before Go's, because only Ginkgo lets a suite stop those programs. `make lint` runs vet.
flags=(-count=1 -vet=off -timeout=130m -ginkgo.timeout=120m -ginkgo.fail-on-pending -ginkgo.silence-skips)
[[ -t 1 ]] || flags+=(-ginkgo.no-color)
[[ -z ${FOCUS:-} ]] || flags+=(-v "-ginkgo.focus=$FOCUS")

log=$(mktemp)
trap 'rm -f "$log"' EXIT
trap 'exit 130' INT
failed=()

# run NAME ARGUMENT... runs go test, and notes NAME if it fails.
run() {
  # tee outlives a Ctrl-C, so that the suite can still write while it cleans up.
  go test "${@:2}" "${flags[@]}" 2>&1 | tee -ai "$log" || failed+=("$1")
}

dependencies=$(go list -test -deps "$@")
if grep -qx "$module/test/sandbox/programs" <<<"$dependencies"; then
  echo "== Preparing the sandbox's programs"
  go run ./test/sandbox/programs/prepare
fi

if ((${#unit[@]})); then
  echo "== Unit tests"
  run "unit tests" "${unit[@]}"
fi
# One at a time, because go test holds back the output of packages that run side by side.
for suite in ${integration[@]+"${integration[@]}"}; do
  echo "== ${suite#"$module"/}"
  run "${suite#"$module"/}" "$suite" -v -ginkgo.v
done

if ((${#failed[@]})); then
  printf 'FAILED: %s\n' "${failed[@]}" >&2
  exit 1
fi
if [[ -n ${FOCUS:-} ]] && ! grep -Eq 'Ran [1-9][0-9]* of [0-9]+ Specs' "$log"; then
  printf 'FAILED: no spec matches FOCUS=%s\n' "$FOCUS" >&2
  exit 1
fi
