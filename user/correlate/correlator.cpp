#include "correlate/correlator.h"

#include "correlate/rpc_tracker.h"
#include "correlate/rx_tracker.h"

namespace rpcscope {

class Correlator::Implementation {
  public:
    Implementation(ResultSink& sink, Numbering numbering) : outbox_(sink, numbering) {}

    void on(const TraceStarted& event) {
        facts_.start = event;
        now_ = event.time;
        outbox_.start(event);
        threads_.on(event);
    }

    void on(const Tick& event) {
        now_ = std::max(now_, event.time);
        rpc_.advance_to(now_);
        rx_.advance_to(now_);
        outbox_.advance_to(now_);
    }

    void on(const Missed& event) {
        outbox_.missed[event.what] += event.count;
        if (event.what != Miss::lost_events) return;
        rpc_.note_lost_events();
        rx_.note_lost_events();
    }

    void on(const SocketSnapshot& event) { facts_.sockets = event.sockets; }
    void on(const DatagramsDropped& event) { facts_.socket_drops += event.count; }

    void on(const SocketUndecoded& event) {
        constexpr std::size_t most_listed = 256;
        auto& sockets = facts_.undecoded_sockets;
        if (sockets.size() < most_listed) return sockets.push_back(event);
        ++outbox_.missed[Miss::table_overflows];
        SocketUndecoded& least = *std::ranges::min_element(sockets, {}, &SocketUndecoded::bytes);
        if (least.bytes < event.bytes) least = event;
    }

    void on(const ThreadChanged& event) {
        if (event.kind == ThreadChanged::Kind::exited) {
            rpc_.forget_thread(event.tid, event.time);
            rx_.forget_thread(event.tid);
        }
        threads_.on(event);
    }

    void on(const ProcessNamed& event) { threads_.on(event); }

    void on(const ProcessExited& event) {
        rpc_.end_calls_of(event.pid, event.time);
        rx_.end_calls_of(event.pid, event.time);
        // In case the exit of some thread was lost.
        for (const std::uint32_t tid : threads_.threads_of(event.pid))
            on(ThreadChanged{event.time, event.pid, tid, ThreadChanged::Kind::exited});
        threads_.forget_process(event.pid);
    }

    void on(const LockOwnerSeen& event) { threads_.on(event); }
    void on(const ThreadSampled& event) { threads_.on(event); }
    void on(const ThreadNamed& event) { threads_.on(event); }
    void on(const ThreadBlocked& event) { threads_.on(event); }
    void on(const ThreadResumed& event) { threads_.on(event); }

    void on(const FutexWake& event) {
        threads_.on(event);
        rx_.on(event);
    }

    void on(const RxMessage& event) { rx_.on(event); }
    void on(const RpcMessage& event) { rpc_.on(event); }
    void on(const ConnectionEvent& event) { rpc_.on(event); }

    Glance glance(std::size_t most_calls) {
        Glance glance{.now = now_, .facts = facts_};
        const Threads::Observer observer(threads_, rx_.likely_workers(now_));
        threads_.glance(glance);
        rpc_.glance(most_calls, glance);
        rx_.glance(glance);
        std::ranges::stable_sort(glance.open_calls, {}, &Call::start);
        glance.open_calls.resize(std::min(glance.open_calls.size(), most_calls));
        for (Call& call : glance.open_calls) outbox_.stamp(call);
        glance.facts.duration = now_ - facts_.start.time;
        glance.facts.missed = outbox_.missed;
        return glance;
    }

    TraceFacts finish() {
        // The threads first, while each still has its call.
        rx_.name_workers(now_);
        threads_.finish(now_, facts_);
        rpc_.finish(now_);
        rx_.finish(now_);
        outbox_.flush();
        facts_.duration = now_ - facts_.start.time;
        facts_.missed = outbox_.missed;
        facts_.last_serial = outbox_.numbering().serials_used;
        return std::move(facts_);
    }

  private:
    Outbox outbox_;
    Threads threads_{outbox_};
    RpcTracker rpc_{threads_, outbox_};
    RxTracker rx_{threads_, outbox_};
    TraceFacts facts_;
    Time now_{};
};

Correlator::Correlator(ResultSink& sink, Numbering numbering)
    : implementation_(std::make_unique<Implementation>(sink, numbering)) {}

Correlator::~Correlator() = default;

void Correlator::on_event(const Event& event) {
    std::visit([this](const auto& alternative) { implementation_->on(alternative); }, event);
}

Glance Correlator::glance(std::size_t most_calls) {
    return implementation_->glance(most_calls);
}

TraceFacts Correlator::finish() {
    return implementation_->finish();
}

}  // namespace rpcscope
