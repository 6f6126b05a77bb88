#include "output/io/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <tuple>
#include <utility>

#include "base/open_file.h"
#include "output/io/write_queue.h"

namespace rpcscope::output {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{64} << 10U;
constexpr std::size_t max_waiting_bytes = std::size_t{16} << 20U;
constexpr Duration timeout_after_stop = std::chrono::seconds(5);
constexpr Duration quiet_wait = std::chrono::seconds(1);
constexpr int max_temporary_names = 100;

/// As far as this user and the file system allow: the contents matter more.
void copy_ownership(int descriptor, const struct stat& original) {
    const bool has_group = fchown(descriptor, original.st_uid, original.st_gid) == 0 ||
                           fchown(descriptor, static_cast<uid_t>(-1), original.st_gid) == 0;
    // Another group must not inherit the rights of the original one.
    fchmod(descriptor, original.st_mode & (has_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
}

}  // namespace

OutputFile::OutputFile(Destination destination, Use use)
    : destination_(std::move(destination)), use_(use), descriptor_(open_destination()) {
    if (descriptor_ < 0) throw destination_.failure(errno);
}

OutputFile::~OutputFile() {
    close(descriptor_);
    if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

template <typename Create>
int OutputFile::create_temporary(Create create) {
    for (int attempt = 0; attempt < max_temporary_names; ++attempt) {
        std::string path =
            fmt::format("{}/.rpcscope-{}-{}.tmp", destination_.entry->directory.path(), getpid(), attempt);
        const int result = create(path.c_str());
        if (result >= 0) temporary_path_ = std::move(path);
        if (result >= 0 || errno != EEXIST) return result;
    }
    return -1;
}

int OutputFile::open_destination() {
    if (destination_.kind == Destination::Kind::inherited) {
        return fcntl(destination_.descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    const DirectoryEntry& entry = *destination_.entry;
    if (destination_.kind == Destination::Kind::stream) {
        // A link may have taken its place since it was found.
        const int links = entry.is_in_proc ? 0 : O_NOFOLLOW;
        return open(entry.path().c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC | links);
    }
    // A replacement stays private until it gets the original's mode.
    const mode_t mode = destination_.existing || use_ == Use::growing ? S_IRUSR | S_IWUSR : DEFFILEMODE;
    // A file with no name leaves nothing behind after kill -9. Not every file system has them.
    const int nameless = openat(entry.directory.descriptor(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (nameless >= 0) return nameless;
    return create_temporary(
        [&](const char* path) { return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode); });
}

void OutputFile::write_in_background(const Controls& user) {
    user_ = user;
    is_ending_ = false;
    if (use_ == Use::growing) {
        queue_ = std::make_unique<WriteQueue>(descriptor_, WriteQueue::Content::bytes);
    } else if (has_reader()) {
        queue_ = std::make_unique<WriteQueue>(descriptor_, WriteQueue::Content::lines);
    }
}

std::size_t OutputFile::waiting_bytes() const {
    return queue_ ? queue_->waiting_bytes() : 0;
}

void OutputFile::write(std::string_view text) {
    buffer_ += text;
    if (buffer_.size() >= buffer_bytes) flush();
}

void OutputFile::flush() {
    if (has_failed()) return buffer_.clear();
    if (queue_) {
        write_later();
    } else {
        write_now();
    }
    if (has_failed() && user_.warn && !is_ending_)
        user_.warn(fmt::format("{}; that output stops here", destination_.failure(error_).what()));
}

void OutputFile::write_now() {
    error_ = write_all(descriptor_, buffer_);
    buffer_.clear();
    // What was written is useless now, and the other outputs may need its space.
    if (has_failed() && use_ == Use::whole && destination_.kind == Destination::Kind::file)
        std::ignore = ftruncate(descriptor_, 0);
}

void OutputFile::write_later() {
    error_ = queue_->error();
    const bool may_drop = use_ == Use::whole && !is_ending_;
    // An unfinished line stays behind, so that only whole ones are ever dropped.
    const std::size_t length = may_drop ? buffer_.rfind('\n') + 1 : buffer_.size();
    if (length == 0) return;
    has_streamed_ = has_streamed_ || may_drop;
    // Waiting for half of the room makes a few long gaps, and not one after every few lines.
    is_dropping_ = may_drop && waiting_bytes() + length > max_waiting_bytes / (is_dropping_ ? 2 : 1);
    if (is_dropping_) {
        if (lines_dropped_ == 0)
            user_.warn("lines are being dropped, as " + destination_.shown_as + " is not read fast enough");
        lines_dropped_ += std::ranges::count(std::string_view(buffer_).substr(0, length), '\n');
    } else {
        queue_->push(buffer_.substr(0, length));
    }
    buffer_.erase(0, length);
}

/// A pager may rest for as long as it likes on a report. But a trace that was told to stop must not hang on
/// lines that nobody reads any more.
void OutputFile::await_queue() {
    const unsigned earlier_requests = user_.stop_requests();
    bool is_announced = false;
    const bool drained = queue_->drain([&](Duration stalled) {
        if (has_streamed_ && stalled >= quiet_wait && !std::exchange(is_announced, true))
            user_.warn("waiting for " + destination_.shown_as + " to be read; Ctrl-C gives up");
        if (user_.stop_requests() > earlier_requests) return true;
        return earlier_requests > 0 && has_streamed_ && stalled >= timeout_after_stop;
    });
    if (!has_failed()) error_ = queue_->error();
    if (drained) return;
    lines_dropped_ += queue_->abandon();
    if (use_ == Use::growing || lines_dropped_ == 0) error_ = EINTR;
}

void OutputFile::commit() {
    begin_ending();
    if (queue_) {
        queue_->push(std::exchange(buffer_, {}));
        await_queue();
    } else if (!has_failed()) {
        write_now();
    }
    if (has_failed()) throw destination_.failure(error_);
    if (lines_dropped_ > 0) {
        throw Failure(fmt::format("{} lacks {} line{}: it was not read fast enough", destination_.shown_as,
                                  lines_dropped_, lines_dropped_ == 1 ? "" : "s"),
                      "write to a file, or use --record and then report, which waits for its reader");
    }
    if (destination_.kind == Destination::Kind::file && !replace_destination())
        throw destination_.failure(errno);
}

bool OutputFile::replace_destination() {
    // NFS, among others, reports a full disk only here.
    if (fsync(descriptor_) != 0 && errno != EINVAL) return false;
    if (is_in_place_) return true;
    if (temporary_path_.empty()) {
        const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
        const auto link_as = [&](const char* path) {
            return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path, AT_SYMLINK_FOLLOW);
        };
        if (create_temporary(link_as) < 0) return false;
    }
    if (destination_.existing && use_ == Use::whole) copy_ownership(descriptor_, *destination_.existing);
    if (std::rename(temporary_path_.c_str(), destination_.entry->path().c_str()) != 0) return false;
    temporary_path_.clear();
    is_in_place_ = true;
    return true;
}

}  // namespace rpcscope::output
