// The part of RpcTracker that ends calls: by their reply, by silence, for want of room, or with the trace.
#include "correlate/rpc_tracker.h"

namespace rpcscope {
namespace {

using Stage = RpcCall::Stage;

constexpr std::size_t most_open_calls = 112 * 1024;

bool is_partly_read(const RpcCall& call) {
    return call.stage == Stage::receiving && call.call.id.role == Role::server;
}

}  // namespace

void RpcTracker::advance_to(Time now) {
    if (now < next_expiry_) return;
    next_expiry_ = now + std::chrono::seconds(5);
    if (now >= next_ageing_) {
        next_ageing_ = now + longest_silence;
        table_.age_answers();
    }
    for (const RpcCallHandle& call : table_.all()) {
        if (now - call->last_heard < longest_silence || is_being_worked_on(*call, now)) continue;
        // The rest of its request may yet come, and until then it shows as in flight.
        if (!call->closed_at && is_partly_read(*call)) continue;
        if (!call->closed_at) call->closed_at = now;
        end_without_reply(*call, now);
    }
}

void RpcTracker::end_calls_of(std::uint32_t pid, Time now) {
    for (const RpcCallHandle& call : table_.all()) {
        if (call->call.id.pid != pid) continue;
        if (!call->closed_at) call->closed_at = now;
        end_without_reply(*call, now);
    }
}

void RpcTracker::glance(std::size_t most_calls, Glance& glance) {
    for (const RpcCallHandle& call : table_.all()) {
        if (call->closed_at || call->is_replay || !is_certainly_unanswered(*call, glance.now)) continue;
        if (++glance.open_calls_total > most_calls) continue;
        // No thread holds a copy, so bringing it up to date takes nothing from one.
        RpcCall copy = *call;
        copy.call.open_state = bring_up_to(copy, glance.now);
        write_phases(copy);
        glance.open_calls.push_back(std::move(copy.call));
    }
}

void RpcTracker::finish(Time end) {
    for (const RpcCallHandle& call : table_.all()) end_without_reply(*call, end);
}

void RpcTracker::make_room(Time now) {
    if (table_.size() < most_open_calls) return;
    std::vector<RpcCallHandle> calls = table_.all();
    calls.resize(calls.size() / 8);
    for (const RpcCallHandle& call : calls) {
        if (call->closed_at) {
            end_without_reply(*call, now);
        } else if (!is_being_worked_on(*call, now)) {
            ++outbox_.missed[Miss::evicted_calls];
            discard(*call, now);
        }
    }
    calls.clear();
    // A weak pointer keeps its call's memory.
    connections_.for_each([](Connection& connection) {
        for (auto& list : connection.calls)
            std::erase_if(list, [](const auto& call) { return call.expired(); });
    });
}

bool RpcTracker::is_being_worked_on(RpcCall& call, Time now) {
    return workers_.is_held(call, now) && call.work_from <= now && threads_.current_wait(*call.worker, now);
}

bool RpcTracker::is_certainly_unanswered(RpcCall& call, Time now) {
    const bool may_have_reply = call.reply_may_be_lost || call.losses_at_start != losses_;
    return call.confirmed && (!may_have_reply || is_being_worked_on(call, now));
}

void RpcTracker::end_without_reply(RpcCall& call, Time now) {
    if (!is_certainly_unanswered(call, now)) {
        ++outbox_.missed[call.confirmed ? Miss::uncertain_calls : Miss::unconfirmed_calls];
        return discard(call, now);
    }
    // Its last bytes can never come, so it never became a call.
    if (call.closed_at && is_partly_read(call)) return discard(call, now);

    const OpenState state = bring_up_to(call, call.closed_at.value_or(now));
    if (!call.closed_at) call.call.open_state = state;
    report(call, call.closed_at ? Outcome::unanswered : Outcome::open, now);
}

OpenState RpcTracker::bring_up_to(RpcCall& call, Time time) {
    const Connection* connection = connections_.find(call.routes.back().socket);
    const SendBacklog* backlog = connection != nullptr ? &connection->backlog : nullptr;
    const bool served = call.call.id.role == Role::server;
    if (served) workers_.settle(call, time, backlog);

    OpenState state;
    if (call.stage == Stage::receiving) {
        state.phase = Phase::receive;
    } else if (call.stage == Stage::working) {
        state =
            call.work_from > time ? OpenState{Phase::worker_queue} : threads_.state_of(*call.worker, time);
    } else if (call.stage == Stage::sending || (served && backlog != nullptr && backlog->is_blocked())) {
        state.phase = Phase::send;
    } else if (!served) {
        state.phase = Phase::downstream;
    }
    call.clock.advance(state.phase, time);
    if (served && state.phase == Phase::send)
        call.call.held_by_peer += call.clock.account.phases[Phase::send];
    return state;
}

void RpcTracker::discard(RpcCall& call, Time now) {
    workers_.release(call, now);
    call.stage = Stage::ended;
    if (call.awaited_as) std::erase(call.worker->awaited, call.awaited_as);
    table_.remove(call);
}

void RpcTracker::write_phases(RpcCall& call) {
    call.clock.write_to(call.call);
    const PhaseTimes& phases = call.call.phases;
    call.call.held_by_peer = std::min(call.call.held_by_peer, phases[Phase::receive] + phases[Phase::send]);
}

void RpcTracker::report(RpcCall& call, Outcome outcome, Time now) {
    call.call.outcome = call.is_replay ? Outcome::replayed : outcome;
    write_phases(call);
    outbox_.send(call.call);
    discard(call, now);
}

}  // namespace rpcscope
