#include "serve/flight/capture_store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <tuple>
#include <vector>

#include "base/failure.h"
#include "base/open_file.h"
#include "base/safe_path.h"
#include "base/units.h"
#include "source/recording/format.h"

namespace rpcscope::serve {
namespace {

constexpr auto endings = std::to_array<std::string_view>({"-slow.rec", "-stuck.rec", "-ended.rec"});
/// Each 0 stands for a digit.
constexpr std::string_view stamp_shape = "00000000T000000.000000Z";
/// A file that is being written is hidden, and has this after its name.
constexpr std::string_view partial_ending = ".partial";

bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

std::string stamp_of(WallTime time) {
    std::string text = timestamp_text(time);
    std::erase_if(text, [](char letter) { return letter == '-' || letter == ':'; });
    return text.substr(0, stamp_shape.size() - 1) + 'Z';
}

Failure disk_failure(std::string_view action, const std::string& path, int error) {
    return {fmt::format("cannot {} '{}': {}", action, path, std::strerror(error)),
            "give --capture-dir a directory that rpcscope may write to, on a disk with room"};
}

/// For each use anew, since it may have been removed, or replaced by a link.
OpenFile open_capture_directory(const std::string& path) {
    try {
        return find_or_make_directory(path);
    } catch (const std::system_error& error) {
        throw disk_failure("make the directory", path, error.code().value());
    }
}

/// One that was cut short by a crash counts too.
bool starts_as_recording(const std::string& path) {
    const std::optional<OpenFile> file = OpenFile::regular(path);
    std::array<char, source::recording::magic.size()> head{};
    const ssize_t count = file ? pread(file->descriptor(), head.data(), head.size(), 0) : -1;
    return count >= 0 && source::recording::magic.starts_with(std::string_view(head.data(), count));
}

bool rename_to_new(const std::string& from, const std::string& to) {
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
    // NFS lacks the flag.
    return errno == EINVAL && link(from.c_str(), to.c_str()) == 0 && unlink(from.c_str()) == 0;
}

}  // namespace

CaptureStore::CaptureStore(std::string directory, std::uint64_t quota_bytes, std::string_view host)
    : directory_(std::move(directory)), quota_bytes_(quota_bytes), prefix_("rpcscope-") {
    for (const unsigned char letter : host)
        prefix_ +=
            std::isalnum(letter) != 0 || letter == '.' || letter == '-' ? static_cast<char>(letter) : '_';
    prefix_ += '-';
    if (!directory_.ends_with('/')) directory_ += '/';
    const OpenFile folder = open_capture_directory(directory_);
    if (faccessat(folder.descriptor(), ".", R_OK | W_OK | X_OK, AT_EACCESS) != 0)
        throw disk_failure("write to", directory_, errno);
}

bool CaptureStore::is_own_name(std::string_view name) const {
    if (name.starts_with('.') && name.substr(1).ends_with(partial_ending))
        name = name.substr(1, name.size() - 1 - partial_ending.size());
    if (!name.starts_with(prefix_)) return false;
    name.remove_prefix(prefix_.size());
    const auto fits = [](char letter, char shape) {
        return shape == '0' ? is_digit(letter) : letter == shape;
    };
    return std::ranges::equal(name.substr(0, stamp_shape.size()), stamp_shape, fits) &&
           std::ranges::count(endings, name.substr(stamp_shape.size())) != 0;
}

void CaptureStore::make_room(std::uint64_t bytes, std::uint64_t& removed) const {
    // When it was written, its name and its size.
    std::vector<std::tuple<std::time_t, std::string, std::uint64_t>> own;
    std::error_code error;
    const OpenFile folder = open_capture_directory(directory_);
    for (std::filesystem::directory_iterator entry(folder.path(), error), end; !error && entry != end;
         entry.increment(error)) {
        const std::string path = entry->path();
        struct stat file {};
        if (!is_own_name(entry->path().filename().native()) || lstat(path.c_str(), &file) != 0) continue;
        if (!S_ISREG(file.st_mode) || file.st_uid != geteuid() || !starts_as_recording(path)) continue;
        own.emplace_back(file.st_mtime, entry->path().filename(), file.st_size);
        bytes += file.st_size;
    }
    if (error) throw disk_failure("list", directory_, error.value());
    std::ranges::sort(own);
    for (const auto& [written, name, size] : own) {
        if (bytes <= quota_bytes_) break;
        if (unlinkat(folder.descriptor(), name.c_str(), 0) != 0 && errno != ENOENT)
            throw disk_failure("remove", directory_ + name, errno);
        bytes -= size;
        ++removed;
    }
}

std::string CaptureStore::save(WallTime call_start, CaptureKind kind, std::string_view recording) const {
    const std::string name =
        prefix_ + stamp_of(call_start).append(endings.at(static_cast<std::size_t>(kind)));
    std::string path = directory_ + name;
    const OpenFile folder = open_capture_directory(directory_);
    const std::string partial = fmt::format("{}/.{}{}", folder.path(), name, partial_ending);
    const int descriptor = open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0) throw disk_failure("write", path, errno);
    const OpenFile file(descriptor);
    int error = write_all(descriptor, recording);
    if (error == 0 && (fsync(descriptor) != 0 || !rename_to_new(partial, folder.path() + '/' + name)))
        error = errno;
    if (error == 0) return path;
    unlink(partial.c_str());
    throw disk_failure("write", path, error);
}

}  // namespace rpcscope::serve
