#include "serve/flight/capture_writer.h"

#include <fmt/core.h>

#include "base/units.h"
#include "report/describer.h"

namespace rpcscope::serve {
namespace {

std::string description_of(const Subject& subject) {
    if (subject.tid != 0) {
        return fmt::format("thread {} {} {}", subject.tid,
                           subject.kind == CaptureKind::stuck ? "was still stalled after" : "was stalled for",
                           duration_text(subject.took));
    }
    return fmt::format(
        "{} {} {} {} {}", report::describe(subject.id.procedure).action(),
        subject.id.role == correlate::Role::client ? "to" : "from", to_string(subject.id.flow.peer),
        subject.kind == CaptureKind::stuck ? "was still open after" : "took", duration_text(subject.took));
}

}  // namespace

CaptureWriter::CaptureWriter(CaptureStore store, CaptureLog log)
    : store_(std::move(store)), log_(std::move(log)), thread_([this] { run(); }) {}

CaptureWriter::~CaptureWriter() {
    {
        const std::lock_guard lock(mutex_);
        closed_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

bool CaptureWriter::offer(Capture capture) {
    const std::lock_guard lock(mutex_);
    if (current_) return false;
    current_ = std::move(capture);
    changed_.notify_all();
    return true;
}

void CaptureWriter::wait_until_idle() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !current_; });
}

CaptureCounts CaptureWriter::counts() const {
    const std::lock_guard lock(mutex_);
    return counts_;
}

void CaptureWriter::run() {
    std::unique_lock lock(mutex_);
    for (;;) {
        changed_.wait(lock, [this] { return closed_ || current_; });
        if (!current_) return;
        Capture capture = std::move(*current_);
        CaptureCounts counts = counts_;
        lock.unlock();
        try {
            save(capture, counts);
        } catch (const std::exception& error) {
            ++counts.write_failed;
            log_.failed(fmt::format("{}, but no capture was saved: {}", description_of(capture.subject),
                                    error.what()));
        }
        lock.lock();
        counts_ = counts;
        current_.reset();
        changed_.notify_all();
    }
}

void CaptureWriter::save(Capture& capture, CaptureCounts& counts) const {
    const Subject& subject = capture.subject;
    const std::string recording = recording_of(std::move(capture.segments), capture.start);
    if (!store_.could_hold(recording.size())) {
        ++counts.over_quota;
        return log_.failed(fmt::format("{}, but no capture was saved: its {} exceed --capture-quota",
                                       description_of(subject), bytes_text(recording.size())));
    }
    store_.make_room(recording.size(), counts.removed);
    const WallTime call_start = capture.start.wall_time + (subject.start - capture.start.time);
    const std::string path = store_.save(call_start, subject.kind, recording);
    ++counts.saved;
    log_.saved(fmt::format("Saved {}: {}", path, description_of(subject)));
}

}  // namespace rpcscope::serve
