#include "correlate/rx/rx_matcher.h"

namespace rpcscope::correlate {
namespace {

// A first packet further into a call than a sender's window reaches cannot be merely out of order.
constexpr std::uint32_t widest_first_window = 255;
// A call that was under way at the end of a gap shows itself within this time.
constexpr Duration longest_healthy_silence = std::chrono::seconds(1);

bool is_inbound(const RxMessage& message) {
    return message.transfer.direction == Direction::inbound;
}

WakeCause wake_cause_of(const RxMessage& message) {
    if (!is_served(message)) return WakeCause::own_call;
    return std::holds_alternative<RxData>(message.packet.body) ? WakeCause::request_data
                                                               : WakeCause::acknowledgement;
}

}  // namespace

RxConnection& RxMatcher::connection_of(const RxMessage& message) {
    if (RxConnection* known = connections_.find(message)) return *known;
    if (connections_.is_full()) {
        for (const RxConnection* connection : to_evict(connections_.least_needed_first()))
            drop(*connection, Cut::evicted, message.time);
    }
    return connections_.add(message);
}

void RxMatcher::on(const RxMessage& message) {
    const RxPacket& packet = message.packet;
    const ThreadHandle thread =
        threads_.table().running(message.transfer.pid, message.transfer.tid, message.time);
    if (std::holds_alternative<RxRequest>(packet.body)) return subjects_.note_unsealed(message);
    RxConnection& connection = connection_of(message);
    connection.last_activity = message.time;
    const auto* data = std::get_if<RxData>(&packet.body);

    bool follows_gap = false;
    if (is_inbound(message)) {
        if (is_served(message)) threads_.note_served(message.transfer);
        thread->has_read_call = true;
        thread->last_read = wake_cause_of(message);
        thread->trim_history(message.time);
        workers_.note_other_read(thread->ref.tid);
        follows_gap = connection.note_serial(message);
        connection.unanswered.reset();
    } else if (packet.from_client && !connection.unanswered) {
        connection.unanswered = {message.transfer.pid, message.transfer.flow.peer};
        connection.unanswered_since = message.time;
    }
    if (packet.call_number == 0) return on_connection_packet(connection, message);

    RxChannel& channel = connection.channel_of(packet);
    if (data != nullptr) return on_data(connection, channel, message, thread, follows_gap);
    if (!channel.call_number && packet.from_client && !is_inbound(message))
        channel.pinged_call = packet.call_number;
    if (!channel.call || channel.call_number != packet.call_number) return;
    channel.call->last_activity = message.time;
    if (is_inbound(message)) note_packet(*channel.call, message, thread, follows_gap);
    if (!packet.from_client) channel.call->confirmed = true;
    if (std::holds_alternative<RxAck>(packet.body)) return on_ack(connection, *channel.call, message);
    if (std::holds_alternative<RxAbort>(packet.body)) return on_abort(*channel.call, message, thread);
    on_signal(*channel.call, message);
}

void RxMatcher::note_packet(RxCall& call, const RxMessage& message, const ThreadHandle& thread,
                            bool follows_gap) {
    if (threads_.are_visible()) call.listener = thread;
    call.note_read(threads_.accountant(), message.transfer, follows_gap);
}

std::vector<SilentPeer> RxMatcher::silent_peers(Time now) const {
    constexpr Duration shortest_silence = std::chrono::seconds(1);
    // Rx pings every few seconds for as long as it waits.
    constexpr Duration longest_pause = std::chrono::seconds(15);
    std::vector<SilentPeer> peers;
    for (const RxConnection* connection : connections_.oldest_first()) {
        const Duration silence = connection->last_activity - connection->unanswered_since;
        if (connection->unanswered && silence >= shortest_silence &&
            now - connection->last_activity < longest_pause)
            peers.emplace_back(*connection->unanswered).silence = now - connection->unanswered_since;
    }
    return peers;
}

void RxMatcher::on_connection_packet(RxConnection& connection, const RxMessage& message) {
    if (std::holds_alternative<RxAbort>(message.packet.body)) {
        for (RxChannel& channel : connection.channels) {
            if (channel.call) on_abort(*channel.call, message, nullptr);
        }
        return;
    }
    const auto* signal = std::get_if<RxSignal>(&message.packet.body);
    if (signal == nullptr || !is_served(message)) return;
    if (*signal == RxSignal::response) release_held_calls(connection, message);
    if (*signal != RxSignal::challenge) return;
    connection.awaits_proof = true;
    for (const RxChannel& channel : connection.channels) {
        if (channel.call && !channel.call->reply_begun) channel.call->held_back = true;
    }
}

void RxMatcher::release_held_calls(RxConnection& connection, const RxMessage& message) {
    connection.awaits_proof = false;
    for (const RxChannel& channel : connection.channels) {
        if (!channel.call || !std::exchange(channel.call->held_back, false) || channel.call->reply_begun)
            continue;
        channel.call->ready_at = message.time;
        workers_.note_ready(channel.call, message.transfer.tid);
        threads_.table().find(message.transfer.tid)->last_read = WakeCause::new_call;
    }
}

void RxMatcher::on_data(RxConnection& connection, RxChannel& channel, const RxMessage& message,
                        const ThreadHandle& thread, bool follows_gap) {
    const std::uint32_t number = message.packet.call_number;
    if (!channel.call_number || comes_after(number, *channel.call_number)) {
        if (channel.call) cut_short(*channel.call, Cut::channel_reused, arrival_of(message.transfer));
        begin_call(connection, channel, message, thread);
    }
    if (!channel.call || channel.call_number != number) return count_late_resend(channel, message);

    const RxCallHandle call = channel.call;
    const auto& data = std::get<RxData>(message.packet.body);
    call->last_activity = message.time;
    if (!message.packet.from_client) call->confirmed = true;
    if (data.sequence == 1) subjects_.note_first_packet(*call, message);
    const std::uint64_t bytes_before = call->incoming.bytes + call->outgoing.bytes;
    if (is_inbound(message)) note_packet(*call, message, thread, follows_gap);
    is_inbound(message) ? read_data(call, message, *thread, follows_gap) : send_data(call, message, thread);
    if (call->incoming.bytes + call->outgoing.bytes > bytes_before) call->last_progress = message.time;
    if (!call->is_served() && call->incoming.is_complete()) end_answered(*call);
}

void RxMatcher::count_late_resend(RxChannel& channel, const RxMessage& message) {
    const auto kind =
        is_inbound(message) ? Retransmission::Kind::rx_resend_received : Retransmission::Kind::rx_resend_sent;
    const auto& data = std::get<RxData>(message.packet.body);
    std::uint32_t& highest = is_inbound(message) ? channel.highest_received : channel.highest_sent;
    for (std::uint32_t part = 0; part < data.packets; ++part) {
        // The rest of a window is still on its way when a call is aborted.
        if (channel.call_number == message.packet.call_number && comes_after(data.sequence + part, highest)) {
            highest = data.sequence + part;
        } else {
            results_.send(Retransmission{kind, message.transfer.flow, channel.procedure});
        }
    }
}

void RxMatcher::begin_call(RxConnection& connection, RxChannel& channel, const RxMessage& message,
                           const ThreadHandle& thread) {
    const Transfer& transfer = message.transfer;
    const RxPacket& packet = message.packet;
    const auto& data = std::get<RxData>(packet.body);
    const bool first_on_channel = !channel.call_number;
    channel.call_number = packet.call_number;
    channel.call = make_call<RxCall>();
    RxCall& call = *channel.call;
    call.connection = &connection;
    call.channel = &channel;
    const Role role = is_served(message) ? Role::server : Role::client;
    open(call, {0, role, transfer.pid, transfer.flow, data.procedure}, transfer, message.known_service);
    call.call.rx = RxDetails{.epoch = packet.epoch, .cid = packet.cid, .call_number = packet.call_number};
    call.last_progress = call.call.start;

    call.may_span_gap = window_began_ && message.time - *window_began_ < longest_healthy_silence;
    const std::uint32_t furthest_start =
        is_inbound(message) && first_on_channel && !call.may_span_gap ? widest_first_window : 1;
    // After its pings this is a resend, and the thread that makes it is Rx's timer, not the caller.
    if (!packet.from_client || channel.pinged_call == packet.call_number ||
        (data.sequence > furthest_start && (first_on_channel || !is_inbound(message)))) {
        call.joined_at = data.sequence;
        call.call.arrival_seen = false;
        call.reply_begun = !packet.from_client && call.is_served() && data.sequence > 1;
        is_inbound(message) ? call.incoming.join_at(data.sequence) : call.outgoing.join_at(data.sequence);
    } else if (call.is_served()) {
        call.held_back = connection.awaits_proof;
        call.reader_tid = transfer.tid;
        begin_served(call, transfer, *thread);
    } else {
        begin_own(call, thread, message.time);
        workers_.note_own_call(channel.call);
    }
}

void RxMatcher::read_data(const RxCallHandle& call, const RxMessage& message, Thread& reader,
                          bool follows_gap) {
    const Transfer& transfer = message.transfer;
    const bool had_first_packet = call->incoming.has_first_packet();
    const Duration silence = arrival_of(transfer) - call->last_data_arrived.value_or(arrival_of(transfer));
    if (!call->incoming.is_complete() && silence >= notable_silence)
        add_silence(call->long_silences, silence);
    const bool has_lost = call->connection->has_lost_since(call->last_progress);
    const SerialGap earlier_gap = has_lost ? SerialGap::earlier : SerialGap::none;
    call->last_data_arrived = arrival_of(transfer);
    call->incoming.on_data(std::get<RxData>(message.packet.body), message.packet.serial, arrival_of(transfer),
                           follows_gap ? SerialGap::just_before : earlier_gap);
    if (call->is_served()) {
        if (call->incoming.is_complete() && !call->request_whole_at) call->request_whole_at = message.time;
        if (had_first_packet || !call->incoming.has_first_packet()) return;
        // After a BUSY the call was waiting for its channel, and not for the rest of itself.
        if (call->call.rx->busy_packets > 0) call->clock.advance(Phase::wait, message.time);
        call->ready_at = message.time;
        reader.last_read = WakeCause::new_call;
        return workers_.note_ready(call, transfer.tid);
    }
    if (!std::exchange(call->reply_begun, true)) {
        call->outgoing.on_implicit_ack(arrival_of(transfer));
        call->clock.advance(Phase::downstream, arrival_of(transfer));
        call->clock.wait_for_read(threads_.accountant(), reader, transfer);
    }
    call->clock.advance(Phase::receive, message.time);
}

void RxMatcher::send_data(const RxCallHandle& call, const RxMessage& message, const ThreadHandle& sender) {
    const Transfer& transfer = message.transfer;
    if (call->is_served() && !call->reply_begun) workers_.begin_reply(call, sender, transfer.first_entered);
    const bool request_was_sent = call->outgoing.is_complete();
    const Duration silence = workers_.note_data(*call, *sender, transfer);
    call->outgoing.on_data(std::get<RxData>(message.packet.body), message.packet.serial,
                           transfer.last_entered, silence);
    call->last_data_entered = transfer.last_entered;
    call->last_data_returned = std::max(call->last_data_returned, transfer.last_returned);
    if (!call->is_served() && !call->reply_begun && !request_was_sent) call->clock.send_request(transfer);
    call->note_silence(threads_.accountant(), silence, transfer.last_entered);
}

void RxMatcher::on_ack(RxConnection& connection, RxCall& call, const RxMessage& message) {
    const auto& ack = std::get<RxAck>(message.packet.body);
    if (!is_inbound(message)) {
        if (call.incoming.on_own_ack(ack)) return pass_unseen_packets(call, message.time);
        if (ack.reason != RxAck::Reason::ping) return;
        call.outgoing.on_ping(message.packet.serial, message.time);
        // The listener pings to check that it can reach a new peer. Keep-alives come from another thread.
        if (!call.reply_begun && !call.woken_worker && call.reader_tid == message.transfer.tid) {
            call.held_back = connection.awaits_proof = true;
        }
        return;
    }
    if (ack.reason == RxAck::Reason::ping_response && connection.awaits_proof)
        release_held_calls(connection, message);
    call.outgoing.on_ack(ack, arrival_of(message.transfer));
    if (call.is_served() && call.outgoing.is_consumed()) return end_answered(call);
    if (call.reply_begun && !call.target_owes_since && !call.outgoing.has_unacknowledged() &&
        !call.outgoing.is_held_by_receiver())
        call.target_owes_since = message.time;
}

void RxMatcher::pass_unseen_packets(RxCall& call, Time time) {
    ++results_.missed[Miss::resyncs];
    if (!call.incoming.is_complete()) return;
    if (!call.is_served()) return end_answered(call);
    call.request_whole_at = std::min(time, call.last_data_arrived.value_or(time));
}

void RxMatcher::on_abort(RxCall& call, const RxMessage& message, const ThreadHandle& thread) {
    const Transfer& transfer = message.transfer;
    // The reply has gone out whole, so this says what the client made of it and not how it was served.
    if (is_inbound(message) && call.is_fully_sent()) return end_answered(call);
    if (!call.is_served()) {
        const bool is_reply = is_inbound(message) && !call.reply_begun;
        call.clock.advance(call.reply_begun ? Phase::receive : Phase::downstream,
                           is_reply ? arrival_of(transfer) : message.time);
        call.clock.advance(Phase::socket_queue, message.time);
    } else if (!is_inbound(message) && !call.reply_begun && thread) {
        workers_.abort(call.channel->call, thread, message.time);
    } else {
        workers_.settle(call, message.time);
    }
    if (!is_inbound(message)) call.clock.send(transfer);
    const auto& abort = std::get<RxAbort>(message.packet.body);
    call.call.status = {abort.is_yfs_rxgk ? Status::Table::yfs_rxgk : Status::Table::rx, abort.code};
    report(call, abort.is_success() ? Outcome::answered : Outcome::aborted);
}

void RxMatcher::on_signal(RxCall& call, const RxMessage& message) {
    const RxSignal signal = std::get<RxSignal>(message.packet.body);
    if (signal == RxSignal::busy) {
        ++call.call.rx->busy_packets;
        // The server has thrown the packets away, so their next copies are no duplicates.
        if (call.is_served() && !call.reply_begun) call.incoming = {};
    } else if (signal == RxSignal::ack_all && is_inbound(message)) {
        call.outgoing.on_implicit_ack(arrival_of(message.transfer));
        if (call.is_served() && call.outgoing.is_complete()) end_answered(call);
    }
}

OpenCall* RxMatcher::call_of(const RxMessage& message) const {
    if (std::holds_alternative<RxRequest>(message.packet.body)) return nullptr;
    RxConnection* connection = connections_.find(message);
    if (connection == nullptr) return nullptr;
    const RxChannel& channel = connection->channel_of(message.packet);
    return channel.call_number == message.packet.call_number ? channel.call.get() : nullptr;
}

std::vector<OpenCallHandle> RxMatcher::all_calls() const {
    std::vector<OpenCallHandle> calls;
    for (const RxConnection* connection : connections_.oldest_first()) {
        for (const RxChannel& channel : connection->channels) {
            if (channel.call) calls.push_back(channel.call);
        }
    }
    return calls;
}

PresumedCalls RxMatcher::presumed_calls(Time now) const {
    PresumedCalls calls;
    for (const OpenCallHandle& call : all_calls()) {
        if (const Thread* worker = workers_.likely_worker(static_cast<RxCall&>(*call), now))
            calls.insert_or_assign(worker->ref.tid, call->call.id);
    }
    return calls;
}

void RxMatcher::assign_presumed_calls(Time end) {
    for (const OpenCallHandle& call : all_calls()) {
        if (Thread* worker = workers_.likely_worker(static_cast<RxCall&>(*call), end))
            worker->serve(&call->call.id, threads_.accountant().last_idle_end(*worker, end));
    }
}

bool RxMatcher::is_in_flight(const OpenCall& open_call, Time /*now*/) const {
    const auto& call = static_cast<const RxCall&>(open_call);
    return call.confirmed && call.is_worth_reporting() && !call.given_up_at &&
           !counts_as_answered(call, Cut::trace_ended);
}

Call RxMatcher::record_so_far(const Accountant& accountant, const OpenCall& call, Time now) const {
    RxCall copy = static_cast<const RxCall&>(call);
    copy.leave_unfinished(accountant, workers_.settle_copy(accountant, copy, now), now);
    copy.write_figures();
    return std::move(copy.call);
}

// A client acknowledges a reply with its next call, or only after a delay, and a capture may lack it.
bool RxMatcher::counts_as_answered(const RxCall& call, Cut cut) const {
    const bool may_yet_be_acknowledged = (cut == Cut::trace_ended || cut == Cut::process_exited) &&
                                         (call.outgoing.resends == 0 || results_.is_on_wire());
    return call.is_fully_sent() && (!call.outgoing.has_unacknowledged() || may_yet_be_acknowledged);
}

void RxMatcher::cut_short(OpenCall& open_call, Cut cut, Time now) {
    auto& call = static_cast<RxCall&>(open_call);
    if (cut == Cut::evicted) {
        if (call.is_served() && call.outgoing.is_complete()) return end_answered(call);
        ++results_.missed[Miss::evicted_calls];
        return discard(call);
    }
    if (call.given_up_at) {
        cut = Cut::silence;
        now = *call.given_up_at;
    }
    if (cut == Cut::channel_reused && call.is_fully_sent()) call.outgoing.on_implicit_ack(now);
    if (counts_as_answered(call, cut)) return end_answered(call);
    call.leave_unfinished(threads_.accountant(),
                          call.is_served() ? workers_.settle(call, now) : call.state_by_packets(), now);
    if (cut != Cut::trace_ended) call.call.open_state.reset();
    report(call, cut == Cut::trace_ended ? Outcome::open : Outcome::unanswered);
}

void RxMatcher::drop_calls(Miss reason, Time /*now*/) {
    for (const RxConnection* connection : connections_.oldest_first()) {
        for (const RxChannel& channel : connection->channels) {
            if (!channel.call) continue;
            RxCall& call = *channel.call;
            if (counts_as_answered(call, Cut::trace_ended)) {
                end_answered(call);
            } else {
                if (!call.joined_at) ++results_.missed[reason];
                discard(call);
            }
        }
        connections_.remove(*connection);
    }
}

void RxMatcher::forget_stale(Time now) {
    for (const RxConnection* connection : connections_.oldest_first()) {
        if (now - connection->last_activity >= longest_silence) drop(*connection, Cut::silence, now);
    }
}

void RxMatcher::drop(const RxConnection& connection, Cut cut, Time now) {
    for (const RxChannel& channel : connection.channels) {
        if (channel.call) cut_short(*channel.call, cut, now);
    }
    connections_.remove(connection);
}

void RxMatcher::end_answered(RxCall& call) {
    if (call.is_served()) {
        workers_.release(call, call.last_data_returned);
        call.clock.advance(Phase::send, call.last_data_returned);
    }
    call.call.status = {Status::Table::rx, 0};
    report(call, Outcome::answered);
}

void RxMatcher::report(RxCall& call, Outcome outcome) {
    if (!call.confirmed) {
        ++results_.missed[Miss::unconfirmed_calls];
    } else if (!call.is_worth_reporting()) {
        ++results_.missed[Miss::unmatched_replies];
    } else {
        call.write_figures();
        call.call.outcome = outcome;
        results_.send(call.call);
    }
    // These are left only if the call has no record to hold them.
    for (std::uint32_t resend = 0; resend < call.outgoing.resends; ++resend)
        results_.send(
            Retransmission{Retransmission::Kind::rx_resend_sent, call.call.id.flow, call.call.id.procedure});
    discard(call);
}

void RxMatcher::discard(RxCall& call) {
    close(call);
    subjects_.forget(call);
    for (const ThreadHandle& thread : {call.worker, call.woken_worker}) {
        if (thread && thread->serving() == &call.call.id) thread->serve(nullptr, call.last_activity);
    }
    RxChannel& channel = *call.channel;
    channel.procedure = call.call.id.procedure;
    channel.highest_received = call.incoming.highest_seen();
    channel.highest_sent = call.outgoing.highest_sent();
    channel.call = nullptr;
}

}  // namespace rpcscope::correlate
