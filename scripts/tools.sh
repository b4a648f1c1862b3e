# shellcheck shell=bash
# Sourced by the other scripts: finds or installs the tools that they need, all inside the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export CARGO_TARGET_DIR=$root/build/conformance

# MICROMAMBA_URL may name a mirror. The checksum holds for it too.
micromamba_url=${MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-64}
micromamba_sha256=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3

die() {
  echo "error: $*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

download_micromamba() {
  local target=$1 partial=$1.partial
  mkdir -p "$(dirname "$target")"
  echo "Downloading $micromamba_url" >&2
  if have curl; then
    curl --fail --location --silent --show-error --retry 3 --output "$partial" "$micromamba_url"
  elif have wget; then
    wget --quiet --output-document "$partial" "$micromamba_url"
  else
    die "install curl or wget, or put micromamba, mamba or conda on the PATH"
  fi || { rm -f "$partial" && die "cannot download micromamba. Put it, mamba or conda on the PATH, or set MICROMAMBA_URL"; }
  if [[ $(sha256sum <"$partial") != "$micromamba_sha256 "* ]]; then
    rm "$partial"
    die "the download's SHA-256 is not $micromamba_sha256, so it was deleted"
  fi
  chmod +x "$partial"
  mv "$partial" "$target"
}

# Runs micromamba, mamba or conda from the PATH, else our own micromamba.
package_manager() {
  local name
  for name in micromamba mamba conda; do
    if have $name; then
      $name "$@"
      return
    fi
  done
  [[ -x $root/.tools/micromamba ]] || download_micromamba "$root/.tools/micromamba"
  MAMBA_ROOT_PREFIX=$root/.tools/mamba "$root/.tools/micromamba" "$@"
}

# install_once PREFIX DESCRIPTION ARGUMENTS... makes an environment, unless a finished one has that description.
install_once() {
  local prefix=$1 description=$2
  shift 2
  [[ -f $prefix/.installed && $(<"$prefix/.installed") == "$description" ]] && return
  [[ $(uname -sm) == "Linux x86_64" ]] || die "filprove builds on Linux for x86-64 only"
  echo "Installing ${prefix#"$root"/} from conda-forge" >&2
  rm -rf "$prefix"
  package_manager "$@" --yes --prefix "$prefix" >&2
  echo "$description" >"$prefix/.installed"
}

# install_tool NAME PACKAGES... installs into .tools/NAME, and puts that on the PATH.
install_tool() {
  local prefix=$root/.tools/$1
  shift
  install_once "$prefix" "$*" create --override-channels --channel conda-forge "$@"
  export PATH=$prefix/bin:$PATH
}

# The compilers and libraries, for scripts/with-env. A change to a comment in the file installs nothing.
need_environment() {
  install_once "$root/.env" "$(grep -v '^ *#' "$root/environment.yml")" env create --file "$root/environment.yml"
}

# The machine's own toolchains serve if they are whole, and recent enough to read our manifests.
need_rust() {
  (cd "$root/conformance" && have cc && cargo metadata --no-deps && cargo clippy --version && cargo fmt --version) \
    &>/dev/null || install_tool rust rust gcc binutils
}

need_go() { (cd "$root/conformance/curio-client" && go list -m && have gofmt) &>/dev/null || install_tool go go-nocgo; }

# lotus_go COMMAND ARGUMENTS... runs go on the test miner. Lotus needs a recent Go, which any Go fetches as a module.
# Lotus's files ask for cgo, but with these tags nothing is C, and the program is static. Lotus and its libraries are
# not optimised, which saves much of the build; all commands have the same flags, so that they share it.
lotus_go() {
  GOTOOLCHAIN=go1.27.3 CGO_ENABLED=1 go -C "$root/conformance/lotus-miner" "$1" -tags=netgo,osusergo \
    -gcflags=all=-dwarf=false -gcflags='github.com/...=-N -l -dwarf=false' "${@:2}"
}

need_biome() { install_tool biome biome=2.4; }

need_git() { have git || install_tool git git; }

need_pkg_config() { have pkg-config || install_tool pkg-config pkg-config; }

need_shellcheck() { have shellcheck || install_tool shellcheck shellcheck; }
