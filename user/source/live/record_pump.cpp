#include "source/live/record_pump.h"

#include <bpf/libbpf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/failure.h"
#include "source/live/clock.h"

namespace rpcscope::source {
namespace {

// Past this the records stay in the rings, and a full ring closes the window.
constexpr std::size_t most_queued_bytes = std::size_t{16} << 20;
// Small enough to be in the processor's cache still when it is decoded.
constexpr std::size_t most_batch_bytes = std::size_t{1} << 20;

// Not always the last one's, since a probe can be held up between its clock and the ring.
Time latest_time_in(RecordBytes& records) {
    Time latest{};
    for_each_record(records,
                    [&](const record_header& header) { latest = std::max(latest, probe_time(header.time)); });
    return latest;
}

std::size_t memory_of(const RecordPump::Batch& batch) {
    return sizeof batch + batch.records.capacity() + batch.notes.capacity() * sizeof(Event);
}

}  // namespace

RecordPump::RecordPump(Probes& probes, bool counts_untraced_calls, std::function<void()> on_gap)
    : probes_(probes), counts_untraced_calls_(counts_untraced_calls), on_gap_(std::move(on_gap)) {
    for (const OpenFile& file : probes.rings()) {
        Ring& ring = rings_.emplace_back(Ring{this, {nullptr, ring_buffer__free}});
        ring.buffer.reset(ring_buffer__new(file.descriptor(), on_record, &ring, nullptr));
        if (!ring.buffer) {
            throw Failure(fmt::format("cannot map the ring buffer: {}", std::strerror(errno)),
                          "try a smaller --buffer-size");
        }
    }
}

void RecordPump::start() {
    counted_at_ = monotonic_now();
    thread_.emplace("rpcscope-drain", [this] {
        go_round();
        const std::lock_guard lock(mutex_);
        return is_behind_ && queued_bytes_ < most_queued_bytes ? Duration{} : round_interval;
    });
}

std::optional<RecordPump::Batch> RecordPump::take() {
    thread_->check();
    const std::lock_guard lock(mutex_);
    if (batches_.empty()) return std::nullopt;
    Batch batch = std::move(batches_.front());
    batches_.pop_front();
    queued_bytes_ -= memory_of(batch);
    return batch;
}

void RecordPump::give_back(RecordBytes records) {
    records.clear();
    const std::lock_guard lock(mutex_);
    if (records.capacity() > spare_.capacity()) spare_.swap(records);
}

bool RecordPump::is_ready_for_window() const {
    const std::lock_guard lock(mutex_);
    return is_gap_noted_ && has_caught_up_;
}

void RecordPump::open_window() {
    const std::lock_guard lock(mutex_);
    // Records from just before this time are then left out, but none from after it is missing.
    probes_.open_window();
    opened_at_ = monotonic_now();
    window_notes_.emplace_back(WindowChanged{opened_at_, true});
    is_gap_noted_ = has_caught_up_ = false;
}

void RecordPump::go_round() {
    std::unique_lock lock(mutex_);
    const bool has_room = queued_bytes_ < most_queued_bytes;
    lock.unlock();
    const Time began = monotonic_now();
    const bool sweeps = has_room && !is_behind_;
    for (std::uint32_t slot = 0; sweeps && slot < MOST_JOURNALS; ++slot) {
        if (const journal* live = probes_.journal_in(slot)) journals_.visit(slot, *live, filling_.records);
    }
    const Time now = monotonic_now();
    if (has_room) read_until_ = std::max(read_until_, drain(now));
    is_behind_ = read_until_ < now;
    if (sweeps) swept_until_ = std::exchange(previous_sweep_, began);
    if (!is_behind_) complete_until_ = swept_until_;
    filling_.complete_until = complete_until_;
    filling_.read_until = read_until_;
    if (has_room) note_counters(now);

    lock.lock();
    const std::optional<Time> closed_at = probes_.window_closed_at();
    if (closed_at && !std::exchange(is_gap_noted_, true)) {
        // The probes may have taken the time before the window opened.
        window_notes_.emplace_back(WindowChanged{std::max(*closed_at, opened_at_), false});
    }
    for (Event& note : std::exchange(window_notes_, {})) filling_.notes.push_back(std::move(note));
    const bool was_ready =
        std::exchange(has_caught_up_, closed_at && !is_behind_ && queued_bytes_ <= 2 * most_batch_bytes);
    const bool has_become_ready = has_caught_up_ && !was_ready;
    post();
    lock.unlock();
    if (has_become_ready) on_gap_();
}

// While the other thread is held up, rounds that found nothing must not pile up.
void RecordPump::post() {
    if (filling_.records.empty() && filling_.notes.empty() && !batches_.empty()) {
        batches_.back().complete_until = filling_.complete_until;
        batches_.back().read_until = filling_.read_until;
        return;
    }
    if (!batches_.empty()) filling_.records.shrink_to_fit();
    queued_bytes_ += memory_of(filling_);
    batches_.push_back(std::exchange(filling_, {.records = std::exchange(spare_, {})}));
}

// An exception must not pass through libbpf, which is C. The only one would be for want of memory.
int RecordPump::on_record(void* ring, void* record, std::size_t size) noexcept {
    RecordPump& pump = *static_cast<Ring*>(ring)->pump;
    const auto& header = *static_cast<const record_header*>(record);
    if (pump.rings_.size() == 1) {
        pump.unpack(header);
    } else {
        append_record(static_cast<Ring*>(ring)->waiting, header);
    }
    pump.latest_record_ = probe_time(header.time);
    pump.room_in_ring_ -= std::min(size, pump.room_in_ring_);
    // A busy target can refill a ring as fast as it is read.
    const bool goes_on = pump.room_in_ring_ > 0 && pump.latest_record_ <= pump.drain_until_ + round_interval;
    return goes_on ? 0 : -ECANCELED;
}

Time RecordPump::drain(Time now) {
    drain_until_ = now;
    Time empty_until = now;
    const std::size_t share = most_batch_bytes / rings_.size();
    for (Ring& ring : rings_) {
        room_in_ring_ = share - std::min(share, ring.waiting.size());
        if (room_in_ring_ == 0) {
            empty_until = std::min(empty_until, latest_time_in(ring.waiting));
        } else if (ring_buffer__consume(ring.buffer.get()) < 0) {
            empty_until = std::min(empty_until, latest_record_);
        }
    }
    if (rings_.size() > 1) merge_until(empty_until);
    return empty_until;
}

// Whatever led to a record was in its ring by that record's time, so the order of times keeps causes first.
void RecordPump::merge_until(Time time) {
    std::vector<std::size_t> offsets(rings_.size());
    for (;;) {
        const record_header* earliest = nullptr;
        std::size_t* its_offset = nullptr;
        for (std::size_t index = 0; index < rings_.size(); ++index) {
            if (offsets[index] == rings_[index].waiting.size()) continue;
            const record_header& next = record_at(rings_[index].waiting, offsets[index]);
            if (probe_time(next.time) > time || (earliest != nullptr && earliest->time <= next.time))
                continue;
            earliest = &next;
            its_offset = &offsets[index];
        }
        if (earliest == nullptr) break;
        unpack(*earliest);
        *its_offset += earliest->size;
    }
    for (std::size_t index = 0; index < rings_.size(); ++index) {
        RecordBytes& waiting = rings_[index].waiting;
        waiting.erase(waiting.begin(), waiting.begin() + static_cast<std::ptrdiff_t>(offsets[index]));
    }
}

void RecordPump::unpack(const record_header& header) {
    if (header.kind == RECORD_JOURNAL) return journals_.unpack(as<journal>(header), filling_.records);
    append_record(filling_.records, header);
}

void RecordPump::note_counters(Time now) {
    const std::uint64_t lost = probes_.counter(COUNTER_LOST_RECORDS);
    note_growth(Miss::lost_events, lost, now);
    const std::uint64_t skipped = probes_.count_skipped_transfers();
    // Without spares no probe could end the window, and the skip may be as old as the previous look.
    if (skipped > reported_[Miss::skipped_transfers]) probes_.close_window(counted_at_);
    counted_at_ = now;
    note_growth(Miss::skipped_transfers, skipped, now);
    note_growth(Miss::unreadable_buffers, probes_.counter(COUNTER_UNREADABLE_BUFFERS), now);
    note_growth(Miss::table_overflows, probes_.counter(COUNTER_TABLE_OVERFLOWS), now);
    if (counts_untraced_calls_ && lost + skipped != 0)
        note_growth(Miss::untraced_calls, probes_.read_meter().untraced_calls, now);
}

void RecordPump::note_growth(Miss what, std::uint64_t total, Time time) {
    if (total > reported_[what]) filling_.notes.emplace_back(Missed{time, what, total - reported_[what]});
    reported_[what] = total;
}

}  // namespace rpcscope::source
