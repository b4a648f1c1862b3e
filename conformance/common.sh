# shellcheck shell=bash disable=SC2034
# Sourced by the scripts beside it: the two programs, a scratch folder, and how a check is written.
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/tools.sh"

filprove=${FILPROVE:-$root/build/filprove}
library=${VERIFIER:-$CARGO_TARGET_DIR/release/filprove-conformance}
cases=$root/tests/data/cases
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# field FILE NAME prints the first string or number of that name in a JSON file.
field() { grep -oP -m1 "\"$2\": *\"?\K[^\",}]+" "$1" | sed -n 1p; }

# expect STATUS WORDS COMMAND... runs a command that must end with that status and say those words.
expect() {
  local status=0 output
  output=$("${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output == *"$2"* ]] || die "expected status $1 and \"$2\" from: ${*:3}"$'\n'"got $status: $output"
  echo "  ok: ${output%%$'\n'*}"
}

# post_task TYPE REPLICA... prints a Damocles PoSt task for miner 1000. Each replica is as `$library seal` prints it.
post_task() {
  local IFS=,
  echo "{\"id\":1,\"task\":{\"miner_id\":1000,\"proof_type\":\"$1\",\"seed\":[$(seq -s, 32)],\"replicas\":[${*:2}]}}"
}
