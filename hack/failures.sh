#!/usr/bin/env bash
# failures.sh LOG prints what failed in the output of tests: each spec with its location and its message, then what
# failed outside a spec. For any other log it prints the end.
set -euo pipefail

summary=$(sed $'s/\e\\[[0-9;]*m//g' "$1" | awk '
  function short(line) { return length(line) > 400 ? substr(line, 1, 400) " ..." : line }
  # Ginkgo reports a spec as a header, its name, its location, a timeline, the message, and the line "In [It] at: ...".
  /^[^ ].*\[(FAILED|PANICKED|TIMEDOUT|INTERRUPTED|ABORTED)\].*\[[0-9.]+ seconds\]/ {
    getline name
    getline place
    message = ""; lines = 0; inSpec = 1
    next
  }
  inSpec && /^  \[(FAILED|PANICKED|TIMEDOUT|INTERRUPTED|ABORTED)\]/ { message = ""; lines = 1 }
  inSpec && /^  In \[.*\] at: / {
    sub(/ @ .*/, "")
    printf "* %s\n  %s\n%s%s\n", name, place, message, $0
    # The message of a panic follows.
    if (message ~ /^  \[PANICKED\]/) { getline; getline; print short($0) }
    inSpec = 0
    next
  }
  inSpec && lines > 0 && NF > 0 {
    if (lines <= 15) message = message short($0) "\n"
    else if (lines == 16) message = message "  ...\n"
    lines++
    next
  }
  inSpec { next }

  /^WARNING: DATA RACE/ && !races++ { context = 24 }
  /^(panic|fatal error): / && panics++ < 3 { context = 10 }
  context > 0 { context--; print short($0); next }
  /^[^ \t]+\.go:[0-9]+:[0-9]+: / && errors++ < 40 { print short($0) }
  /^FAIL\t|^FAILED: |^Error: |Detected pending specs/ { print short($0) }
')
if [[ -n $summary ]]; then
  printf '%s\n' "$summary"
else
  tail -n 30 "$1"
fi
