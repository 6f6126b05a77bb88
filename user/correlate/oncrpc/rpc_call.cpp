#include "correlate/oncrpc/rpc_call.h"

#include <algorithm>

namespace rpcscope::correlate {

OpenState RpcCall::leave_unfinished(const Accountant& accountant, Time time, const SendBacklog* backlog) {
    OpenState state;
    if (stage == Stage::receiving) {
        state.phase = Phase::receive;
    } else if (stage == Stage::working) {
        state = work_from > time ? OpenState{Phase::worker_queue} : accountant.state_of(*worker, time);
    } else if (stage == Stage::sending || (is_served() && backlog != nullptr && backlog->is_blocked())) {
        state.phase = Phase::send;
    } else if (!is_served()) {
        state.phase = Phase::downstream;
    }
    clock.advance(state.phase, time);
    if (is_served() && state.phase == Phase::send) call.held_by_peer += clock.account.phases[Phase::send];
    return state;
}

void RpcCall::write_figures() {
    clock.write_to(call);
    call.held_by_peer = std::min(call.held_by_peer, call.phases[Phase::receive] + call.phases[Phase::send]);
}

}  // namespace rpcscope::correlate
