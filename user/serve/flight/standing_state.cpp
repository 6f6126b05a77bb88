#include "serve/flight/standing_state.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace rpcscope {
namespace {

const Transfer* transfer_of(const Event& event) {
    if (const auto* rpc = std::get_if<RpcMessage>(&event)) return &rpc->transfer;
    const auto* rx = std::get_if<RxMessage>(&event);
    return rx != nullptr ? &rx->transfer : nullptr;
}

/// The thread that the event shows to be running, or 0.
std::uint32_t actor_of(const Event& event) {
    if (const Transfer* transfer = transfer_of(event)) return transfer->tid;
    const auto* wake = std::get_if<FutexWake>(&event);
    return wake != nullptr ? wake->tid : 0;
}

/// Tells events with gaps between them, so that no gap passes for time on a processor.
class Narration {
  public:
    std::vector<Event> events;
    /// Threads that have not left their calls. After lost events a reader would have to assume that they had,
    /// so a gap of theirs is told as a pause whose end was missed.
    absl::flat_hash_set<std::uint32_t> workers;

    void tell(Event event) {
        const auto* gap = std::get_if<ThreadChanged>(&event);
        if (gap != nullptr && gap->kind == ThreadChanged::Kind::events_lost && paused_.erase(gap->tid) != 0) {
            events.emplace_back(ThreadResumed{gap->time, gap->pid, gap->tid, std::nullopt, 0, true});
        } else {
            events.push_back(std::move(event));
        }
    }

    /// For an event of a thread whose steps on both sides of it are left out.
    void tell_alone(Event event, std::uint32_t pid, std::uint32_t tid) {
        const Time time = time_of(event);
        tell(ThreadChanged{time, pid, tid, ThreadChanged::Kind::events_lost});
        tell(std::move(event));
        if (!workers.contains(tid)) return;
        tell(ThreadChanged{time, pid, tid, ThreadChanged::Kind::preempted});
        paused_.insert(tid);
    }

  private:
    absl::flat_hash_set<std::uint32_t> paused_;
};

}  // namespace

const Event& StandingState::note(const Event& event) {
    ++number_;
    const Event* told = &event;
    // The reply that proved the stream may be hours old, and without it a stuck call would be left out.
    if (const auto* message = std::get_if<RpcMessage>(&event); message != nullptr && !message->anchored) {
        const Transfer& transfer = message->transfer;
        if (const std::pair stream(transfer.flow.socket, transfer.direction); proven_streams_.find(stream)) {
            corrected_.emplace<RpcMessage>(*message).anchored = true;
            told = &corrected_;
        }
    }
    std::visit([this](const auto& alternative) { this->take(alternative); }, *told);
    return *told;
}

void StandingState::note_end(const Call& call) {
    calls_.forget(call);
    if (call.rx || call.outcome != Outcome::answered || call.id.flow.transport != Transport::tcp) return;
    const Direction direction = call.id.role == Role::server ? Direction::inbound : Direction::outbound;
    proven_streams_.touch({call.id.flow.socket, direction});
}

StandingState::Trail* StandingState::trail_of(std::uint32_t pid, std::uint32_t tid) {
    auto known = trails_.find(tid);
    if (known == trails_.end()) {
        if (trails_.size() >= most_threads) return nullptr;
        known = trails_.try_emplace(tid).first;
    }
    known->second.pid = pid;
    return &known->second;
}

template <typename What>
void StandingState::add_step(std::uint32_t pid, std::uint32_t tid, const What& what,
                             std::uint64_t prompted_by) {
    Trail* trail = trail_of(pid, tid);
    if (trail == nullptr) return;
    Step& step = trail->steps[trail->count++ % steps_kept];
    step.number = number_;
    step.prompted_by = prompted_by;
    step.what = what;
}

void StandingState::take(const ProcessExited& event) {
    processes_.erase(event.pid);
    absl::erase_if(trails_, [&](const auto& entry) { return entry.second.pid == event.pid; });
}

void StandingState::take(const ThreadNamed& event) {
    if (Trail* trail = trail_of(event.pid, event.tid)) trail->name = event.name;
}

void StandingState::take(const ThreadChanged& event) {
    if (event.kind != ThreadChanged::Kind::exited) return add_step(event.pid, event.tid, event);
    trails_.erase(event.tid);
}

void StandingState::take(const RpcMessage& event) {
    const Transfer& transfer = event.transfer;
    add_step(transfer.pid, transfer.tid, Message{event.time, calls_.note(event, number_)});
    if (transfer.direction == Direction::outbound && event.progress != RpcMessage::Progress::begun)
        stalls_.erase(transfer.flow.socket);
}

void StandingState::take(const RxMessage& event) {
    const Transfer& transfer = event.transfer;
    const std::uint64_t call = calls_.note(event, number_);
    add_step(transfer.pid, transfer.tid, Message{event.time, call});
    if (transfer.direction != Direction::inbound || event.packet.call_number == 0) return;
    if (Trail* trail = trail_of(transfer.pid, transfer.tid)) trail->last_heard = call;
}

void StandingState::take(const FutexWake& event) {
    const auto waker = trails_.find(event.tid);
    add_step(event.pid, event.woken_tid, event, waker != trails_.end() ? waker->second.last_heard : 0);
}

void StandingState::take(const ConnectionEvent& event) {
    using Kind = ConnectionEvent::Kind;
    const SocketId socket = event.flow.socket;
    if (event.kind == Kind::send_stalled && stalls_.size() < OpenCalls::most_calls)
        stalls_.try_emplace(socket, Numbered{number_, event});
    if (event.kind == Kind::destroyed) stalls_.erase(socket);
    if (event.kind != Kind::destroyed && event.kind != Kind::gap) return;
    for (const Direction direction : {Direction::inbound, Direction::outbound})
        proven_streams_.erase({socket, direction});
}

// Back to its latest message of a call that is left out, or to the pause in which it was at `horizon`.
std::uint64_t StandingState::first_step_to_tell(const Trail& trail, Time horizon) const {
    const std::uint64_t oldest = trail.count - std::min<std::uint64_t>(trail.count, steps_kept);
    std::uint64_t first = trail.count;
    for (std::uint64_t index = trail.count; index-- > oldest;) {
        const auto& what = trail.at(index).what;
        const auto* message = std::get_if<Message>(&what);
        if (message != nullptr && !calls_.contains(message->call)) return index;
        // These end a pause, and mean nothing without its beginning.
        if (std::holds_alternative<ThreadResumed>(what) || std::holds_alternative<FutexWake>(what)) continue;
        first = index;
        const auto* blocked = std::get_if<ThreadBlocked>(&what);
        if (blocked != nullptr && blocked->time <= horizon) break;
    }
    return first;
}

void StandingState::add_stalls(std::vector<Numbered>& events) const {
    if (stalls_.empty()) return;
    absl::flat_hash_map<SocketId, const Numbered*> relevant;
    for (const Numbered& message : events) {
        const auto stall = stalls_.find(transfer_of(message.event)->flow.socket);
        if (stall != stalls_.end()) relevant[stall->first] = &stall->second;
    }
    for (const auto& [socket, stall] : relevant) events.push_back(*stall);
}

// Each thread's steps come after a mark that what it did until then is unknown.
StandingState::FirstSteps StandingState::add_steps(Time horizon, Time now,
                                                   std::vector<Numbered>& events) const {
    FirstSteps first_steps;
    std::vector<Numbered> marks;
    for (const auto& entry : trails_) {
        const Trail& trail = entry.second;
        const std::uint64_t first = first_step_to_tell(trail, horizon);
        std::uint64_t number = number_ + 1;
        Time time = now;
        for (std::uint64_t index = trail.count; index-- > first;) {
            // Without its packet, a listener's wake would be taken for the start of some other call.
            if (const std::uint64_t call = trail.at(index).prompted_by; call != 0 && !calls_.contains(call))
                continue;
            number = trail.at(index).number;
            const auto tell = [&]<typename What>(const What& what) {
                time = what.time;
                if constexpr (!std::is_same_v<What, Message>) events.push_back({number, what});
            };
            std::visit(tell, trail.at(index).what);
        }
        first_steps[entry.first] = number;
        marks.push_back(
            {number, ThreadChanged{time, trail.pid, entry.first, ThreadChanged::Kind::events_lost}});
    }
    events.insert(events.begin(), marks.begin(), marks.end());
    return first_steps;
}

std::vector<Event> StandingState::prelude(Time now, const std::vector<Call>& open) {
    calls_.keep_only(open);
    std::vector<Numbered> told = calls_.messages();
    Time horizon = now;
    for (const Numbered& message : told) horizon = std::min(horizon, arrival_of(*transfer_of(message.event)));
    add_stalls(told);
    const FirstSteps first_steps = add_steps(horizon, now, told);
    std::ranges::stable_sort(told, {}, &Numbered::number);

    Time earliest = now;
    for (const Numbered& entry : told) earliest = std::min(earliest, time_of(entry.event));
    Narration narration;
    for (const auto& [pid, name] : processes_) narration.tell(ProcessNamed{earliest, pid, name});
    for (const auto& [tid, trail] : trails_)
        narration.tell(ThreadNamed{earliest, trail.pid, tid, trail.name});
    for (const Call& call : open) {
        if (!call.rx && call.open_state && call.open_state->thread && calls_.contains(call))
            narration.workers.insert(call.open_state->thread->tid);
    }
    for (Numbered& entry : told) {
        const auto actor = first_steps.find(actor_of(entry.event));
        if (actor != first_steps.end() && entry.number < actor->second) {
            narration.tell_alone(std::move(entry.event), trails_.at(actor->first).pid, actor->first);
        } else {
            narration.tell(std::move(entry.event));
        }
    }
    return std::move(narration.events);
}

}  // namespace rpcscope
