#include "correlate/correlator.h"

#include <algorithm>

#include "correlate/checkpoint.h"

namespace rpcscope::correlate {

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
    if (event.what != Miss::lost_events) return;
    for (Matcher* matcher : matchers_) matcher->note_lost_events();
}

void Correlator::on(const SocketSnapshot& event) {
    facts_.sockets = event.sockets;
    threads_.on(event);
}

void Correlator::on(const SocketUndecoded& event) {
    constexpr std::size_t most_listed = 256;
    auto& sockets = facts_.undecoded_sockets;
    if (sockets.size() < most_listed) return sockets.push_back(event);
    ++results_.missed[Miss::table_overflows];
    SocketUndecoded& least = *std::ranges::min_element(sockets, {}, &SocketUndecoded::bytes);
    if (least.bytes < event.bytes) least = event;
}

void Correlator::on(const ThreadChanged& event) {
    if (event.kind == ThreadChanged::Kind::exited) {
        for (Matcher* matcher : matchers_) matcher->forget_thread(event.tid, event.time);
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
    return checkpoint::write(threads_, calls, std::move(stalls), now_);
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
    if (message.transfer.direction == Direction::inbound) threads_.inboxes().note_read(message.transfer);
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
