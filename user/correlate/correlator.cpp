#include "correlate/correlator.h"

#include <algorithm>

#include "correlate/checkpoint.h"

namespace rpcscope::correlate {
namespace {

bool begins_call(const RpcMessage& message) {
    return std::holds_alternative<RpcCallHeader>(message.header) &&
           message.progress != RpcMessage::Progress::finished;
}

bool begins_call(const RxMessage& message) {
    const auto* data = std::get_if<RxData>(&message.packet.body);
    return data != nullptr && message.packet.from_client && data->sequence == 1;
}

}  // namespace

void Correlator::on(const TraceStarted& event) {
    facts_.start = event;
    now_ = event.time;
    results_.start(event);
    threads_.on(event);
}

void Correlator::on(const Tick& event) {
    now_ = std::max(now_, event.time);
    threads_.on(Tick{now_});
    for (Matcher* matcher : matchers_) matcher->advance_to(now_);
    results_.advance_to(now_);
}

void Correlator::on(const Missed& event) {
    results_.missed[event.what] += event.count;
    if (event.what != Miss::lost_events || !window_.is_open()) return;
    cut(event.time, Miss::uncertain_calls);
    begin_window(event.time);
}

void Correlator::on(const WindowChanged& event) {
    if (event.is_open == window_.is_open()) return;
    if (event.is_open) return begin_window(event.time);
    cut(event.time, Miss::untraced_calls);
    window_.close(event.time);
}

void Correlator::cut(Time time, Miss reason) {
    for (Matcher* matcher : matchers_) matcher->drop_calls(reason, time);
    threads_.cut(time);
}

void Correlator::begin_window(Time time) {
    window_.open(time);
    threads_.begin_window(time);
    rx_.begin_window(time);
}

void Correlator::on(const ThreadBlocked& event) {
    if (window_.is_open() || event.watched_for) threads_.on(event);
}

void Correlator::on(const ThreadResumed& event) {
    if (window_.is_open() || event.is_watched) threads_.on(event);
}

void Correlator::on(const ConnectionEvent& event) {
    if (!window_.is_open()) return;
    ConnectionEvent clipped = event;
    window_.clip(clipped.unread_since);
    rpc_.on(clipped);
}

void Correlator::on(const OrdinaryCall& event) {
    if (!window_.is_open() || event.first_read < window_.began()) {
        results_.missed[Miss::untraced_calls] += 1;
    } else if (window_.is_earlier(event.first_arrived) || window_.is_earlier(event.last_arrived)) {
        OrdinaryCall clipped = event;
        window_.clip(clipped.first_arrived);
        window_.clip(clipped.last_arrived);
        on(clipped);
    } else {
        rpc_.on(event);
    }
}

void Correlator::on(const SocketSnapshot& event) {
    facts_.sockets = event.sockets;
    // With the reads unseen, a busy socket would look like one that nobody reads.
    if (window_.is_open()) threads_.on(event);
}

void Correlator::on(const SocketUndecoded& event) {
    constexpr std::size_t most_listed = 256;
    auto& sockets = facts_.undecoded_sockets;
    if (sockets.size() < most_listed) return sockets.push_back(event);
    ++results_.missed[Miss::table_overflows];
    SocketUndecoded& least = *std::ranges::min_element(sockets, {}, &SocketUndecoded::bytes);
    if (least.bytes < event.bytes) least = event;
}

void Correlator::on(const TraceWarning& event) {
    constexpr std::size_t most_kept = 256;
    if (facts_.warnings.size() < most_kept) return facts_.warnings.push_back(event.text);
    ++results_.missed[Miss::table_overflows];
}

void Correlator::on(const ThreadChanged& event) {
    if (event.kind == ThreadChanged::Kind::exited) {
        for (Matcher* matcher : matchers_) matcher->forget_thread(event.tid, event.time);
    } else if (!window_.is_open()) {
        return;
    }
    threads_.on(event);
}

void Correlator::on(const ProcessExited& event) {
    for (Matcher* matcher : matchers_) matcher->end_calls_of(event.pid, event.time);
    // In case the exit of some thread was lost.
    for (const Thread* thread : threads_.table().in_order()) {
        if (thread->ref.pid == event.pid)
            on(ThreadChanged{event.time, event.pid, thread->ref.tid, ThreadChanged::Kind::exited});
    }
    threads_.on(event);
}

void Correlator::on(const FutexWake& event) {
    if (!window_.is_open()) return;
    threads_.on(event);
    rx_.on(event);
    if (keeps_messages_) checkpoint::keep_wake(event, threads_.table());
}

Snapshot Correlator::snapshot(std::size_t most_calls) const {
    Snapshot snapshot{.now = now_, .facts = facts_};
    const PresumedCalls presumed = rx_.presumed_calls(now_);
    Censuses censuses(256);
    const Accountant accountant = threads_.accountant(presumed, censuses);
    threads_.add_blocked_threads(accountant, snapshot);
    for (const Matcher* matcher : matchers_) matcher->add_to_snapshot(accountant, most_calls, snapshot);
    std::ranges::stable_sort(snapshot.open_calls, {}, &Call::start);
    snapshot.open_calls.resize(std::min(snapshot.open_calls.size(), most_calls));
    for (Call& call : snapshot.open_calls) results_.stamp(call);
    complete(snapshot.facts);
    return snapshot;
}

std::vector<Event> Correlator::checkpoint() const {
    std::vector<OpenCallHandle> calls;
    std::vector<Event> stalls;
    for (const Matcher* matcher : matchers_) {
        for (const OpenCallHandle& call : matcher->calls_in_flight(now_)) {
            if (call->messages.empty()) continue;
            calls.push_back(call);
            if (const auto stall = rpc_.stall_of(call->call.id)) stalls.emplace_back(*stall);
        }
    }
    std::vector<Event> events = checkpoint::write(threads_, calls, std::move(stalls), now_);
    if (!window_.is_open()) events.emplace_back(WindowChanged{now_, false});
    return events;
}

TraceFacts Correlator::finish() {
    // The threads first, while each still has its call.
    rx_.assign_presumed_calls(now_);
    threads_.finish(now_, facts_);
    for (Matcher* matcher : matchers_) matcher->finish(now_);
    results_.flush();
    complete(facts_);
    return std::move(facts_);
}

template <typename OwnMatcher, typename Message>
void Correlator::match(OwnMatcher& matcher, const Message& message) {
    const Transfer& transfer = message.transfer;
    if (!window_.holds(transfer)) {
        if (begins_call(message)) ++results_.missed[Miss::untraced_calls];
        return;
    }
    if (window_.is_earlier(transfer.first_arrived) || window_.is_earlier(transfer.last_arrived)) {
        Message clipped = message;
        window_.clip(clipped.transfer.first_arrived);
        window_.clip(clipped.transfer.last_arrived);
        return match(matcher, clipped);
    }
    if (transfer.direction == Direction::inbound) {
        threads_.inboxes().note_read(transfer);
    } else if (window_.follows_gap()) {
        threads_.end_unseen_run(transfer.tid, message.time);
    }
    matcher.on(message);
    Thread& thread = *threads_.table().find(message.transfer.tid);
    thread.awake_since = message.time;
    if (!keeps_messages_) return;
    Message kept = message;
    if constexpr (std::is_same_v<Message, RpcMessage>) kept.anchored = is_confirmed(message);
    checkpoint::keep_message(kept, thread, matcher.call_of(message),
                             matcher.call_count() <= checkpoint::most_calls);
}

void Correlator::complete(TraceFacts& facts) const {
    facts.duration = now_ - facts.start.time;
    facts.untraced = std::min(window_.untraced_until(now_), facts.duration);
    facts.processes = threads_.table().processes();
    facts.deadlocks = find_deadlocks(facts.blocked_threads);
    facts.silent_peers = rx_.silent_peers(now_);
    facts.missed = results_.missed;
    facts.last_serial = results_.numbering().serials_used;
}

void Correlator::on_event(const Event& event) {
    std::visit([this](const auto& alternative) { on(alternative); }, event);
}

}  // namespace rpcscope::correlate
