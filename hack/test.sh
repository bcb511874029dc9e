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
    "$module"/test/integration/* | "$module"/test/e2e/*) integration+=("$suite") ;;
    *) unit+=("$suite") ;;
  esac
done

# Ginkgo's time limit comes before Go's, because only Ginkgo lets a suite stop the programs that it starts.
flags=(timeout=120m fail-on-pending silence-skips)
[[ -t 1 ]] || flags+=(no-color)
[[ -z ${FOCUS:-} ]] || flags+=("focus=$FOCUS")

log=$(mktemp)
trap 'rm -f "$log"' EXIT
trap 'exit 130' INT
failed=()

# run NAME COMMAND... notes NAME if the command fails.
run() {
  # tee outlives a Ctrl-C, so that the suite can still write while it cleans up.
  "${@:2}" 2>&1 | tee -ai "$log" || failed+=("$1")
}

# Go's test cache cannot see the programs that a suite starts, hence -count=1. `make lint` runs vet.
go_test() {
  go test "$@" -count=1 -vet=off -timeout=130m "${flags[@]/#/-ginkgo.}"
}

dependencies=$(go list -test -deps "$@")
if grep -qx "$module/test/programs" <<<"$dependencies"; then
  echo "== Preparing the sandbox's programs"
  go run ./test/programs/prepare
fi

if ((${#unit[@]})); then
  echo "== Unit tests"
  run "unit tests" go_test "${unit[@]}" ${FOCUS:+-v}
fi
export GOGC=400 # What follows is shorter of CPU than of memory.
# One at a time, because go test holds back the output of packages that run side by side.
for suite in ${integration[@]+"${integration[@]}"}; do
  echo "== ${suite#"$module"/}"
  if [[ $suite == "$module/test/e2e" ]]; then
    # Its specs mostly wait. Each process has a seed of its own.
    run test/e2e go tool ginkgo run -v --vet=off "--procs=${PROCS:-4}" "${flags[@]/#/--}" ./test/e2e
  else
    run "${suite#"$module"/}" go_test "$suite" -v -ginkgo.v
  fi
done

if ((${#failed[@]})); then
  printf 'FAILED: %s\n' "${failed[@]}" >&2
  exit 1
fi
if [[ -n ${FOCUS:-} ]] && ! grep -Eq 'Ran [1-9][0-9]* of [0-9]+ Specs' "$log"; then
  printf 'FAILED: no spec matches FOCUS=%s\n' "$FOCUS" >&2
  exit 1
fi
