#include "correlate/rx/rx_call.h"

#include <algorithm>
#include <utility>

#include "correlate/rx/rx_connections.h"

namespace rpcscope::correlate {
namespace {

bool target_owes_next_packet(const RxCall& call) {
    const bool target_is_sending = call.is_served() == call.reply_begun;
    if (!target_is_sending) return call.is_served() && call.incoming.is_complete() && !call.held_back;
    if (call.outgoing.owes_resend()) return true;
    // A peer that has spoken since the last DATA without acknowledging it has not had it.
    if (call.outgoing.has_unacknowledged()) return call.last_peer_packet > call.last_data_returned;
    return !call.outgoing.is_complete() && !call.outgoing.is_held_by_receiver();
}

Phase transfer_phase(const RxCall& call) {
    return call.is_served() == call.reply_begun ? Phase::send : Phase::receive;
}

// Where states overlap, a stall takes its time from the phases in which the call waited for the network.
void move_stalls(RxCall& call) {
    CallClock& clock = call.clock;
    const Duration sending = std::min(call.outgoing.stalled(), clock.account.phases[Phase::send]);
    clock.reassign(Phase::send, Phase::retransmit, sending);
    if (!call.is_served())
        clock.reassign(Phase::downstream, Phase::retransmit, call.outgoing.stalled() - sending);
    const Duration outbound = clock.account.phases[Phase::retransmit];
    clock.reassign(Phase::receive, Phase::retransmit, call.incoming.stalled);
    clock.reassign(Phase::send, Phase::retransmit,
                   std::max(call.lost_acknowledgements - sending, Duration{}));
    call.call.inbound_loss = clock.account.phases[Phase::retransmit] - outbound;
}

}  // namespace

bool RxCall::is_worth_reporting() const {
    constexpr std::uint32_t fewest_packets = 32;
    // The gap's calls are counted already, and the tail of a healthy one would only pass for a quick call.
    constexpr Duration shortest_telling_tail = std::chrono::milliseconds(500);
    if (joined_at && may_span_gap && last_activity - call.start < shortest_telling_tail) return false;
    return !joined_at ||
           std::max(outgoing.highest_sent(), incoming.next_needed()) >= *joined_at + fewest_packets;
}

OpenState RxCall::state_by_packets() const {
    if (reply_begun) return {is_served() ? Phase::send : Phase::receive};
    if (!is_served()) return {outgoing.is_complete() ? Phase::downstream : Phase::send};
    return {held_back || !incoming.is_complete() ? Phase::receive : Phase::unattributed};
}

void RxCall::judge_latest_silence(const Transfer& read, bool follows_gap) {
    // A peer's threads number their packets before they send them, so a skipped one may only be late.
    if (connection->missing_serials == 0 && connection->gap_at == latest_loss.gap_at)
        lost_acknowledgements -= std::exchange(latest_loss, {}).silence;
    // A peer that lets a resend go unanswered is slow, whatever was lost before.
    if (std::exchange(silences_since_peer_packet, 0) == 1 && follows_gap &&
        arrival_of(read) - last_data_returned < notable_silence) {
        latest_loss = {connection->gap_at, latest_silence};
        lost_acknowledgements += latest_silence;
    }
}

void RxCall::note_read(const Accountant& accountant, const Transfer& read, bool follows_gap) {
    judge_latest_silence(read, follows_gap);
    const TimeSpan unread{std::max(arrival_of(read), last_peer_packet), read.last_returned};
    const bool is_under_way = last_peer_packet != Time{} && (is_served() || reply_begun);
    last_peer_packet = read.last_returned;
    if (!is_under_way || unread.length() < blockers::shortest_stretch) return;
    add_silence(own_silences, unread.length());
    if (listener && !outgoing.is_complete()) {
        blockers::explain_unread(accountant, {call.id.pid, transfer_phase(*this), unread}, read.flow.socket,
                                 listener.get(), clock.account.blockers);
    }
}

void RxCall::note_silence(const Accountant& accountant, Duration silence, Time now) {
    const Time owed_since = std::exchange(target_owes_since, std::nullopt).value_or(now);
    if (!is_served() || silence < notable_silence) return;
    const Duration owed = std::min(silence, now - owed_since);
    latest_silence = silence - owed;
    add_silence(long_silences, latest_silence);
    // If the peer ended the silence itself, its later serials say nothing about it.
    if (now - last_peer_packet >= notable_silence) ++silences_since_peer_packet;
    // A worker that was never seen may have been reading the disk.
    if (listener && (worker || !joined_at)) {
        blockers::explain_silence(accountant, {call.id.pid, Phase::send, {now - owed, now}}, listener.get(),
                                  clock.account.blockers);
    }
}

void RxCall::leave_unfinished(const Accountant& accountant, OpenState state, Time now) {
    const bool server_owes = target_owes_next_packet(*this) == is_served();
    call.rx->owed_by = server_owes ? Role::server : Role::client;
    const Time silent_since = std::max(last_data_returned, last_data_arrived.value_or(call.start));
    const Inbox* inbox = accountant.context().inboxes.find(call.id.flow.socket);
    std::vector<Blocker>& found = clock.account.blockers;
    if (state.phase == Phase::unattributed && listener && !state.thread) {
        blockers::explain_queue(accountant, {call.id.pid, state.phase, {ready_at, now}}, false, found);
    } else if (inbox != nullptr && inbox->unread_since && *inbox->unread_since < inbox->looked_at) {
        // Nothing is being read, so the peer's next packet may have come long ago.
        blockers::explain_unread(accountant, {call.id.pid, state.phase, {silent_since, now}},
                                 call.id.flow.socket, nullptr, found);
    } else if (is_served() && state.phase == Phase::send && (target_owes_since || !server_owes)) {
        note_silence(accountant, now - silent_since, now);
    } else if (is_served() && !server_owes) {
        const bool has_lost = incoming.has_hole() || connection->has_lost_since(silent_since);
        add_silence(has_lost ? incoming.stalled : long_silences, now - silent_since);
    }
    clock.advance(state.phase, now);
    state.since_progress = now - last_progress;
    call.open_state = std::move(state);
}

void RxCall::write_figures() {
    move_stalls(*this);
    clock.write_to(call);
    call.held_by_peer = std::clamp(long_silences - own_silences - call.phases[Phase::retransmit], Duration{},
                                   call.phases[Phase::send] + call.phases[Phase::receive]);
    call.request_bytes = is_served() ? incoming.bytes : outgoing.bytes;
    call.reply_bytes = is_served() ? outgoing.bytes : incoming.bytes;
    call.round_trips = outgoing.round_trips;
    call.rx->resends_sent = std::exchange(outgoing.resends, 0);
    call.rx->resends_received = incoming.resends;
    call.rx->packets_sent = outgoing.first_copies + call.rx->resends_sent;
    call.rx->packets_received = incoming.packets;
    call.rx->resends_spurious = outgoing.needless_resends + incoming.needless_resends;
    call.resends = call.rx->resends_sent + call.rx->resends_received;
}

}  // namespace rpcscope::correlate
