// The part of RxTracker that ends calls and connections.
#include "correlate/rx_tracker.h"

namespace rpcscope {
namespace {

constexpr std::size_t most_connections = 16 * 1024;
// With less to show, a call that began before the trace may be only the stragglers of one that had ended.
constexpr std::uint32_t fewest_packets_of_joined_call = 32;

bool is_worth_reporting(const RxCall& call) {
    if (!call.joined_at) return true;
    const std::uint32_t reached = std::max(call.outgoing.highest_sent(), call.incoming.next_needed());
    return reached >= *call.joined_at + fewest_packets_of_joined_call;
}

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

OpenState state_of_own_call(const RxCall& call) {
    if (call.reply_begun) return {Phase::receive};
    return {call.outgoing.is_complete() ? Phase::downstream : Phase::send};
}

void leave_unfinished(RxCall& call, OpenState state, Time now) {
    const bool server_owes = target_owes_next_packet(call) == call.is_served();
    call.call.rx->owed_by = server_owes ? Role::server : Role::client;
    call.clock.advance(state.phase, now);
    if (!server_owes && call.is_served())
        call.long_silences +=
            now - std::max(call.last_data_returned, call.last_data_arrived.value_or(call.call.start));
    state.since_progress = now - call.last_progress;
    call.call.open_state = std::move(state);
}

void write_figures(RxCall& open) {
    Call& call = open.call;
    move_stalls(open);
    open.clock.write_to(call);
    call.held_by_peer = std::clamp(open.long_silences - call.phases[Phase::retransmit], Duration{},
                                   call.phases[Phase::send] + call.phases[Phase::receive]);
    call.request_bytes = open.is_served() ? open.incoming.bytes : open.outgoing.bytes;
    call.reply_bytes = open.is_served() ? open.outgoing.bytes : open.incoming.bytes;
    call.round_trips = open.outgoing.round_trips;
    call.rx->resends_sent = std::exchange(open.outgoing.resends, 0);
    call.rx->resends_received = open.incoming.resends;
    call.rx->resends_spurious = open.outgoing.needless_resends + open.incoming.needless_resends;
    call.resends = call.rx->resends_sent + call.rx->resends_received;
}

bool is_fully_sent(const RxCall& call) {
    return call.is_served() && call.outgoing.is_complete() && !call.outgoing.owes_resend();
}

}  // namespace

// A client acknowledges a reply with its next call, or only after a delay, and a capture may lack it.
bool RxTracker::counts_as_answered(const RxCall& call, Cut cut) const {
    const bool may_yet_be_acknowledged = (cut == Cut::trace_ended || cut == Cut::process_exited) &&
                                         (call.outgoing.resends == 0 || outbox_.is_on_wire());
    return is_fully_sent(call) && (!call.outgoing.has_unacknowledged() || may_yet_be_acknowledged);
}

void RxTracker::end_answered(Channel& channel) {
    RxCall& call = *channel.call;
    if (call.is_served()) {
        workers_.release(call, call.last_data_returned);
        call.clock.advance(Phase::send, call.last_data_returned);
    }
    call.call.status = {Status::Table::rx, 0};
    report(channel, Outcome::answered);
}

void RxTracker::cut_short(Channel& channel, Cut cut, Time now) {
    RxCall& call = *channel.call;
    if (call.given_up_at) {
        cut = Cut::silence;
        now = *call.given_up_at;
    }
    if (cut == Cut::channel_reused && is_fully_sent(call)) call.outgoing.on_implicit_ack(now);
    if (counts_as_answered(call, cut)) return end_answered(channel);
    if (call.losses_at_start != losses_ && !call.woken_worker) {
        ++outbox_.missed[Miss::uncertain_calls];
        return discard(channel);
    }

    leave_unfinished(call, call.is_served() ? workers_.settle(call, now) : state_of_own_call(call), now);
    if (cut != Cut::trace_ended) call.call.open_state.reset();
    report(channel, cut == Cut::trace_ended ? Outcome::open : Outcome::unanswered);
}

void RxTracker::report(Channel& channel, Outcome outcome) {
    RxCall& open = *channel.call;
    Call& call = open.call;
    if (!open.confirmed) {
        ++outbox_.missed[Miss::unconfirmed_calls];
    } else if (!is_worth_reporting(open)) {
        ++outbox_.missed[Miss::unmatched_replies];
    } else {
        write_figures(open);
        call.outcome = outcome;
        outbox_.send(call);
    }
    for (std::uint32_t resend = 0; resend < open.outgoing.resends; ++resend) {
        outbox_.send(Incident{Incident::Kind::rx_resend_sent, call.id.flow, call.id.procedure});
    }
    discard(channel);
}

void RxTracker::discard(Channel& channel) {
    const RxCall& call = *channel.call;
    if (call.awaited_as) std::erase(call.worker->awaited, call.awaited_as);
    for (const ThreadHandle& thread : {call.worker, call.woken_worker}) {
        if (thread && thread->serving() == &call.call.id) thread->serve(nullptr, call.last_heard);
    }
    channel.procedure = call.call.id.procedure;
    channel.highest_received = call.incoming.highest_seen();
    channel.highest_sent = call.outgoing.highest_sent();
    channel.call = nullptr;
}

std::vector<std::pair<std::uint64_t, RxTracker::Connection*>> RxTracker::connections_in_order() {
    std::vector<std::pair<std::uint64_t, Connection*>> ordered;
    ordered.reserve(connections_.size());
    for (const auto& [key, connection] : connections_) ordered.emplace_back(key, connection.get());
    std::ranges::sort(ordered, {}, [](const auto& entry) { return entry.second->serial; });
    return ordered;
}

std::vector<RxTracker::Channel*> RxTracker::open_channels() {
    std::vector<Channel*> open;
    for (const auto& [key, connection] : connections_in_order()) {
        for (Channel& channel : connection->channels) {
            if (channel.call) open.push_back(&channel);
        }
    }
    return open;
}

void RxTracker::advance_to(Time now) {
    if (now < next_expiry_) return;
    next_expiry_ = now + std::chrono::seconds(5);
    for (const auto& [key, connection] : connections_in_order()) {
        for (Channel& channel : connection->channels) {
            if (channel.call && now - channel.call->last_heard >= longest_silence)
                cut_short(channel, Cut::silence, now);
        }
        if (now - connection->last_heard >= longest_silence) connections_.erase(key);
    }
}

void RxTracker::end_calls_of(std::uint32_t pid, Time now) {
    for (Channel* channel : open_channels()) {
        if (channel->call->call.id.pid == pid) cut_short(*channel, Cut::process_exited, now);
    }
}

void RxTracker::name_workers(Time end) {
    for (Channel* channel : open_channels()) {
        if (channel->call->is_served()) workers_.name_worker(*channel->call, end);
    }
}

Threads::PresumedCalls RxTracker::likely_workers(Time now) {
    Threads::PresumedCalls calls;
    for (const Channel* channel : open_channels()) {
        const RxCall& call = *channel->call;
        if (const Thread* worker = call.is_served() ? workers_.likely_worker(call, now) : nullptr)
            calls.insert_or_assign(worker->ref.tid, call.call.id);
    }
    return calls;
}

void RxTracker::glance(Glance& glance) {
    for (const Channel* channel : open_channels()) {
        const RxCall& call = *channel->call;
        const bool may_have_ended = call.losses_at_start != losses_ && !call.woken_worker;
        if (!call.confirmed || !is_worth_reporting(call) || call.given_up_at || may_have_ended ||
            counts_as_answered(call, Cut::trace_ended)) {
            continue;
        }
        RxCall copy = call;
        leave_unfinished(copy,
                         copy.is_served() ? workers_.settle_copy(copy, glance.now) : state_of_own_call(copy),
                         glance.now);
        write_figures(copy);
        glance.open_calls.push_back(std::move(copy.call));
        ++glance.open_calls_total;
    }
}

void RxTracker::finish(Time end) {
    for (Channel* channel : open_channels()) {
        cut_short(*channel, Cut::trace_ended, end);
    }
}

// A peer can invent connections at will, so those that the server is working for go last.
void RxTracker::make_room() {
    if (connections_.size() < most_connections) return;
    const auto worth = [](const auto& entry) {
        const auto& channels = entry.second->channels;
        const auto under_way = [](const Channel& channel) {
            return channel.call &&
                   (channel.call->worker || channel.call->woken_worker || channel.call->reply_begun) &&
                   !channel.call->outgoing.is_complete();
        };
        return std::pair(std::ranges::any_of(channels, under_way), entry.second->last_heard);
    };
    auto ordered = connections_in_order();
    std::ranges::stable_sort(ordered, {}, worth);
    ordered.resize(ordered.size() / 8);
    for (const auto& [key, connection] : ordered) {
        for (Channel& channel : connection->channels) {
            if (!channel.call) continue;
            if (channel.call->is_served() && channel.call->outgoing.is_complete()) {
                end_answered(channel);
            } else {
                ++outbox_.missed[Miss::evicted_calls];
                discard(channel);
            }
        }
        connections_.erase(key);
    }
}

}  // namespace rpcscope
