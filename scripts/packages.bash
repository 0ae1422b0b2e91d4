# shellcheck shell=bash
# packages.bash: "need PACKAGE..." installs those Debian packages that are missing.

apt_as_root() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" "$@"
}

need() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so nothing is installed. If a step fails, install the equivalents of: $*" >&2
        return
    fi
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ((EUID == 0)) || command -v sudo >/dev/null; then
        echo "Installing ${missing[*]}"
        apt_as_root update && apt_as_root install -y --no-install-recommends "${missing[@]}" && return
    fi
    echo "Some packages are missing and could not be installed. Ask an administrator to run:" >&2
    echo "    apt-get update && apt-get install ${missing[*]}" >&2
    exit 1
}

# The same, with all that a build needs.
need_with_build_tools() {
    need gcc libc6-dev cmake ninja-build pkgconf libevent-dev libjansson-dev libpcre2-dev libsqlite3-dev \
        libssl-dev libcurl4-openssl-dev libncurses-dev "$@"
}
