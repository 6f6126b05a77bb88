#include "output/io/write_queue.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "base/open_file.h"

namespace rpcscope::output {
namespace {

constexpr auto look_interval = std::chrono::milliseconds(100);

/// A pipe takes up to PIPE_BUF bytes all at once or not at all.
std::string_view leading_lines(std::string_view text) {
    if (text.size() <= PIPE_BUF) return text;
    const std::size_t last_end = text.rfind('\n', PIPE_BUF - 1);
    return text.substr(0, last_end == std::string_view::npos ? PIPE_BUF : last_end + 1);
}

}  // namespace

struct WriteQueue::Shared {
    Shared(int original, Content kind)
        : descriptor(fcntl(original, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)),
          content(kind),
          error(descriptor < 0 ? errno : 0) {}
    ~Shared() { close(descriptor); }

    void write_until_abandoned() {
        std::unique_lock lock(mutex);
        for (;;) {
            has_work.wait(lock, [this] { return is_abandoned || !waiting.empty(); });
            if (is_abandoned) return;
            const std::string_view rest = std::string_view(waiting.front()).substr(written_of_first);
            const std::string_view piece = content == Content::lines ? leading_lines(rest) : rest;
            is_writing = true;
            lock.unlock();
            error = write_all(descriptor, piece);
            lock.lock();
            is_writing = false;
            waiting_bytes -= piece.size();
            written_of_first += piece.size();
            if (piece.size() == rest.size()) {
                waiting.pop_front();
                written_of_first = 0;
            }
            has_moved.notify_one();
            if (error != 0) return;
        }
    }

    const int descriptor;
    const Content content;
    std::atomic<int> error;
    std::atomic<std::size_t> waiting_bytes = 0;

    std::mutex mutex;
    std::condition_variable has_work;
    std::condition_variable has_moved;
    std::deque<std::string> waiting;
    std::size_t written_of_first = 0;
    bool is_writing = false;
    bool is_abandoned = false;
};

WriteQueue::WriteQueue(int descriptor, Content content)
    : shared_(std::make_shared<Shared>(descriptor, content)) {}

WriteQueue::~WriteQueue() {
    abandon();
}

void WriteQueue::push(std::string bytes) {
    const std::lock_guard lock(shared_->mutex);
    if (bytes.empty() || shared_->error != 0 || shared_->is_abandoned) return;
    // Started this late, it has the priority that a live trace takes.
    if (!thread_.joinable()) thread_ = std::thread([shared = shared_] { shared->write_until_abandoned(); });
    shared_->waiting_bytes += bytes.size();
    shared_->waiting.push_back(std::move(bytes));
    shared_->has_work.notify_one();
}

std::size_t WriteQueue::waiting_bytes() const {
    return shared_->waiting_bytes;
}

int WriteQueue::error() const {
    return shared_->error;
}

bool WriteQueue::drain(const std::function<bool(Duration stalled)>& gives_up) {
    std::unique_lock lock(shared_->mutex);
    // Counted in looks, so that time in which this process was stopped is not held against the reader.
    Duration stalled{};
    while (!shared_->waiting.empty() && shared_->error == 0) {
        if (shared_->is_abandoned || gives_up(stalled)) return false;
        const std::size_t before = shared_->waiting_bytes;
        const auto has_moved = [&] { return shared_->waiting_bytes < before; };
        stalled = shared_->has_moved.wait_for(lock, look_interval, has_moved) ? Duration{}
                                                                              : stalled + look_interval;
    }
    return true;
}

std::uint64_t WriteQueue::abandon() {
    if (!thread_.joinable()) return 0;
    std::unique_lock lock(shared_->mutex);
    shared_->is_abandoned = true;
    shared_->has_work.notify_one();
    const bool is_ending =
        shared_->has_moved.wait_for(lock, look_interval, [this] { return !shared_->is_writing; });
    std::uint64_t lines = 0;
    std::size_t written = shared_->written_of_first;
    for (const std::string_view bytes : shared_->waiting)
        lines += std::ranges::count(bytes.substr(std::exchange(written, 0)), '\n');
    lock.unlock();
    if (is_ending) {
        thread_.join();
    } else {
        thread_.detach();
    }
    return lines;
}

}  // namespace rpcscope::output
