#!/usr/bin/env bash
# install_wheels.sh PYTHON [PIP OPTION...]: `pip install` for that interpreter, with the tools of setup.sh's
# environment in $VRAMSCOPE_CACHE. Modules are compiled when they are first imported, as most of them never are.
set -euo pipefail

python=$1
shift
tools=$VRAMSCOPE_CACHE/venv/bin
pip=("$tools/python" -m pip --quiet --no-cache-dir --disable-pip-version-check)
export PIP_ROOT_USER_ACTION=ignore

# uv unpacks PyTorch several times as fast, but knows nothing of an index that pip has been told to use.
install_with_uv() {
    [[ $("$tools/python" -m pip config list) != *index* ]] || return 1
    [[ -x $tools/uv ]] || "${pip[@]}" install uv==0.13.8 || return 1
    # From a temporary folder on the same file system, it links the files instead of copying them.
    TMPDIR=$VRAMSCOPE_CACHE "$tools/uv" pip install --quiet --no-cache --no-config --python "$python" "$@"
}
install_with_uv "$@" || "${pip[@]}" --python "$python" install --no-compile "$@"
