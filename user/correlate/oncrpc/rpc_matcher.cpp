#include "correlate/oncrpc/rpc_matcher.h"

#include "correlate/calls/hand_off_model.h"

namespace rpcscope::correlate {
namespace {

using Progress = RpcMessage::Progress;
using Stage = OpenCall::Stage;

constexpr std::size_t most_open_calls = 112 * 1024;

std::size_t index_of(Direction direction) {
    return static_cast<std::size_t>(direction);
}

/// The role of the call that a message belongs to.
Role role_of(const RpcMessage& message) {
    const bool is_call = std::holds_alternative<RpcCallHeader>(message.header);
    return is_call == (message.transfer.direction == Direction::inbound) ? Role::server : Role::client;
}

RpcCall::Route route_of(const RpcMessage& message, std::uint32_t xid) {
    return RpcTable::route_of({0, role_of(message), message.transfer.pid, message.transfer.flow, {}, xid});
}

}  // namespace

void RpcMatcher::on(const OrdinaryCall& event) {
    const RpcMessage request = request_of(event);
    const Transfer& read = request.transfer;
    const ThreadHandle& thread = threads_.table().running(event.pid, event.tid, event.last_read);
    threads_.inboxes().note_read(read);
    threads_.note_served(read);
    workers_.note_read(*thread, read);

    const CallRef id{0, Role::server, event.pid, event.flow, event.call.procedure, event.call.xid};
    const RpcCall::Route route = RpcTable::route_of(id);
    const std::uint64_t slot_key = RpcTable::slot_key_of(event.call, id);
    Connection& connection = connections_.touch(event.flow.socket);
    if (!connection.closed_at && !connection.backlog.is_blocked() && table_.is_new(id, route, slot_key)) {
        connection.confirmed[index_of(Direction::inbound)] = true;
        table_.remember_answer(id, route, event.reply.sequence_failed ? 0 : slot_key);
        return ordinary_.report(event, read, *thread, connection.backlog);
    }
    // It is a copy, or its connection is in trouble. Any unfinished call of the connection is a later one.
    const ThreadHandle worker = thread;
    if (const RpcCallHandle call = begin_call(request, event.call, worker))
        take_request(call, request, worker);
    if (event.run_queue > Duration{}) {
        worker->begin_pause(Pause::Kind::preempted, event.time - event.run_queue);
        worker->end_pause({.time = event.time});
    }
    on(reply_of(event));
}

void RpcMatcher::on(const RpcMessage& message) {
    const ThreadHandle thread =
        threads_.table().running(message.transfer.pid, message.transfer.tid, message.time);
    if (const auto* call = std::get_if<RpcCallHeader>(&message.header)) {
        on_call(message, *call, thread);
    } else {
        on_reply(message, std::get<RpcReplyHeader>(message.header), thread);
    }
}

void RpcMatcher::on_call(const RpcMessage& message, const RpcCallHeader& header, const ThreadHandle& thread) {
    const Transfer& transfer = message.transfer;
    const bool served = transfer.direction == Direction::inbound;
    if (served) {
        threads_.note_served(transfer);
        workers_.note_read(*thread, transfer);
    }
    RpcCallHandle call =
        std::move(connections_.touch(transfer.flow.socket).unfinished[index_of(transfer.direction)]);
    const bool continues = call && message.progress == Progress::finished && call->call.id.xid == header.xid;
    // A server can refuse a call before it has read all of it.
    if (continues && call->stage == Stage::ended) return;
    if (call && call->stage != Stage::ended && !continues)
        leave_out(*call, Miss::uncertain_calls, message.time);
    if (!call || call->stage == Stage::ended) call = begin_call(message, header, thread);
    if (call) take_request(call, message, thread);
}

void RpcMatcher::take_request(const RpcCallHandle& call, const RpcMessage& message,
                              const ThreadHandle& thread) {
    const Transfer& transfer = message.transfer;
    const auto& header = std::get<RpcCallHeader>(message.header);
    // The head can grow between the two events of one message.
    describe_request(call->call, header, transfer.bytes);
    call->bytes_to_come = message.bytes_to_come;
    call->last_activity = message.time;
    if (message.progress == Progress::begun) {
        connections_.touch(transfer.flow.socket).unfinished[index_of(transfer.direction)] = call;
    } else if (transfer.direction == Direction::inbound) {
        if (call->stage != Stage::receiving) return;
        call->finish_receiving(threads_.accountant(), transfer, *thread);
        workers_.assign(call, thread);
    } else {
        call->clock.send_request(transfer);
        call->stage = Stage::left;
    }
}

// Null if the message is a copy of an open call, or the first part of one.
RpcCallHandle RpcMatcher::begin_call(const RpcMessage& message, const RpcCallHeader& header,
                                     const ThreadHandle& thread) {
    const Transfer& transfer = message.transfer;
    const Role role = role_of(message);
    const CallRef id{0, role, transfer.pid, transfer.flow, header.procedure, header.xid};
    const RpcCall::Route route = RpcTable::route_of(id);
    const std::uint64_t slot_key = RpcTable::slot_key_of(header, id);

    const bool confirmed = is_confirmed(message);
    RpcCallHandle original = table_.find_original(id, route, slot_key);
    // If it was answered unseen, a new connection has only used its XID again.
    if (original && confirmed && original->closed_at && original->reply_may_be_lost &&
        !is_being_worked_on(*original, message.time))
        leave_out(*std::exchange(original, nullptr), Miss::uncertain_calls, message.time);
    if (const RpcCallHandle occupant = table_.find(route)) {
        // What may be file data must not touch a real call.
        if (!confirmed) {
            ++results_.missed[Miss::unconfirmed_calls];
            return nullptr;
        }
        // The same XID for another procedure: there is no telling which of the two a reply would be for.
        if (occupant != original) leave_out(*occupant, Miss::uncertain_calls, message.time);
    }
    if (original) {
        if (message.progress == Progress::begun) return nullptr;
        continue_with_copy(original, message, thread);
        attach(original, message, route);
        return nullptr;
    }
    make_room(message.time);

    auto call = make_call<RpcCall>();
    open(*call, id, transfer, confirmed);
    call->slot_key = slot_key;
    // It has come too late to be put in order.
    call->reply_may_be_lost = message.time < latest_stray_reply_;
    call->is_replay = table_.was_answered(id, route, slot_key);
    if (role == Role::server) {
        begin_served(*call, transfer, *thread);
    } else {
        call->stage = Stage::sending;
        begin_own(*call, thread, message.time);
    }
    attach(call, message, route);
    return call;
}

void RpcMatcher::attach(const RpcCallHandle& call, const RpcMessage& message, const RpcCall::Route& route) {
    const bool is_new_route = table_.add(call, route);
    if (message.transfer.flow.transport != Transport::tcp) return;
    Connection& connection = connections_.touch(route.socket);
    auto& calls = connection.calls[index_of(message.transfer.direction)];
    while (!calls.empty() && calls.back().expired()) calls.pop_back();
    if (calls.size() == calls.capacity()) {
        std::erase_if(calls, [](const auto& earlier) { return earlier.expired(); });
        calls.reserve(2 * calls.size() + 1);
    }
    if (is_new_route) calls.push_back(call);
    if (connection.closed_at || message.connection_closing) mark_closed(call, message.time);
}

void RpcMatcher::continue_with_copy(const RpcCallHandle& call, const RpcMessage& message,
                                    const ThreadHandle& thread) {
    const Transfer& copy = message.transfer;
    const bool was_cut_off = call->closed_at.has_value();
    ++call->call.resends;
    call->last_activity = message.time;
    table_.adopt(*call);
    call->closed_at.reset();
    if (call->call.id.role == Role::client) {
        // Whether the first copy got through cannot be seen from this side, unless its connection broke.
        call->clock.advance(was_cut_off ? Phase::retransmit : Phase::downstream, copy.first_entered);
        call->clock.send_request(copy);
        return;
    }
    if (workers_.is_held(*call, message.time) || (call->stage == Stage::sending && !was_cut_off)) return;
    workers_.settle(*call, start_of(copy), nullptr);
    workers_.release(*call, message.time);

    const Duration silence = std::max(start_of(copy) - call->clock.now(), Duration{});
    call->clock.advance(was_cut_off ? Phase::retransmit : Phase::unattributed, start_of(copy));
    if (!was_cut_off) call->silence_before_copy += silence;
    call->clock.advance(Phase::socket_queue, copy.first_returned);
    call->clock.advance(Phase::receive, copy.last_returned);
    call->ready_at = call->clock.now();
    call->call.request_bytes = copy.bytes;
    workers_.assign(call, thread);
}

void RpcMatcher::on_reply(const RpcMessage& message, const RpcReplyHeader& header,
                          const ThreadHandle& thread) {
    const Transfer& transfer = message.transfer;
    const bool served = transfer.direction == Direction::outbound;
    const RpcCall::Route route = route_of(message, header.xid);
    RpcCallHandle call = table_.find(route);
    // The client has given up on this connection, or NFSv4.1 is telling a copy that the call is in progress.
    const bool more_to_come =
        call && call->call.resends > call->interim_replies &&
        (header.sequence_failed ? call->slot_key != 0
                                : message.connection_closing && call->routes.back().socket != route.socket);
    RpcCall* answered = more_to_come ? nullptr : call.get();

    Connection& connection = connections_.touch(transfer.flow.socket);
    if (served && (message.progress != Progress::finished ||
                   (answered != nullptr && answered->stage != Stage::sending))) {
        begin_reply(answered, *thread, transfer, connection.backlog);
    }
    if (answered != nullptr && !served) read_reply(*answered, transfer, *thread);
    if (answered != nullptr) {
        answered->confirmed = true;
        answered->last_activity = message.time;
        connection.confirmed[index_of(served ? Direction::inbound : Direction::outbound)] = true;
    }
    if (message.progress == Progress::begun) return;

    if (served) {
        InlineModel::end_reply(*thread, transfer, connection.backlog);
        thread->last_replied_to = call ? std::optional(call->call.id) : std::nullopt;
    }
    if (served && answered != nullptr) {
        call->call.held_by_peer += connection.backlog.blocked_between(call->ready_at, transfer.last_returned);
        call->excuse_peer(threads_.accountant(), connection.backlog, message.time);
    }
    if (more_to_come) {
        ++call->interim_replies;
        return results_.send(
            Retransmission{Retransmission::Kind::duplicate_reply, transfer.flow, call->call.id.procedure});
    }
    if (!call) {
        latest_stray_reply_ = std::max(latest_stray_reply_, message.time);
        return on_stray_reply(transfer, route);
    }

    if (served) call->clock.send(transfer);
    call->clock.advance(Phase::receive, transfer.last_returned);
    // The rest of the request was spliced away or refused, and no read of it will be seen.
    call->call.request_bytes += call->bytes_to_come;
    describe_reply(call->call, header, transfer.bytes, message.round_trip);
    if (call->is_replay)
        results_.send(
            Retransmission{Retransmission::Kind::duplicate_reply, transfer.flow, call->call.id.procedure});
    table_.remember_answer(*call, !header.sequence_failed);
    report(*call, Outcome::answered, message.time);
}

// `call` is null for a reply that matches none.
void RpcMatcher::begin_reply(RpcCall* call, Thread& sender, const Transfer& reply, SendBacklog& backlog) {
    const Time begin = reply.first_entered;
    // A reply to a call from before the trace says nothing about who read that call.
    if (call == nullptr) {
        if (threads_.are_visible()) workers_.begin_reply(nullptr, sender, reply, backlog);
        return;
    }
    if (threads_.are_visible()) {
        threads_.table().note_reply(sender,
                                    sender.has_read_call ? ThreadModel::inline_calls : ThreadModel::hand_off);
        const bool own_call = workers_.begin_reply(call, sender, reply, backlog);
        if (threads_.table().model_of(sender.ref.pid) == ThreadModel::hand_off) {
            // A wait that began before the call was read cannot have been for it.
            sender.vote_on_pauses(sender.last_reply_end, call->ready_at, true);
            if (call->call.resends == 0 && call->stage != Stage::receiving)
                call->clock.rewind_to_read(call->ready_at);
            hand_off::charge(threads_, *call, sender, backlog.first_try(sender.ref.tid, begin));
        } else {
            workers_.charge(*call, sender, begin, backlog);
        }
        if (own_call) call->clock.reassign(Phase::unattributed, Phase::retransmit, call->silence_before_copy);
        workers_.release(*call, reply.last_returned);
    } else {
        call->clock.advance(Phase::unattributed, begin);
    }
    call->stage = Stage::sending;
}

void RpcMatcher::read_reply(RpcCall& call, const Transfer& transfer, Thread& reader) {
    if (call.stage == Stage::receiving) return;
    call.stage = Stage::receiving;
    if (threads_.table().model_of(transfer.pid) != ThreadModel::unknown) {
        reader.last_answer =
            call.awaited_as ? call.awaited_as : std::make_shared<const CallRef>(call.call.id);
        reader.last_answer_at = transfer.last_returned;
    }
    call.clock.advance(Phase::downstream, start_of(transfer));
    call.clock.wait_for_read(threads_.accountant(), reader, transfer);
}

void RpcMatcher::on_stray_reply(const Transfer& transfer, const RpcCall::Route& route) {
    if (const Procedure* procedure = table_.answered_procedure(route)) {
        results_.send(Retransmission{Retransmission::Kind::duplicate_reply, transfer.flow, *procedure});
    } else {
        ++results_.missed[Miss::unmatched_replies];
    }
}

void RpcMatcher::on(const ConnectionEvent& event) {
    Connection& connection = connections_.touch(event.flow.socket);
    switch (event.kind) {
        case ConnectionEvent::Kind::send_stalled: return connection.backlog.note_stall(event.tid, event.time);
        case ConnectionEvent::Kind::retransmit:
            return results_.send(Retransmission{.kind = Retransmission::Kind::tcp_retransmit,
                                                .flow = event.flow,
                                                .segments = 1U + event.further_segments});
        case ConnectionEvent::Kind::drained: connection.backlog.drained_at = event.time; return;
        case ConnectionEvent::Kind::resumed: return connection.backlog.note_resumed(event.time);
        case ConnectionEvent::Kind::closing:
            threads_.inboxes().note_closing(event);
            return close_connection(connection, event.flow.socket, event.time);
        case ConnectionEvent::Kind::gap:
            connection.confirmed = {};
            // Replies run the other way from their calls.
            for (const auto& entry : connection.calls[1 - index_of(event.direction)]) {
                if (const RpcCallHandle call = entry.lock()) call->reply_may_be_lost = true;
            }
            return;
        case ConnectionEvent::Kind::destroyed:
            close_connection(connection, event.flow.socket, event.time);
            // The source counts these as incomplete messages. They never became calls.
            for (const RpcCallHandle& call : std::exchange(connection.unfinished, {})) {
                if (call && call->stage != Stage::ended && call->call.resends == 0)
                    discard(*call, event.time);
            }
            return connections_.erase(event.flow.socket);
    }
}

void RpcMatcher::close_connection(Connection& connection, SocketId socket, Time time) {
    if (connection.closed_at) return;
    connection.closed_at = time;
    for (const auto& calls : connection.calls) {
        for (const auto& entry : calls) {
            const RpcCallHandle call = entry.lock();
            if (call && call->stage != Stage::ended && call->routes.back().socket == socket)
                mark_closed(call, time);
        }
    }
}

// It stays open: a reply can still pass on a half-closed connection, and a retry on a new one continues it.
void RpcMatcher::mark_closed(const RpcCallHandle& call, Time time) {
    if (call->closed_at) return;
    call->closed_at = time;
    table_.orphan(call);
}

OpenCall* RpcMatcher::call_of(const RpcMessage& message) const {
    const std::uint32_t xid = std::visit([](const auto& header) { return header.xid; }, message.header);
    return table_.find(route_of(message, xid)).get();
}

bool RpcMatcher::is_confirmed(const RpcMessage& message) const {
    if (message.anchored) return true;
    const Connection* connection = connections_.find(message.transfer.flow.socket);
    return connection != nullptr && connection->confirmed[index_of(message.transfer.direction)];
}

std::optional<ConnectionEvent> RpcMatcher::stall_of(const CallRef& call) const {
    const Connection* connection = connections_.find(call.flow.socket);
    if (connection == nullptr || !connection->backlog.stalled) return std::nullopt;
    const SendBacklog& backlog = connection->backlog;
    return ConnectionEvent{backlog.stalled_at, ConnectionEvent::Kind::send_stalled, call.pid,
                           backlog.stalled_tid, call.flow};
}

const SendBacklog* RpcMatcher::backlog_of(const RpcCall& call) const {
    const Connection* connection = connections_.find(call.routes.back().socket);
    return connection != nullptr ? &connection->backlog : nullptr;
}

bool RpcMatcher::is_being_worked_on(const OpenCall& call, Time now) const {
    return workers_.is_held(call, now) && call.work_from <= now &&
           threads_.accountant().current_wait(*call.worker, now);
}

bool RpcMatcher::is_certainly_unanswered(const RpcCall& call, Time now) const {
    return call.confirmed && (!call.reply_may_be_lost || is_being_worked_on(call, now));
}

bool RpcMatcher::is_in_flight(const OpenCall& call, Time now) const {
    const auto& own = static_cast<const RpcCall&>(call);
    return (!own.closed_at || is_being_worked_on(own, now)) && !own.is_replay &&
           is_certainly_unanswered(own, now);
}

Call RpcMatcher::record_so_far(const Accountant& accountant, const OpenCall& call, Time now) const {
    RpcCall copy = static_cast<const RpcCall&>(call);
    if (copy.is_served()) workers_.settle_copy(accountant, copy, now, backlog_of(copy));
    copy.call.open_state = copy.leave_unfinished(accountant, now, backlog_of(copy));
    copy.write_figures();
    return std::move(copy.call);
}

void RpcMatcher::cut_short(OpenCall& open_call, Cut cut, Time now) {
    auto& call = static_cast<RpcCall&>(open_call);
    if (cut == Cut::evicted && !call.closed_at) {
        if (!is_being_worked_on(call, now)) leave_out(call, Miss::evicted_calls, now);
        return;
    }
    const bool is_partly_read = call.stage == Stage::receiving && call.is_served();
    // The rest of a request may yet come, and until then it shows as in flight.
    if (cut == Cut::silence && (is_being_worked_on(call, now) || (is_partly_read && !call.closed_at))) return;
    if (cut != Cut::trace_ended && !call.closed_at) call.closed_at = now;
    // Its client may have gone, but a worker that is stuck in it is lost to the server all the same.
    const bool is_open = cut == Cut::trace_ended && (!call.closed_at || is_being_worked_on(call, now));

    if (!is_certainly_unanswered(call, now))
        return leave_out(call, call.confirmed ? Miss::uncertain_calls : Miss::unconfirmed_calls, now);
    // Its last bytes can never come, so it never became a call.
    if (call.closed_at && is_partly_read) return discard(call, now);
    const Time end = is_open ? now : call.closed_at.value_or(now);
    if (call.is_served()) workers_.settle(call, end, backlog_of(call));
    const OpenState state = call.leave_unfinished(threads_.accountant(), end, backlog_of(call));
    if (is_open) call.call.open_state = state;
    report(call, is_open ? Outcome::open : Outcome::unanswered, now);
}

void RpcMatcher::drop_calls(Miss reason, Time now) {
    for (const OpenCallHandle& open_call : all_calls()) {
        auto& call = static_cast<RpcCall&>(*open_call);
        if (!call.is_replay) ++results_.missed[reason];
        discard(call, now);
    }
    // Connections may have closed unseen, and their XIDs be used again.
    connections_.clear();
    table_.forget_answers();
}

void RpcMatcher::forget_stale(Time now) {
    if (now < next_ageing_) return;
    next_ageing_ = now + longest_silence;
    table_.age_answers();
}

void RpcMatcher::make_room(Time now) {
    if (table_.size() < most_open_calls) return;
    for (const OpenCallHandle& call : to_evict(table_.all())) cut_short(*call, Cut::evicted, now);
    // A weak pointer keeps its call's memory.
    connections_.for_each([](Connection& connection) {
        for (auto& list : connection.calls)
            std::erase_if(list, [](const auto& call) { return call.expired(); });
    });
}

void RpcMatcher::leave_out(RpcCall& call, Miss reason, Time now) {
    ++results_.missed[reason];
    discard(call, now);
}

void RpcMatcher::discard(RpcCall& call, Time now) {
    workers_.release(call, now);
    close(call);
    table_.remove(call);
}

void RpcMatcher::report(RpcCall& call, Outcome outcome, Time now) {
    call.call.outcome = call.is_replay ? Outcome::replayed : outcome;
    call.write_figures();
    // Its role is part of an orphan's key, and sending changes that role in a capture.
    if (call.closed_at) table_.adopt(call);
    results_.send(call.call);
    discard(call, now);
}

}  // namespace rpcscope::correlate
