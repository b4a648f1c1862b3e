# shellcheck shell=bash disable=SC2034
# Sourced by run and slow: the test keys, and how a proof is made and shown to the library.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

keys=$root/build/test-keys
circuits=(wpost-2k winning-2k snap-2k porep-2k)

accepts() { expect 0 accepts "$library" verify --params "$keys" "$@"; }
rejects() { expect 1 rejects "$library" verify --params "$keys" "$@"; }
prove() { "$filprove" prove "$@" --params "$keys" --test-keys; }

# With A and C swapped the points are still good, so only the pairing can tell.
spoil() { tail -c 48 "$1" && head -c 144 "$1" | tail -c 96 && head -c 48 "$1"; }

# judge KIND ARGUMENTS... shows the library $work/proof, as it is and spoiled.
judge() {
  accepts "$@" --proof "$work/proof"
  spoil "$work/proof" >"$work/spoiled"
  rejects "$@" --proof "$work/spoiled"
}

# round_trip KIND ARGUMENTS... gives filprove and the library the same request.
round_trip() {
  prove "$@" -o "$work/proof"
  judge "$@"
}

# read_flags FILE NAMES... sets `flags` to those values of a JSON file, as both programs spell them.
read_flags() {
  local -A spelling=([registered_proof]=proof-type [miner_id]=miner [sector_number]=sector)
  local name
  flags=()
  for name in "${@:2}"; do flags+=("--${spelling[$name]:-${name//_/-}}" "$(field "$1" "$name")"); done
}

build_library() { need_rust && cargo build --release --manifest-path "$root/conformance/Cargo.toml"; }

make_keys() {
  local id
  for id in "${circuits[@]}"; do
    "$filprove" circuit "$id" --json >"$work/$id.json"
    [[ -e $keys/$(field "$work/$id.json" params_file).params ]] || "$filprove" params generate "$id" --params "$keys"
  done
}
