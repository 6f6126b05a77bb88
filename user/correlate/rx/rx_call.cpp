#include "correlate/rx/rx_call.h"

#include <algorithm>
#include <utility>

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

// Where states overlap, a stall takes its time from the phases in which the call waited for the network.
void move_stalls(RxCall& call) {
    CallClock& clock = call.clock;
    const Duration sending = std::min(call.outgoing.stalled(), clock.account.phases[Phase::send]);
    clock.reassign(Phase::send, Phase::retransmit, sending);
    if (!call.is_served())
        clock.reassign(Phase::downstream, Phase::retransmit, call.outgoing.stalled() - sending);
    clock.reassign(Phase::receive, Phase::retransmit, call.incoming.stalled);
}

}  // namespace

bool RxCall::is_worth_reporting() const {
    constexpr std::uint32_t fewest_packets = 32;
    return !joined_at ||
           std::max(outgoing.highest_sent(), incoming.next_needed()) >= *joined_at + fewest_packets;
}

OpenState RxCall::state_by_packets() const {
    if (reply_begun) return {is_served() ? Phase::send : Phase::receive};
    if (!is_served()) return {outgoing.is_complete() ? Phase::downstream : Phase::send};
    return {held_back || !incoming.is_complete() ? Phase::receive : Phase::unattributed};
}

void RxCall::leave_unfinished(OpenState state, Time now) {
    const bool server_owes = target_owes_next_packet(*this) == is_served();
    call.rx->owed_by = server_owes ? Role::server : Role::client;
    clock.advance(state.phase, now);
    if (!server_owes && is_served())
        long_silences += now - std::max(last_data_returned, last_data_arrived.value_or(call.start));
    state.since_progress = now - last_progress;
    call.open_state = std::move(state);
}

void RxCall::write_figures() {
    move_stalls(*this);
    clock.write_to(call);
    call.held_by_peer = std::clamp(long_silences - call.phases[Phase::retransmit], Duration{},
                                   call.phases[Phase::send] + call.phases[Phase::receive]);
    call.request_bytes = is_served() ? incoming.bytes : outgoing.bytes;
    call.reply_bytes = is_served() ? outgoing.bytes : incoming.bytes;
    call.round_trips = outgoing.round_trips;
    call.rx->resends_sent = std::exchange(outgoing.resends, 0);
    call.rx->resends_received = incoming.resends;
    call.rx->resends_spurious = outgoing.needless_resends + incoming.needless_resends;
    call.resends = call.rx->resends_sent + call.rx->resends_received;
}

}  // namespace rpcscope::correlate
