#include "base/open_file.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace rpcscope::inline base {
namespace {

std::optional<OpenFile> open_with(const std::string& path, int flags) {
    const int descriptor = open(path.c_str(), flags | O_CLOEXEC);
    if (descriptor < 0) return std::nullopt;
    return OpenFile(descriptor);
}

}  // namespace

std::optional<OpenFile> OpenFile::regular(const std::string& path) {
    // O_PATH pins the inode without opening it, so it cannot be swapped after the check.
    const auto pinned = open_with(path, O_PATH);
    if (!pinned || !S_ISREG(pinned->status().st_mode)) return std::nullopt;
    return open_with(pinned->path(), O_RDONLY | O_NONBLOCK);
}

std::optional<OpenFile> OpenFile::directory(const std::string& path) {
    return open_with(path, O_PATH | O_DIRECTORY);
}

OpenFile::OpenFile(int descriptor) : descriptor_(descriptor) {
    if (fstat(descriptor_, &status_) != 0) status_ = {};
}

OpenFile::OpenFile(OpenFile&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), status_(other.status_) {}

OpenFile& OpenFile::operator=(OpenFile&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(status_, other.status_);
    return *this;
}

OpenFile::~OpenFile() {
    if (descriptor_ >= 0) close(descriptor_);
}

std::string OpenFile::path() const {
    return "/proc/self/fd/" + std::to_string(descriptor_);
}

int write_all(int descriptor, std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = ::write(descriptor, text.data(), text.size());
        if (written >= 0) {
            text.remove_prefix(static_cast<std::size_t>(written));
        } else if (errno == EAGAIN) {  // An inherited descriptor may be non-blocking.
            pollfd writable{.fd = descriptor, .events = POLLOUT};
            poll(&writable, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

}  // namespace rpcscope::inline base
