#include "serve/flight/flight_recorder.h"

#include <algorithm>

namespace rpcscope::serve {
namespace {

// Earlier calls teach the reader where threads idle and how they share work. A quiet server has few.
constexpr std::uint64_t calls_to_learn_from = 100;
constexpr Duration longest_lead_in = std::chrono::seconds(60);
constexpr Duration longest_held_back = std::chrono::seconds(20);
constexpr std::size_t most_awaited = 16;

}  // namespace

FlightRecorder::FlightRecorder(const CaptureSettings& settings, std::string_view host, CaptureLog log)
    : settings_(settings),
      writer_(CaptureStore(settings.directory, settings.quota_bytes, host), std::move(log)) {}

void FlightRecorder::on_event(const Event& event, const correlate::Correlator& correlator) {
    if (const auto* started = std::get_if<TraceStarted>(&event)) start_ = *started;
    if (std::holds_alternative<WindowChanged>(event)) has_skipped_window_ = true;
    now_ = std::max(now_, time_of(event));
    const auto* message = std::get_if<RpcMessage>(&event);
    if (message == nullptr || message->anchored || !correlator.is_confirmed(*message))
        return history_.append(event);
    // The reply that confirmed its stream may be hours old, and without that a stuck call would be left out.
    RpcMessage confirmed = *message;
    confirmed.anchored = true;
    history_.append(confirmed);
}

void FlightRecorder::on_call(const correlate::Call& call) {
    history_.count_call();
    const bool is_subject = pending_ && pending_->subject.id.serial == call.id.serial;
    if (is_subject) pending_->subject = {call.id, call.start, call.total(), CaptureKind::slow};
    const bool was_awaited = std::erase(awaited_, call.id.serial) != 0;
    // Calls that were stuck behind it can end just before it.
    if (was_awaited && pending_ && pending_->subject.kind == CaptureKind::slow) pending_.reset();
    if (pending_ || (!was_awaited && call.total() < settings_.over)) return;
    if (was_awaited) return begin(call, CaptureKind::ended);
    if (now_ >= next_allowed_) return begin(call, CaptureKind::slow);
    // The calls of one incident count once, as they would have shared a capture.
    if (now_ < skipped_until_) return;
    skipped_until_ = now_ + lead_out;
    ++rate_limited_;
}

void FlightRecorder::begin(const correlate::Call& call, CaptureKind kind) {
    begin({call.id, call.start, call.total(), kind});
}

void FlightRecorder::begin(const Subject& subject) {
    pending_ = {subject, now_ + lead_out, history_.bytes_appended() + History::most_bytes / 3};
}

void FlightRecorder::on_notice(const correlate::Notice& notice) {
    if (const auto* thread = std::get_if<correlate::BlockedThread>(&notice))
        consider(*thread, CaptureKind::slow);
}

void FlightRecorder::consider(const correlate::BlockedThread& thread, CaptureKind kind) {
    // The watch misses up to one of its intervals at each end of a wait.
    const Duration over =
        settings_.over - std::min(settings_.over / 4, Duration(std::chrono::milliseconds(250)));
    const correlate::Wait& wait = thread.wait;
    if (!has_skipped_window_ || thread.call || !thread.is_working || wait.duration < over) return;
    if (pending_ && pending_->subject.tid == thread.thread.tid && pending_->subject.start == wait.start) {
        pending_->subject.took = wait.duration;
        pending_->subject.kind = kind;
    } else if (!pending_ && now_ >= next_allowed_ && wait.start + over > covered_until_) {
        begin({.start = wait.start, .took = wait.duration, .kind = kind, .tid = thread.thread.tid});
    }
}

const correlate::Call* FlightRecorder::newly_stuck(const correlate::Snapshot& snapshot) const {
    const auto found = std::ranges::find_if(snapshot.open_calls, [&](const correlate::Call& call) {
        return call.total() >= settings_.over && call.start + settings_.over > covered_until_;
    });
    return found == snapshot.open_calls.end() ? nullptr : &*found;
}

// A call that has ended can be held back until its holder or parent is known, and is not stuck meanwhile.
Time FlightRecorder::due_time(const correlate::Snapshot& snapshot) {
    Subject& subject = pending_->subject;
    if (subject.kind != CaptureKind::stuck || subject.tid != 0) return pending_->due;
    const auto open = std::ranges::find(snapshot.open_calls, subject.id.serial,
                                        [](const correlate::Call& call) { return call.id.serial; });
    if (open == snapshot.open_calls.end()) return pending_->due + longest_held_back;
    subject.took = open->total();
    return pending_->due;
}

void FlightRecorder::review(const correlate::Correlator& correlator, const correlate::Snapshot& snapshot,
                            Duration wall_offset) {
    if (!pending_ && now_ >= next_allowed_) {
        if (const correlate::Call* stuck = newly_stuck(snapshot)) begin(*stuck, CaptureKind::stuck);
    }
    for (const correlate::BlockedThread& thread : snapshot.facts.blocked_threads)
        consider(thread, CaptureKind::stuck);
    const bool is_due = pending_ && (is_stopping_ || now_ >= due_time(snapshot) ||
                                     history_.bytes_appended() >= pending_->due_bytes);
    if (is_due || history_.is_cut_due(snapshot.now)) history_.cut(snapshot.now, correlator.checkpoint());
    if (is_due) save(snapshot, wall_offset);
}

void FlightRecorder::save(const correlate::Snapshot& snapshot, Duration wall_offset) {
    Subject subject = std::exchange(pending_, std::nullopt)->subject;
    const Time first_start = subject.start;
    // A stall that began as the subject ended would otherwise count as covered, and its end not be awaited.
    if (const correlate::Call* stuck = newly_stuck(snapshot);
        stuck != nullptr && subject.kind == CaptureKind::slow)
        subject = {stuck->id, stuck->start, stuck->total(), CaptureKind::stuck};

    const Time start = std::min(first_start, subject.start);
    Capture capture{subject, start_,
                    history_.since(start - lead_in, calls_to_learn_from, start - longest_lead_in)};
    capture.start.wall_time = WallTime(start_.time.time_since_epoch() + wall_offset);
    if (is_stopping_) wait_for_disk();
    if (!writer_.offer(std::move(capture))) {
        ++disk_busy_;
        return;
    }
    // The end of a stall comes on top of the limit, and must not put off the next stall.
    if (subject.kind != CaptureKind::ended) {
        next_allowed_ = now_ + settings_.interval;
        covered_until_ = snapshot.now;
    }
    if (subject.kind != CaptureKind::stuck || subject.tid != 0) return;
    if (awaited_.size() == most_awaited) awaited_.erase(awaited_.begin());
    awaited_.push_back(subject.id.serial);
}

CaptureCounts FlightRecorder::counts() const {
    CaptureCounts counts = writer_.counts();
    counts.rate_limited = rate_limited_;
    counts.disk_busy = disk_busy_;
    return counts;
}

}  // namespace rpcscope::serve
