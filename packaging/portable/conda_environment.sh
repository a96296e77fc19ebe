#!/usr/bin/env bash
# conda_environment.sh FOLDER PACKAGES.txt [OPTION...]: makes FOLDER hold those packages from conda-forge. Needs no root.
# Ends with status 3 if it would need micromamba, mamba or conda, and there is none.
set -euo pipefail

folder=$1 packages=$2
shift 2
cmp -s "$packages" "$folder/installed.txt" && exit 0
client=$(command -v micromamba || command -v mamba || command -v conda) || exit 3
echo "Installing $packages into $folder" >&2
"$client" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge --file "$packages" "$@" >&2
cp "$packages" "$folder/installed.txt"
