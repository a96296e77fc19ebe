# shellcheck shell=bash
# install_packages NAME...: installs those of Debian's or Ubuntu's packages that are missing.
install_packages() {
    local missing=() package as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    # The tests start their own sshd, on loopback. The package would start one for the whole network.
    [[ " ${missing[*]} " != *" openssh-server "* ]] || "${as_root[@]}" install -D -m 644 /dev/null /etc/ssh/sshd_not_to_be_run
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}
