#!/usr/bin/env bash
# test.sh TIER PACKAGE... runs the suites of one tier (unit, integration or e2e), or of all, among the packages.
#
# A suite below test/e2e is e2e. Any other is integration if it depends on test/programs, and unit if it does not.
# With FOCUS set to a regular expression, only the matching specs run, and it is an error if there are none.
set -euo pipefail
cd "$(dirname "$0")/.."

case ${1:-} in
  all) tiers=(unit integration e2e) ;;
  unit | integration | e2e) tiers=("$1") ;;
  *) echo "Usage: $0 all|unit|integration|e2e PACKAGE..." >&2 && exit 2 ;;
esac
shift

module=$(go list -m)
# One line for each test binary: its package, and the test helpers among its dependencies. A dependency that is
# compiled anew for the test has a suffix in brackets.
binaries=$(go list -test -f '{{if eq .Name "main"}}{{.ImportPath}} {{join .Deps " "}} {{end}}' "$@" |
  awk -v helpers="$module/test/" '$1 ~ /\.test$/ {
    line = substr($1, 1, length($1) - 5)
    for (i = 2; i <= NF; i++) if (index($i, helpers) == 1) line = line " " substr($i, length(helpers) + 1)
    print line " "
  }')
unit=() integration=() e2e=()
needs_apiserver=false
while read -r suite helpers; do
  if [[ -z $suite ]]; then
    continue
  elif [[ $suite/ == "$module"/test/e2e/* ]]; then
    e2e+=("$suite")
  elif [[ " $helpers " != *" programs "* ]]; then
    unit+=("$suite")
  else
    integration+=("$suite")
    [[ " $helpers " != *" apiserver "* ]] || needs_apiserver=true
  fi
done <<<"$binaries"

[[ -t 1 ]] || export GINKGO_NO_COLOR=true
# Ginkgo's time limit comes before Go's, because only Ginkgo lets a suite stop the programs that it starts.
flags=(timeout=120m fail-on-pending silence-skips)
[[ -z ${FOCUS:-} ]] || flags+=("focus=$FOCUS")

log=$(mktemp)
trap 'rm -f "$log"' EXIT
trap 'exit 130' INT

# record copies its input to the log. It outlives a Ctrl-C, so that a suite can still write while it cleans up.
record() { tee -ai "$log"; }

# condense prints one line for each package that has passed, and the whole output of the others. It fails if a spec
# is pending.
condense() {
  trap '' INT
  local line output='' status=0 pending=false
  while IFS= read -r line; do
    output+=$line$'\n'
    if [[ $line =~ [^0-9][1-9][0-9]*\ Pending ]]; then
      pending=true status=1
    elif [[ $line == ok*$'\t'* || $line == FAIL$'\t'* ]]; then
      if [[ $line == ok* && $pending == false ]]; then echo "$line"; else printf %s "$output"; fi
      [[ $pending == false ]] || echo "FAILED: this package has pending specs: $line" | record
      output='' pending=false
    fi
  done
  printf %s "$output"
  return $status
}

# go_test runs suites without vet, which is part of `make lint`. With FOCUS, it shows all their output.
go_test() {
  if [[ -n ${FOCUS:-} ]]; then
    go test "$@" -v -vet=off -timeout=130m "${flags[@]/#/-ginkgo.}" -ginkgo.v 2>&1 | record
  else
    go test "$@" -v -vet=off -timeout=130m 2>&1 | record | condense
  fi
}

prepare() { go run ./test/programs/prepare "$@" 2>&1 | record; }

# Linking the unit suites takes longer than running them, so their binaries stay in bin/tests. Go names a binary after
# its package's folder, so packages whose folders have the same name go into different batches.
# A Ginkgo flag would turn off Go's test cache, so the unit suites get none.
run_unit() {
  local batch packages status=0
  while read -r batch packages; do
    # shellcheck disable=SC2086 # Import paths have no spaces.
    go_test $packages -o "bin/tests/$batch/" -ldflags='-s -w' </dev/null || status=1
  done < <(printf '%s\n' "$@" | awk -F/ '{ n = ++seen[$NF]; batch[n] = batch[n] " " $0 } END { for (n = 1; n in batch; n++) print n batch[n] }')
  return $status
}

# Every other program is built by the first suite that asks for it. Go's test cache cannot see programs, hence -count=1.
run_integration() {
  [[ $needs_apiserver == false ]] || prepare etcd kube-apiserver || return
  # Compile with all cores first, since -p below also limits the compiler. go test reports any error.
  go list -test -export "$@" >/dev/null 2>&1 || true
  # The suites often wait for their servers, so two run at a time. They are shorter of CPU than of memory.
  GOGC=${GOGC:-400} go_test "$@" -count=1 -p "$((${PROCS:-2} > 1 ? 2 : 1))" "${flags[@]/#/-ginkgo.}"
}

# The specs mostly wait. Each process has a seed of its own.
run_e2e() {
  prepare || return
  GOGC=${GOGC:-200} go tool ginkgo run -v --keep-going --vet=off "--procs=${PROCS:-5}" "${flags[@]/#/--}" "${@/#"$module"/.}" 2>&1 | record
}

results=()
failed=false
for tier in "${tiers[@]}"; do
  reference="${tier}[@]"
  [[ -n ${!reference:-} ]] || continue
  echo "== Tier $tier"
  started=$SECONDS result=passed
  "run_$tier" "${!reference}" || result=FAILED failed=true
  results+=("== Tier $tier $result in $((SECONDS - started)) s")
  echo "${results[${#results[@]} - 1]}"
done

if ((${#results[@]} == 0)); then
  echo "FAILED: $* holds no suite of this tier. \`make test\` runs every tier." >&2
  exit 1
fi
# .ci/run has a summary of its own, and must not find the failures twice.
if [[ $failed == true && -z ${CI_SUMMARY:-} ]]; then
  echo "== Failures"
  hack/failures.sh "$log"
fi
if [[ $failed == true ]] || ((${#results[@]} > 1)); then
  printf '%s\n' "${results[@]}"
fi
[[ $failed == false ]] || exit 1
if [[ -n ${FOCUS:-} ]] && ! grep -Eq 'Ran [1-9][0-9]* of [0-9]+ Specs' "$log"; then
  printf 'FAILED: no spec matches FOCUS=%s\n' "$FOCUS" >&2
  exit 1
fi
