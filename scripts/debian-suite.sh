# shellcheck shell=bash
# Sourced by the scripts that unpack packages of another Debian suite. Nothing is installed.
#
# RPCSCOPE_KERNEL_MIRROR           a Debian mirror, if the one that apt uses no longer has a suite
# RPCSCOPE_KERNEL_SECURITY_MIRROR  the same for Debian's security updates

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Sets `mirror` for a suite, and `variable` to the name of the setting that overrides it.
find_mirror() { # SUITE
    local label=Debian
    variable=RPCSCOPE_KERNEL_MIRROR
    [[ $1 != *-security ]] || variable=RPCSCOPE_KERNEL_SECURITY_MIRROR label=Debian-Security
    # shellcheck disable=SC2016 # apt expands this
    mirror=${!variable:-$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $label" |
        sed -n 1p)}
    [[ $mirror ]] || die "apt knows no $label mirror; run apt-get update, or set $variable"
}

# Reads a suite's signed package list into a new folder, for the functions below.
open_suite() { # SUITE FOLDER
    local mirror variable
    find_mirror "$1"
    suite_folder=$2
    mkdir -p "$2"/lists/partial "$2"/archives/partial
    chown _apt "$2" 2>/dev/null || true # apt downloads as this user if it can
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$2/list"
    # These options keep the machine's own sources, lists and caches out of it.
    suite_options=(-qq -o Dir::Etc::SourceList="$2/list" -o Dir::Etc::SourceParts=-
        -o Dir::State::Lists="$2/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$2"
        -o Acquire::Languages=none -o APT::Architectures="$(dpkg --print-architecture)")
    apt-get "${suite_options[@]}" update --error-on=any ||
        die "cannot read $1 from $mirror; set $variable to a mirror that has it"
}

package_field() { # PACKAGE FIELD
    apt-cache "${suite_options[@]}" show --no-all-versions "$1" | sed -n "s/^$2: //p"
}

# Unpacks one package, without what it depends on.
unpack_package() { # PACKAGE ROOT [TAR-OPTION...]
    (cd "$suite_folder" && apt-get "${suite_options[@]}" download "$1")
    mkdir -p "$2"
    dpkg-deb --fsys-tarfile "$suite_folder/$1"_*.deb |
        tar --extract --keep-directory-symlink --directory "$2" "${@:3}"
}

# Makes a root file system of a suite. The folder appears only when it is complete.
make_root() { # SUITE FOLDER MMDEBSTRAP-OPTION...
    local mirror variable
    find_mirror "$1"
    echo "Making a root of Debian $1 in $2"
    rm -rf --one-file-system "$2.partial"
    mkdir -p "$2.partial"
    unshare --mount mmdebstrap --quiet "${@:3}" "$1" "$2.partial" "$mirror"
    mv "$2.partial" "$2"
}
