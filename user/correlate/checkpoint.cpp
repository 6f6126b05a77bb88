#include "correlate/checkpoint.h"

#include <algorithm>

namespace rpcscope::correlate::checkpoint {
namespace {

constexpr std::size_t most_messages = 24;
constexpr std::size_t most_pauses = 16;

/// Null unless the event is a message.
const Transfer* transfer_of(const Event& event) {
    if (const auto* rpc = std::get_if<RpcMessage>(&event)) return &rpc->transfer;
    const auto* rx = std::get_if<RxMessage>(&event);
    return rx != nullptr ? &rx->transfer : nullptr;
}

bool is_keep_alive(const Event& event) {
    const auto* message = std::get_if<RxMessage>(&event);
    const auto* ack = message != nullptr ? std::get_if<RxAck>(&message->packet.body) : nullptr;
    return ack != nullptr &&
           (ack->reason == RxAck::Reason::ping || ack->reason == RxAck::Reason::ping_response);
}

/// The events that named it, an unsealed request or an earlier call's transaction, are not kept.
void name_request(Event& event, const Call& call) {
    auto* message = std::get_if<RxMessage>(&event);
    auto* data = message != nullptr ? std::get_if<RxData>(&message->packet.body) : nullptr;
    if (data == nullptr || !message->packet.from_client || data->sequence != 1) return;
    data->procedure = call.id.procedure;
    data->volume = call.object;
    data->fid = call.fid;
}

/// At one instant a thread resumes, then acts, and then stops.
int rank_within_instant(const Event& event) {
    if (std::holds_alternative<ThreadResumed>(event)) return 0;
    const auto* changed = std::get_if<ThreadChanged>(&event);
    if (changed != nullptr) return changed->kind == ThreadChanged::Kind::preempted ? 3 : 1;
    return std::holds_alternative<ThreadBlocked>(event) ? 3 : 2;
}

class Writer {
  public:
    Writer(const ThreadTracker& threads, std::vector<Event> events, Time now)
        : threads_(threads), events_(std::move(events)), now_(now), earliest_arrival_(now) {}

    void add_call(const OpenCall& call) {
        for (const auto& [event, previous] : call.messages) {
            const Transfer& transfer = *transfer_of(event);
            name_request(events_.emplace_back(event), call.call);
            previous_messages_[{transfer.tid, previous.number + 1}] = previous;
            earliest_arrival_ = std::min(earliest_arrival_, arrival_of(transfer));
        }
    }

    /// Follows the calls, which decide how far back it goes.
    void add_thread(const Thread& thread) {
        Time from = std::max(last_message_left_out(thread), thread.known_since());
        std::size_t first = thread.pauses.size();
        while (first > 0 && thread.pauses[first - 1].end > from) {
            const Pause& pause = thread.pauses[--first];
            const bool precedes_calls =
                pause.kind == Pause::Kind::blocked && pause.begin <= earliest_arrival_;
            if (precedes_calls || pause.begin < from || thread.pauses.size() - first == most_pauses)
                from = pause.begin;
        }
        // No call needs the time that it spent running before all of them.
        from = std::max(from, std::min(earliest_arrival_,
                                       first < thread.pauses.size() ? thread.pauses[first].begin : now_));
        told_from_[thread.ref.tid] = from;
        add_gap(thread, from);
        for (std::size_t index = first; index < thread.pauses.size(); ++index)
            add_pause(thread, thread.pauses[index]);
    }

    std::vector<Event> finish() {
        add_gaps_before_lone_events();
        std::ranges::stable_sort(events_, {}, [](const Event& event) {
            return std::pair(time_of(event), rank_within_instant(event));
        });
        return std::move(events_);
    }

  private:
    /// What the thread did before that message belongs to another call.
    [[nodiscard]] Time last_message_left_out(const Thread& thread) const {
        MessageMark mark = thread.last_message;
        while (previous_messages_.contains({thread.ref.tid, mark.number}))
            mark = previous_messages_.at({thread.ref.tid, mark.number});
        return mark.time;
    }

    /// Without it, the time that is left out would pass for time on a processor.
    void add_gap(const Thread& thread, Time until) {
        using enum ThreadChanged::Kind;
        const bool is_on_call = threads_.accountant().current_call(thread, now_) != nullptr;
        events_.emplace_back(
            ThreadChanged{until, thread.ref.pid, thread.ref.tid, is_on_call ? omitted : events_lost});
    }

    void add_pause(const Thread& thread, const Pause& pause) {
        const ThreadRef& ref = thread.ref;
        if (pause.end == pause.begin) return;
        if (pause.kind > Pause::Kind::blocked) return add_gap(thread, std::min(pause.end, now_));
        if (pause.kind == Pause::Kind::blocked) {
            ThreadBlocked blocked = pause.cause;
            blocked.time = pause.begin;
            if (pause.is_watched) blocked.watched_for = Duration{};
            events_.emplace_back(std::move(blocked));
        } else {
            events_.emplace_back(
                ThreadChanged{pause.begin, ref.pid, ref.tid, ThreadChanged::Kind::preempted});
        }
        // Without its packet, a listener's wake would be taken for the start of some other call.
        if (const auto& wake = pause.wake;
            wake && (wake->prompt == 0 || previous_messages_.contains({wake->event.tid, wake->prompt})))
            events_.emplace_back(wake->event);
        if (!pause.is_open())
            events_.emplace_back(ThreadResumed{pause.end, ref.pid, ref.tid, pause.woken, pause.waker_tid,
                                               pause.switch_missed, pause.back_end, pause.woken});
    }

    /// A message or a wake can be older than the first of its thread's pauses that is included.
    void add_gaps_before_lone_events() {
        for (std::size_t index = events_.size(); index-- > 0;) {
            const Transfer* transfer = transfer_of(events_[index]);
            const auto* wake = std::get_if<FutexWake>(&events_[index]);
            if (transfer == nullptr && wake == nullptr) continue;
            const ThreadHandle thread =
                threads_.table().find(transfer != nullptr ? transfer->tid : wake->tid);
            const Time time = time_of(events_[index]);
            if (thread && time < told_from_.at(thread->ref.tid)) add_gap(*thread, time);
        }
    }

    const ThreadTracker& threads_;
    std::vector<Event> events_;
    Time now_;
    Time earliest_arrival_;
    /// By thread id and number, for each message that is included: the one before it.
    absl::flat_hash_map<std::pair<std::uint32_t, std::uint64_t>, MessageMark> previous_messages_;
    absl::flat_hash_map<std::uint32_t, Time> told_from_;
};

}  // namespace

void keep_message(const Event& message, Thread& thread, OpenCall* call, bool has_room) {
    const Transfer& transfer = *transfer_of(message);
    const auto* rx = std::get_if<RxMessage>(&message);
    if (rx != nullptr && std::holds_alternative<RxRequest>(rx->packet.body)) return;
    const MessageMark previous =
        std::exchange(thread.last_message, {thread.last_message.number + 1, time_of(message)});
    if (rx != nullptr && transfer.direction == Direction::inbound && rx->packet.call_number != 0)
        thread.last_call_packet = thread.last_message.number;
    if (call == nullptr || !call->has_all_messages) return;

    std::vector<KeptMessage>& kept = call->messages;
    // Pings go on for as long as a stall does, and the latest shows that the call is alive.
    if (kept.size() > most_messages / 2 && is_keep_alive(message) && is_keep_alive(kept.back().event))
        kept.pop_back();
    const auto* rpc = std::get_if<RpcMessage>(&message);
    const bool is_full = kept.size() == most_messages;
    // A reader would not join a copy on a new connection to its call, as it does not see the old one close.
    const bool has_moved =
        transfer.flow.transport == Transport::tcp && transfer.flow.socket != call->call.id.flow.socket;
    const bool is_further_copy = rpc != nullptr && std::holds_alternative<RpcCallHeader>(rpc->header);
    if (has_moved || (is_full && !is_further_copy) || (kept.empty() && !has_room)) {
        call->has_all_messages = false;
        kept = std::vector<KeptMessage>();
    } else if (!is_full) {
        kept.push_back({message, previous});
    }
}

void keep_wake(const FutexWake& wake, const ThreadTable& threads) {
    const ThreadHandle woken = threads.find(wake.woken_tid);
    if (Pause* pause = woken ? woken->open_pause() : nullptr)
        pause->wake =
            std::make_shared<const KeptWake>(KeptWake{wake, threads.find(wake.tid)->last_call_packet});
}

std::vector<Event> write(const ThreadTracker& threads, std::span<const OpenCallHandle> calls,
                         std::vector<Event> others, Time now) {
    Writer writer(threads, std::move(others), now);
    for (const OpenCallHandle& call : calls) writer.add_call(*call);
    const std::vector<Thread*> all_threads = threads.table().in_order();
    for (const Thread* thread : all_threads) writer.add_thread(*thread);
    const std::vector<Event> past = writer.finish();

    const Time earliest = past.empty() ? now : time_of(past.front());
    std::vector<Event> all;
    for (const TracedProcess& process : threads.table().processes()) {
        if (!threads.table().has_exited(process.pid))
            all.emplace_back(ProcessNamed{earliest, process.pid, process.name});
    }
    for (const Thread* thread : all_threads)
        all.emplace_back(ThreadNamed{earliest, thread->ref.pid, thread->ref.tid, thread->ref.name});
    all.insert(all.end(), past.begin(), past.end());
    return all;
}

}  // namespace rpcscope::correlate::checkpoint
