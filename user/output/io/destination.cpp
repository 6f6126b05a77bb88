#include "output/io/destination.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace rpcscope::output {
namespace {

bool is_same(const struct stat& left, const struct stat& right) {
    return left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

bool is_open_as(int descriptor, const struct stat& file) {
    struct stat opened {};
    return fstat(descriptor, &opened) == 0 && is_same(opened, file);
}

bool is_null_device(const struct stat& file) {
    struct stat null {};
    return S_ISCHR(file.st_mode) && stat("/dev/null", &null) == 0 && null.st_rdev == file.st_rdev;
}

/// A rename ignores the file's own permissions, and one that a sticky directory forbids would fail too late.
void check_replaceable(const Destination& destination, const struct stat& file) {
    if (faccessat(AT_FDCWD, destination.entry->path().c_str(), W_OK, AT_EACCESS) != 0)
        throw destination.failure(errno);
    const struct stat& directory = destination.entry->directory.status();
    const uid_t user = geteuid();
    if ((directory.st_mode & S_ISVTX) != 0 && user != 0 && user != file.st_uid && user != directory.st_uid) {
        throw destination.failure(EPERM);
    }
}

Destination standard_output() {
    Destination destination{
        .shown_as = "standard output", .kind = Destination::Kind::inherited, .descriptor = STDOUT_FILENO};
    if (fstat(STDOUT_FILENO, &destination.existing.emplace()) != 0) throw destination.failure(errno);
    return destination;
}

const char* hint_for(int error) {
    switch (error) {
        case ENOENT:
        case ENOTDIR: return "create the directory first, or choose another path";
        case EISDIR: return "give the name of a file, not of a directory";
        case EACCES:
        case EPERM: return "choose a path where this user may write both the file and its directory";
        case ENOSPC:
        case EDQUOT:
        case EFBIG: return "free some space, or write to another file system";
        case EPIPE: return "the program reading it stopped early; write to a file instead";
        case EINTR: return "a signal ended the wait for it; write to a file on a local disk instead";
        default: return "choose another path, or - for standard output";
    }
}

}  // namespace

Destination Destination::find(const std::string& path) {
    if (path == "-") return standard_output();
    Destination destination{.shown_as = "'" + path + "'", .path = path};
    try {
        destination.entry = std::make_shared<const DirectoryEntry>(find_entry(path));
    } catch (const std::system_error& error) {
        throw destination.failure(error.code().value());
    }
    const DirectoryEntry& entry = *destination.entry;
    struct stat file {};
    if (fstatat(entry.directory.descriptor(), entry.name.c_str(), &file,
                entry.is_in_proc ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
        if (errno != ENOENT || entry.is_in_proc) throw destination.failure(errno);
        return destination;
    }
    if (S_ISDIR(file.st_mode)) throw destination.failure(EISDIR);
    destination.existing = file;
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
        if (!is_open_as(descriptor, file)) continue;
        destination.kind = Kind::inherited;
        destination.descriptor = descriptor;
        return destination;
    }
    if (!S_ISREG(file.st_mode) || entry.is_in_proc) destination.kind = Kind::stream;
    if (destination.kind == Kind::file) check_replaceable(destination, file);
    return destination;
}

bool Destination::is_standard_output() const {
    return descriptor == STDOUT_FILENO;
}

bool Destination::has_reader() const {
    return existing && !S_ISREG(existing->st_mode) && !is_null_device(*existing);
}

bool Destination::collides_with(const Destination& other) const {
    if (path.empty() && other.path.empty()) return true;  // Both are "-".
    if (existing && other.existing) return is_same(*existing, *other.existing) && !is_null_device(*existing);
    return entry && other.entry && entry->name == other.entry->name &&
           is_same(entry->directory.status(), other.entry->directory.status());
}

Failure Destination::failure(int error) const {
    return {fmt::format("cannot write {}: {}", shown_as, std::generic_category().message(error)),
            hint_for(error)};
}

}  // namespace rpcscope::output
