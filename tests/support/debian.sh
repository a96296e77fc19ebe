# shellcheck shell=bash
# For the scripts that make a Debian system of their own.

# shellcheck source=packaging/system_packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../packaging/system_packages.sh"

fail() {
    echo "$1" >&2
    exit 1
}

debian_mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | grep --max-count=1 . ||
        fail "apt knows no mirror of Debian here. Run apt-get update, or name one."
}
