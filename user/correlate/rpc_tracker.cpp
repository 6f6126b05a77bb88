#include "correlate/rpc_tracker.h"

#include "events/hash.h"

namespace rpcscope {
namespace {

using Progress = RpcMessage::Progress;
using Stage = RpcCall::Stage;

std::size_t index_of(Direction direction) {
    return static_cast<std::size_t>(direction);
}

Time start_of(const Transfer& transfer) {
    return transfer.direction == Direction::outbound ? transfer.first_entered : arrival_of(transfer);
}

}  // namespace

void RpcTracker::on(const RpcMessage& message) {
    const ThreadHandle thread = threads_.running(message.transfer.pid, message.transfer.tid, message.time);
    if (const auto* call = std::get_if<RpcCallHeader>(&message.header)) {
        on_call(message, *call, thread);
    } else {
        on_reply(message, std::get<RpcReplyHeader>(message.header), thread);
    }
}

void RpcTracker::on_call(const RpcMessage& message, const RpcCallHeader& header, const ThreadHandle& thread) {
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
    if (call && call->stage != Stage::ended && !continues) {
        ++outbox_.missed[Miss::uncertain_calls];
        discard(*call, message.time);
    }
    if (!call || call->stage == Stage::ended) call = begin_call(message, header, thread);
    if (!call) return;

    // The head can grow between the two events of one message.
    call->call.id.procedure = header.procedure;
    call->call.uid = header.uid;
    call->call.minor_version = header.minor_version;
    call->call.operations = header.operations;
    call->call.object = header.file_handle_hash;
    call->call.request_bytes = transfer.bytes;
    call->last_heard = message.time;
    if (message.progress == Progress::begun) {
        connections_.touch(transfer.flow.socket).unfinished[index_of(transfer.direction)] = call;
    } else if (served) {
        if (call->stage != Stage::receiving) return;
        call->call.held_by_peer =
            std::max(transfer.last_arrived.value_or(Time{}) - call->clock.now(), Duration{});
        call->clock.advance(Phase::receive, transfer.last_returned);
        call->read_at = call->clock.now();
        workers_.assign(call, thread);
    } else {
        call->clock.send_request(transfer);
        call->stage = Stage::left;
    }
}

// Null if the message is a copy of an open call, or the first part of one.
RpcCallHandle RpcTracker::begin_call(const RpcMessage& message, const RpcCallHeader& header,
                                     const ThreadHandle& thread) {
    const Transfer& transfer = message.transfer;
    const Role role = transfer.direction == Direction::inbound ? Role::server : Role::client;
    CallRef id{0, role, transfer.pid, transfer.flow, header.procedure, header.xid};
    const RpcCall::Route route = RpcTable::route_of(transfer, role, header.xid);
    const std::uint64_t slot_key = header.slot_fingerprint == 0
                                       ? 0
                                       : StableHash()
                                             .add(header.slot_fingerprint)
                                             .add(transfer.pid, static_cast<std::uint32_t>(role))
                                             .value();

    const bool confirmed =
        message.anchored || connections_.touch(route.socket).confirmed[index_of(transfer.direction)];
    const RpcCallHandle original = table_.find_original(id, route, slot_key);
    if (const RpcCallHandle occupant = table_.find(route)) {
        // What may be file data must not touch a real call.
        if (!confirmed) {
            ++outbox_.missed[Miss::unconfirmed_calls];
            return nullptr;
        }
        // The same XID for another procedure: there is no telling which of the two a reply would be for.
        if (occupant != original) {
            ++outbox_.missed[Miss::uncertain_calls];
            discard(*occupant, message.time);
        }
    }
    if (original) {
        if (message.progress == Progress::begun) return nullptr;
        continue_with_copy(original, message, thread);
        attach(original, message, route);
        return nullptr;
    }
    make_room(message.time);

    auto call = std::make_shared<RpcCall>();
    id.serial = outbox_.next_serial();
    call->call.id = id;
    call->call.start = start_of(transfer);
    call->clock = CallClock(call->call.start);
    call->slot_key = slot_key;
    call->is_replay = table_.was_answered(id, route, slot_key);
    call->losses_at_start = losses_;
    call->confirmed = confirmed;
    if (role == Role::server) {
        call->call.arrival_seen = transfer.first_arrived.has_value();
        threads_.note_blocked_reader(*thread, call->call.start, transfer.first_returned, call->clock.account);
        call->clock.advance(Phase::socket_queue, transfer.first_returned);
    } else {
        call->stage = Stage::sending;
        call->worker = thread;
        call->awaited_as = thread->await(id);
        call->call.parent = threads_.ask_work(*thread, message.time);
    }
    attach(call, message, route);
    return call;
}

void RpcTracker::attach(const RpcCallHandle& call, const RpcMessage& message, const RpcCall::Route& route) {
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

void RpcTracker::continue_with_copy(const RpcCallHandle& call, const RpcMessage& message,
                                    const ThreadHandle& thread) {
    const Transfer& copy = message.transfer;
    const bool was_cut_off = call->closed_at.has_value();
    ++call->call.resends;
    call->last_heard = message.time;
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
    call->read_at = call->clock.now();
    call->call.request_bytes = copy.bytes;
    workers_.assign(call, thread);
}

void RpcTracker::on_reply(const RpcMessage& message, const RpcReplyHeader& header,
                          const ThreadHandle& thread) {
    const Transfer& transfer = message.transfer;
    const bool served = transfer.direction == Direction::outbound;
    const RpcCall::Route route =
        RpcTable::route_of(transfer, served ? Role::server : Role::client, header.xid);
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
        workers_.begin_reply(answered, thread, transfer, connection.backlog);
    }
    if (answered != nullptr && !served) read_reply(*answered, transfer, *thread);
    if (answered != nullptr) {
        answered->confirmed = true;
        answered->last_heard = message.time;
        connection.confirmed[index_of(served ? Direction::inbound : Direction::outbound)] = true;
    }
    if (message.progress == Progress::begun) return;

    if (served) {
        RpcWorkers::end_reply(*thread, transfer, connection.backlog);
        thread->last_replied_to = call ? std::optional(call->call.id) : std::nullopt;
    }
    if (served && answered != nullptr)
        call->call.held_by_peer += connection.backlog.blocked_between(call->read_at, transfer.last_returned);
    if (more_to_come) {
        ++call->interim_replies;
        return outbox_.send(
            Incident{Incident::Kind::duplicate_reply, transfer.flow, call->call.id.procedure});
    }
    if (!call) return on_stray_reply(transfer, route);

    if (served) call->clock.send(transfer);
    call->clock.advance(Phase::receive, transfer.last_returned);
    call->call.status = header.status;
    call->call.reply_bytes = transfer.bytes;
    if (message.round_trip > Duration{}) call->call.round_trips.add(message.round_trip);
    if (call->is_replay)
        outbox_.send(Incident{Incident::Kind::duplicate_reply, transfer.flow, call->call.id.procedure});
    table_.remember_answer(*call, !header.sequence_failed);
    report(*call, Outcome::answered, message.time);
}

void RpcTracker::read_reply(RpcCall& call, const Transfer& transfer, Thread& reader) {
    if (call.stage == Stage::receiving) return;
    call.stage = Stage::receiving;
    if (threads_.model_of(transfer.pid) != ThreadModel::unknown) {
        reader.last_answer =
            call.awaited_as ? call.awaited_as : std::make_shared<const CallRef>(call.call.id);
        reader.last_answer_at = transfer.last_returned;
    }
    call.clock.advance(Phase::downstream, start_of(transfer));
    threads_.note_blocked_reader(reader, call.clock.now(), transfer.first_returned, call.clock.account);
    call.clock.advance(Phase::socket_queue, transfer.first_returned);
}

void RpcTracker::on_stray_reply(const Transfer& transfer, const RpcCall::Route& route) {
    if (const Procedure* procedure = table_.answered_procedure(route)) {
        outbox_.send(Incident{Incident::Kind::duplicate_reply, transfer.flow, *procedure});
    } else {
        ++outbox_.missed[Miss::unmatched_replies];
    }
}

void RpcTracker::on(const ConnectionEvent& event) {
    Connection& connection = connections_.touch(event.flow.socket);
    switch (event.kind) {
        case ConnectionEvent::Kind::send_stalled:
            return RpcWorkers::note_stall(event.tid, event.time, connection.backlog);
        case ConnectionEvent::Kind::retransmit:
            return outbox_.send(Incident{Incident::Kind::tcp_retransmit, event.flow});
        case ConnectionEvent::Kind::closing: return close(connection, event.flow.socket, event.time);
        case ConnectionEvent::Kind::gap:
            connection.confirmed = {};
            // Replies run the other way from their calls.
            for (const auto& entry : connection.calls[1 - index_of(event.direction)]) {
                if (const RpcCallHandle call = entry.lock()) call->reply_may_be_lost = true;
            }
            return;
        case ConnectionEvent::Kind::destroyed:
            close(connection, event.flow.socket, event.time);
            // The source counts these as incomplete messages. They never became calls.
            for (const RpcCallHandle& call : std::exchange(connection.unfinished, {})) {
                if (call && call->stage != Stage::ended && call->call.resends == 0)
                    discard(*call, event.time);
            }
            return connections_.erase(event.flow.socket);
    }
}

void RpcTracker::close(Connection& connection, SocketId socket, Time time) {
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
void RpcTracker::mark_closed(const RpcCallHandle& call, Time time) {
    if (call->closed_at) return;
    call->closed_at = time;
    table_.orphan(call);
}

}  // namespace rpcscope
