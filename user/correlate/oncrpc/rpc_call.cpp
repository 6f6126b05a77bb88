#include "correlate/oncrpc/rpc_call.h"

#include <algorithm>

namespace rpcscope::correlate {

OpenState RpcCall::leave_unfinished(const Accountant& accountant, Time time, const SendBacklog* backlog) {
    const SocketId socket = routes.back().socket;
    const Inbox* inbox = accountant.context().inboxes.find(socket);
    const TimeSpan unread{std::min(inbox != nullptr ? inbox->unread_since.value_or(time) : time, time), time};
    const bool has_unread = unread.length() > Duration{};
    std::vector<Blocker>& found = clock.account.blockers;
    OpenState state;
    if (stage == Stage::receiving) {
        state.phase = Phase::receive;
        if (has_unread) {
            blockers::explain_unread(accountant, {call.id.pid, state.phase, unread}, socket, nullptr, found);
        } else if (inbox != nullptr && inbox->looked_at > last_activity) {
            call.held_by_peer += std::max(std::min(inbox->looked_at, time) - last_activity, Duration{});
        }
    } else if (stage == Stage::working) {
        state = work_from > time ? OpenState{Phase::worker_queue} : accountant.state_of(*worker, time);
    } else if (stage == Stage::sending || (is_served() && backlog != nullptr && backlog->is_blocked())) {
        state.phase = Phase::send;
    } else if (is_served()) {
        blockers::explain_queue(accountant, {call.id.pid, state.phase, {clock.now(), time}}, false, found);
    } else {
        // Its reply may or may not be among the unread bytes, but either way the server is not what it waits
        // for.
        clock.advance(Phase::downstream, unread.from);
        state.phase = has_unread ? Phase::socket_queue : Phase::downstream;
        blockers::explain_unread(accountant, {call.id.pid, state.phase, {clock.now(), time}}, socket, nullptr,
                                 found);
    }
    clock.advance(state.phase, time);
    if (is_served() && state.phase == Phase::send) {
        call.held_by_peer += clock.account.phases[Phase::send];
        if (backlog != nullptr) excuse_peer(accountant, *backlog, time);
    }
    return state;
}

void RpcCall::excuse_peer(const Accountant& accountant, const SendBacklog& backlog, Time until) {
    const auto excuse = [&](TimeSpan drained) {
        drained.from = std::max(drained.from, ready_at);
        if (drained.length() <= Duration{}) return;
        call.held_by_peer = std::max(call.held_by_peer - drained.length(), Duration{});
        blockers::explain_silence(accountant, {call.id.pid, Phase::send, drained}, nullptr,
                                  clock.account.blockers);
    };
    std::ranges::for_each(backlog.drained, excuse);
    if (backlog.drained_at) excuse({*backlog.drained_at, until});
}

void RpcCall::finish_receiving(const Accountant& accountant, const Transfer& transfer, const Thread& reader) {
    const Time whole_at = std::max(transfer.last_arrived.value_or(Time{}), clock.now());
    call.held_by_peer = whole_at - clock.now();
    blockers::explain_unread(accountant, {call.id.pid, Phase::receive, {whole_at, transfer.last_returned}},
                             transfer.flow.socket, &reader, clock.account.blockers);
    clock.advance(Phase::receive, transfer.last_returned);
    ready_at = clock.now();
}

void RpcCall::write_figures() {
    clock.write_to(call);
    if (is_served() && call.id.flow.transport == Transport::udp)
        call.inbound_loss = call.phases[Phase::retransmit];
    call.held_by_peer = std::min(call.held_by_peer, call.phases[Phase::receive] + call.phases[Phase::send]);
}

void describe_request(Call& call, const RpcCallHeader& header, std::uint64_t bytes) {
    call.id.procedure = header.procedure;
    call.uid = header.uid;
    call.minor_version = header.minor_version;
    call.operations = header.operations;
    call.object = header.file_handle_hash;
    call.ganesha_file = header.ganesha_file;
    call.has_privacy = header.protection == BodyProtection::privacy;
    call.slot_use = header.slot_use;
    call.request_bytes = bytes;
}

void describe_reply(Call& call, const RpcReplyHeader& header, std::uint64_t bytes, Duration round_trip) {
    call.status = header.status;
    call.slots = header.slots;
    call.reply_bytes = bytes;
    if (round_trip > Duration{}) call.round_trips.add(round_trip);
}

}  // namespace rpcscope::correlate
