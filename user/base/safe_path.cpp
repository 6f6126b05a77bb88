#include "base/safe_path.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <system_error>

#include "base/failure.h"

namespace rpcscope::inline base {
namespace {

constexpr int most_links = 40;

[[noreturn]] void fail_lookup(int error) {
    throw std::system_error(error, std::generic_category());
}

/// Nothing if there is no such name.
std::optional<OpenFile> pin(int directory, const std::string& name, int flags) {
    const int descriptor = openat(directory, name.c_str(), O_PATH | O_CLOEXEC | flags);
    if (descriptor < 0 && errno == ENOENT) return std::nullopt;
    if (descriptor < 0) fail_lookup(errno);
    OpenFile file(descriptor);
    if (descriptor > STDERR_FILENO) return file;
    // It must not keep the number of a closed standard output.
    return OpenFile(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

OpenFile pin_directory(int directory, const std::string& name) {
    std::optional<OpenFile> found = pin(directory, name, O_DIRECTORY);
    if (!found) fail_lookup(ENOENT);
    return std::move(*found);
}

bool is_proc(const OpenFile& directory) {
    struct statfs system {};
    return fstatfs(directory.descriptor(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

bool is_operators(const struct stat& file) {
    const char* behind_sudo = std::getenv("SUDO_UID");
    return file.st_uid == 0 || (behind_sudo != nullptr && std::to_string(file.st_uid) == behind_sudo);
}

/// Several users may write to it, or it is another user's within such a folder, as /tmp/made-first may be.
bool is_shared(const OpenFile& directory) {
    for (OpenFile step = pin_directory(directory.descriptor(), ".");;) {
        const struct stat folder = step.status();
        if ((folder.st_mode & (S_IWGRP | S_IWOTH)) != 0) return true;
        if (is_operators(folder)) return false;
        step = pin_directory(step.descriptor(), "..");
        if (step.status().st_ino == folder.st_ino && step.status().st_dev == folder.st_dev) return false;
    }
}

class PathWalk {
  public:
    explicit PathWalk(const std::string& path)
        : path_(path), directory_(pin_directory(AT_FDCWD, path.starts_with('/') ? "/" : ".")) {
        go_through(path);
    }

    DirectoryEntry finish(bool makes_directories) && {
        for (;;) {
            std::string name = std::move(names_.front());
            names_.pop_front();
            const bool is_last = names_.empty();
            // No user can put a link there, and the text of one need not be a path.
            if (is_proc(directory_)) {
                if (is_last) return {std::move(directory_), std::move(name), true};
                directory_ = pin_directory(directory_.descriptor(), name);
                continue;
            }
            std::optional<OpenFile> found = look_up(name, is_last, makes_directories);
            if (found && S_ISLNK(found->status().st_mode)) {
                follow(*found, name);
            } else if (is_last) {
                return {std::move(directory_), std::move(name)};
            } else if (!found) {
                fail_lookup(ENOENT);
            } else {
                directory_ = std::move(*found);
            }
        }
    }

  private:
    void go_through(const std::filesystem::path& path) {
        if (path.empty()) fail_lookup(ENOENT);
        if (path.is_absolute()) directory_ = pin_directory(AT_FDCWD, "/");
        // A slash at the end asks for a directory.
        if (!path.has_filename()) names_.emplace_front(".");
        auto next = names_.begin();
        for (const std::filesystem::path& name : path.relative_path()) {
            if (!name.empty()) next = names_.insert(next, name) + 1;
        }
    }

    [[nodiscard]] std::optional<OpenFile> look_up(const std::string& name, bool is_last, bool makes) const {
        const int directory = directory_.descriptor();
        std::optional<OpenFile> found = pin(directory, name, O_NOFOLLOW);
        if (is_last || (found && S_ISLNK(found->status().st_mode))) return found;
        if (!found && makes && mkdirat(directory, name.c_str(), ACCESSPERMS) != 0 && errno != EEXIST)
            fail_lookup(errno);
        // Only this flag has the automounter mount it.
        return pin(directory, name, O_NOFOLLOW | O_DIRECTORY);
    }

    void follow(const OpenFile& link, const std::string& name) {
        if (++links_ > most_links) fail_lookup(ELOOP);
        if (geteuid() == 0 && !is_operators(link.status()) && is_shared(directory_)) {
            throw Failure(
                fmt::format("cannot write '{}': '{}' is a symbolic link of user {} in a shared folder", path_,
                            name, link.status().st_uid),
                "remove the link, or give the path that it leads to if that is what you mean");
        }
        std::array<char, PATH_MAX> text{};
        const ssize_t length = readlinkat(link.descriptor(), "", text.data(), text.size());
        if (length < 0) fail_lookup(errno);
        go_through(std::string(text.data(), static_cast<std::size_t>(length)));
    }

    std::string path_;
    OpenFile directory_;
    std::deque<std::string> names_;
    int links_ = 0;
};

}  // namespace

DirectoryEntry find_entry(const std::string& path) {
    return PathWalk(path).finish(false);
}

OpenFile find_or_make_directory(const std::string& path) {
    return PathWalk(path + '/').finish(true).directory;
}

}  // namespace rpcscope::inline base
