#include "correlate/rx_tracker.h"

#include "events/hash.h"

namespace rpcscope {
namespace {

// A first packet further into a call than a sender's window reaches cannot be merely out of order.
constexpr std::uint32_t widest_first_window = 255;

constexpr Duration notable_silence = std::chrono::milliseconds(50);

bool is_inbound(const RxMessage& message) {
    return message.transfer.direction == Direction::inbound;
}

bool is_served(const RxMessage& message) {
    return message.packet.from_client == is_inbound(message);
}

WakeCause wake_cause_of(const RxMessage& message) {
    if (!is_served(message)) return WakeCause::own_call;
    return std::holds_alternative<RxData>(message.packet.body) ? WakeCause::request_data
                                                               : WakeCause::acknowledgement;
}

}  // namespace

RxTracker::Connection& RxTracker::connection_of(const RxMessage& message) {
    const RxPacket& packet = message.packet;
    StableHash hash;
    hash.add(message.transfer.flow.socket).add(packet.epoch, packet.cid & ~RxPacket::channel_mask);
    hash.add(is_served(message) ? 1 : 0);
    if (!packet.may_change_address()) hash.add(message.transfer.flow.peer);
    if (const auto known = connections_.find(hash.value()); known != connections_.end())
        return *known->second;
    make_room();
    auto& connection = connections_[hash.value()] = std::make_unique<Connection>();
    connection->serial = ++connections_made_;
    return *connection;
}

void RxTracker::on(const RxMessage& message) {
    const RxPacket& packet = message.packet;
    const ThreadHandle thread = threads_.running(message.transfer.pid, message.transfer.tid, message.time);
    Connection& connection = connection_of(message);
    connection.last_heard = message.time;
    const auto* data = std::get_if<RxData>(&packet.body);

    bool follows_gap = false;
    if (is_inbound(message)) {
        if (is_served(message)) threads_.note_served(message.transfer);
        thread->has_read_call = true;
        thread->last_read = wake_cause_of(message);
        thread->start_afresh(message.time);
        workers_.note_other_read(thread->ref.tid);
        auto& newest = connection.newest_peer_serial;
        follows_gap = newest && comes_after(packet.serial, *newest + 1);
        if (!newest || comes_after(packet.serial, *newest))
            newest = packet.serial + (data != nullptr ? data->packets - 1 : 0);
    }
    if (packet.call_number == 0) return on_connection_packet(connection, message);

    Channel& channel = connection.channels.at(packet.cid & RxPacket::channel_mask);
    if (data != nullptr) return on_data(connection, channel, message, thread, follows_gap);
    if (!channel.call || channel.call_number != packet.call_number) return;
    channel.call->last_heard = message.time;
    if (is_inbound(message)) channel.call->last_peer_packet = message.time;
    if (!packet.from_client) channel.call->confirmed = true;
    if (std::holds_alternative<RxAck>(packet.body)) return on_ack(connection, channel, message);
    if (std::holds_alternative<RxAbort>(packet.body)) return on_abort(channel, message, thread);
    on_signal(channel, message);
}

void RxTracker::on_connection_packet(Connection& connection, const RxMessage& message) {
    if (std::holds_alternative<RxAbort>(message.packet.body)) {
        for (Channel& channel : connection.channels) {
            if (channel.call) on_abort(channel, message, nullptr);
        }
        return;
    }
    const auto* signal = std::get_if<RxSignal>(&message.packet.body);
    if (signal == nullptr || !is_served(message)) return;
    if (*signal == RxSignal::response) release_held_calls(connection, message);
    if (*signal != RxSignal::challenge) return;
    connection.awaits_proof = true;
    for (const Channel& channel : connection.channels) {
        if (channel.call && !channel.call->reply_begun) channel.call->held_back = true;
    }
}

void RxTracker::release_held_calls(Connection& connection, const RxMessage& message) {
    connection.awaits_proof = false;
    for (const Channel& channel : connection.channels) {
        if (!channel.call || !std::exchange(channel.call->held_back, false) || channel.call->reply_begun)
            continue;
        channel.call->ready_at = message.time;
        workers_.note_ready(channel.call, message.transfer.tid);
        threads_.find(message.transfer.tid)->last_read = WakeCause::new_call;
    }
}

void RxTracker::on_data(Connection& connection, Channel& channel, const RxMessage& message,
                        const ThreadHandle& thread, bool follows_gap) {
    const std::uint32_t number = message.packet.call_number;
    if (!channel.call_number || comes_after(number, *channel.call_number)) {
        if (channel.call) cut_short(channel, Cut::channel_reused, arrival_of(message.transfer));
        begin_call(connection, channel, message, thread);
    }
    if (!channel.call || channel.call_number != number) return count_late_resend(channel, message);

    const RxCallHandle call = channel.call;
    const auto& data = std::get<RxData>(message.packet.body);
    call->last_heard = message.time;
    if (!message.packet.from_client) call->confirmed = true;
    if (message.packet.from_client && data.sequence == 1 &&
        call->call.id.procedure.form == Procedure::Form::unseen) {
        call->call.id.procedure = data.procedure;
        call->call.object = data.volume;
    }
    const std::uint64_t bytes_before = call->incoming.bytes + call->outgoing.bytes;
    is_inbound(message) ? read_data(call, message, *thread, follows_gap) : send_data(call, message, thread);
    if (call->incoming.bytes + call->outgoing.bytes > bytes_before) call->last_progress = message.time;
    if (!call->is_served() && call->incoming.is_complete()) end_answered(channel);
}

void RxTracker::count_late_resend(Channel& channel, const RxMessage& message) {
    const auto kind =
        is_inbound(message) ? Incident::Kind::rx_resend_received : Incident::Kind::rx_resend_sent;
    const auto& data = std::get<RxData>(message.packet.body);
    std::uint32_t& highest = is_inbound(message) ? channel.highest_received : channel.highest_sent;
    for (std::uint32_t part = 0; part < data.packets; ++part) {
        // The rest of a window is still on its way when a call is aborted.
        if (channel.call_number == message.packet.call_number && comes_after(data.sequence + part, highest)) {
            highest = data.sequence + part;
        } else {
            outbox_.send(Incident{kind, message.transfer.flow, channel.procedure});
        }
    }
}

void RxTracker::begin_call(Connection& connection, Channel& channel, const RxMessage& message,
                           const ThreadHandle& thread) {
    const Transfer& transfer = message.transfer;
    const RxPacket& packet = message.packet;
    const auto& data = std::get<RxData>(packet.body);
    const bool first_on_channel = !channel.call_number;
    channel.call_number = packet.call_number;
    channel.call = std::make_shared<RxCall>();
    RxCall& call = *channel.call;
    call.call.id = {.serial = outbox_.next_serial(),
                    .role = is_served(message) ? Role::server : Role::client,
                    .pid = transfer.pid,
                    .flow = transfer.flow,
                    .procedure = data.procedure};
    call.call.object = data.volume;
    call.call.rx = RxDetails{.epoch = packet.epoch, .cid = packet.cid, .call_number = packet.call_number};
    call.call.start = is_inbound(message) ? arrival_of(transfer) : transfer.first_entered;
    call.clock = CallClock(call.call.start);
    call.ready_at = call.last_progress = call.call.start;
    call.losses_at_start = losses_;
    call.confirmed = message.known_service;

    const std::uint32_t furthest_start = is_inbound(message) && first_on_channel ? widest_first_window : 1;
    if (!packet.from_client ||
        (data.sequence > furthest_start && (first_on_channel || !is_inbound(message)))) {
        call.joined_at = data.sequence;
        call.call.arrival_seen = false;
        call.reply_begun = !packet.from_client && call.is_served() && data.sequence > 1;
        is_inbound(message) ? call.incoming.join_at(data.sequence) : call.outgoing.join_at(data.sequence);
    } else if (call.is_served()) {
        call.call.arrival_seen = transfer.first_arrived.has_value();
        call.held_back = connection.awaits_proof;
        call.reader_tid = transfer.tid;
        threads_.note_blocked_reader(*thread, call.call.start, transfer.first_returned, call.clock.account);
        call.clock.advance(Phase::socket_queue, transfer.first_returned);
    } else {
        call.worker = thread;
        call.awaited_as = thread->await(call.call.id);
        workers_.note_own_call(channel.call);
        call.call.parent = threads_.ask_work(*thread, message.time);
    }
}

void RxTracker::read_data(const RxCallHandle& call, const RxMessage& message, Thread& reader,
                          bool follows_gap) {
    const Transfer& transfer = message.transfer;
    const bool had_first_packet = call->incoming.has_first_packet();
    const Duration silence = arrival_of(transfer) - call->last_data_arrived.value_or(arrival_of(transfer));
    if (!call->incoming.is_complete() && silence >= notable_silence) call->long_silences += silence;
    call->last_data_arrived = arrival_of(transfer);
    call->last_peer_packet = message.time;
    call->incoming.on_data(std::get<RxData>(message.packet.body), message.packet.serial, arrival_of(transfer),
                           follows_gap);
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
        threads_.note_blocked_reader(reader, call->clock.now(), message.time, call->clock.account);
        call->clock.advance(Phase::socket_queue, message.time);
    }
    call->clock.advance(Phase::receive, message.time);
}

void RxTracker::send_data(const RxCallHandle& call, const RxMessage& message, const ThreadHandle& sender) {
    const Transfer& transfer = message.transfer;
    if (call->is_served() && !call->reply_begun) workers_.begin_reply(call, sender, transfer.first_entered);
    const bool request_was_sent = call->outgoing.is_complete();
    const Duration silence = workers_.note_data(*call, *sender, transfer);
    call->outgoing.on_data(std::get<RxData>(message.packet.body), message.packet.serial,
                           transfer.last_entered, silence);
    call->last_data_entered = transfer.last_entered;
    call->last_data_returned = std::max(call->last_data_returned, transfer.last_returned);
    if (!call->is_served() && !call->reply_begun && !request_was_sent) call->clock.send_request(transfer);
    if (call->is_served() && silence >= notable_silence) call->long_silences += silence;
}

void RxTracker::on_ack(Connection& connection, Channel& channel, const RxMessage& message) {
    RxCall& call = *channel.call;
    const auto& ack = std::get<RxAck>(message.packet.body);
    if (!is_inbound(message)) {
        if (call.incoming.on_own_ack(ack)) return pass_unseen_packets(channel, message.time);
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
    if (call.is_served() && call.outgoing.is_consumed()) end_answered(channel);
}

void RxTracker::pass_unseen_packets(Channel& channel, Time time) {
    ++outbox_.missed[Miss::resyncs];
    RxCall& call = *channel.call;
    if (!call.incoming.is_complete()) return;
    if (!call.is_served()) return end_answered(channel);
    call.request_whole_at = std::min(time, call.last_data_arrived.value_or(time));
}

void RxTracker::on_abort(Channel& channel, const RxMessage& message, const ThreadHandle& thread) {
    RxCall& call = *channel.call;
    const Transfer& transfer = message.transfer;
    // The reply has gone out whole, so this says what the client made of it and not how it was served.
    if (call.is_served() && is_inbound(message) && call.outgoing.is_complete() &&
        !call.outgoing.owes_resend()) {
        return end_answered(channel);
    }
    if (!call.is_served()) {
        const bool is_reply = is_inbound(message) && !call.reply_begun;
        call.clock.advance(call.reply_begun ? Phase::receive : Phase::downstream,
                           is_reply ? arrival_of(transfer) : message.time);
        call.clock.advance(Phase::socket_queue, message.time);
    } else if (!is_inbound(message) && !call.reply_begun && thread) {
        workers_.abort(channel.call, thread, message.time);
    } else {
        workers_.settle(call, message.time);
    }
    if (!is_inbound(message)) call.clock.send(transfer);
    call.call.status = {Status::Table::rx, std::get<RxAbort>(message.packet.body).code};
    report(channel, call.call.status.code == 0 ? Outcome::answered : Outcome::aborted);
}

void RxTracker::on_signal(Channel& channel, const RxMessage& message) {
    RxCall& call = *channel.call;
    const RxSignal signal = std::get<RxSignal>(message.packet.body);
    if (signal == RxSignal::busy) {
        ++call.call.rx->busy_packets;
        // The server has thrown the packets away, so their next copies are no duplicates.
        if (call.is_served() && !call.reply_begun) call.incoming = {};
    } else if (signal == RxSignal::ack_all && is_inbound(message)) {
        call.outgoing.on_implicit_ack(arrival_of(message.transfer));
        if (call.is_served() && call.outgoing.is_complete()) end_answered(channel);
    }
}

}  // namespace rpcscope
