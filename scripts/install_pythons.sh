#!/usr/bin/env bash
# Installs each CPython whose stacks gpuvane reads, and py-spy to compare with, under .deps/pythons or in the folder
# that is named. It needs a conda client, and no root.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=${1:-$PWD/.deps/pythons}

if ! client=$(scripts/conda_client.sh); then
  echo "Found no conda client. Install micromamba (it needs no root) and try again." >&2
  exit 1
fi

# The marker is written last, so that an installation that was cut short is made again.
install() {
  local prefix=$folder/$1
  shift
  [[ -e $prefix/installed ]] && return
  rm -rf "$prefix"
  "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  touch "$prefix/installed"
}

for version in 3.9 3.10 3.11 3.12 3.13 3.14; do
  install "$version" "python=$version.*"
done
install 3.14t 'python=3.14.*' python-freethreading

[[ -x $folder/py-spy/bin/py-spy ]] || "$folder/3.12/bin/python" -m pip install --quiet --root-user-action=ignore \
  --no-warn-script-location --prefix "$folder/py-spy" 'py-spy==0.4.*'
