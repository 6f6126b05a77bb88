#include "report/diagnose/walk.h"

#include <algorithm>

#include "base/hash.h"
#include "correlate/threads/stack_shape.h"

namespace rpcscope::report {
namespace {

using correlate::Blocker;
using correlate::Holder;
using correlate::Phase;
using correlate::Wait;
using Links = std::vector<Link>;

void follow(const Wait& wait, Links& links);

/// Adds what kept a thread that was waited for. False if nothing did that is more of a cause than it is.
bool follow(const Holder& thread, Duration waited, Links& links) {
    const Wait* wait = thread.blocked_in.get();
    if (wait != nullptr && wait->stopped) {
        follow(*wait, links);
        return true;
    }
    switch (thread.doing) {
        case Phase::run_queue: links.push_back({Cause::processor}); return true;
        case Phase::cpu:
            if (thread.running) links.push_back({.cause = Cause::running, .running = thread.running});
            return thread.running != nullptr;
        case Phase::send:
        case Phase::receive:
            links.push_back({Cause::transfer});
            if (const correlate::CallRef* call = thread.call()) links.back().flow = call->flow;
            return true;
        case Phase::wait:
            // A background job that sleeps, or a row of calls that each sleep briefly, is no slow call.
            if (wait == nullptr || !thread.is_worker || 2 * wait->duration < waited) return false;
            [[fallthrough]];
        case Phase::lock:
        case Phase::io:
        case Phase::downstream: follow(wait != nullptr ? *wait : Wait{thread.doing}, links); return true;
        default: return false;
    }
}

bool follow_waker(const Wait& wait, Links& links) {
    if (!wait.waker) return false;
    links.push_back({.cause = wait.is_open ? Cause::lock : Cause::helper,
                     .wait = wait,
                     .thread = wait.waker,
                     .is_inferred = wait.is_open});
    if (follow(*wait.waker, wait.duration, links)) return true;
    links.pop_back();
    return false;
}

void follow_downstream(const Wait& wait, Links& links) {
    if (!wait.back_end && !wait.awaited && follow_waker(wait, links)) return;
    Link link{.cause = Cause::back_end, .wait = wait, .thread = wait.waker};
    if (wait.awaited) {
        link.flow = wait.awaited->flow;
    } else {
        link.back_end = wait.back_end ? wait.back_end : wait.target.name;
    }
    links.push_back(link);
    if (!wait.first_to_answer || wait.awaited) return;
    link.back_end = wait.first_to_answer;
    links.push_back(link);
}

void follow(const Wait& wait, Links& links) {
    const auto end_at = [&](Cause cause) {
        links.push_back({.cause = cause, .phase = wait.phase, .wait = wait});
    };
    if (wait.stopped) return end_at(Cause::stopped);
    if (wait.lock || wait.phase == Phase::lock) {
        const auto& thread = wait.holder ? wait.holder : wait.waker;
        links.push_back(
            {.cause = Cause::lock, .wait = wait, .thread = thread, .is_inferred = thread && !wait.holder});
        if (wait.leak != correlate::Leak::none) {
            links.back().cause = Cause::leak;
        } else if (thread) {
            follow(*thread, wait.duration, links);
        }
    } else if (wait.phase == Phase::cpu) {
        links.push_back({.cause = Cause::running, .running = wait.stack});
    } else if (wait.phase == Phase::io) {
        end_at(Cause::storage);
    } else if (wait.phase == Phase::downstream) {
        follow_downstream(wait, links);
    } else if (wait.phase != Phase::wait) {
        end_at(Cause::transfer);
    } else if (!follow_waker(wait, links)) {
        // Only its waker could say what a futex wait is for.
        const bool is_futex = wait.kind == WaitKind::condition || wait.kind == WaitKind::other_futex;
        end_at(wait.stack && !(wait.is_open && is_futex) ? Cause::sleep : Cause::unknown);
    }
}

/// `own_flow` is that of the call or socket that waited.
Links links_of(const Blocker& blocker, const Flow& own_flow, bool is_client) {
    const Holder* thread = blocker.thread.get();
    Links links;
    if (blocker.kind == Blocker::Kind::nobody && (!is_client || thread != nullptr)) {
        links.push_back({.cause = thread != nullptr ? Cause::stopped : Cause::stalled,
                         .phase = blocker.phase,
                         .flow = own_flow});
        if (blocker.phase == Phase::socket_queue && thread != nullptr)
            links.insert(links.begin(), {.cause = Cause::unread, .phase = blocker.phase, .flow = own_flow});
        return links;
    }
    if (thread != nullptr && thread->doing == Phase::run_queue) return {{Cause::processor}};
    links.push_back({.cause = blocker.kind == Blocker::Kind::pool ? Cause::no_worker : Cause::unread,
                     .phase = blocker.phase,
                     .thread = blocker.thread,
                     .workers = blocker.workers,
                     .flow = own_flow});
    // A client that waits for one answer while others lie unread has only itself to blame.
    if (thread != nullptr && !(is_client && thread->doing == Phase::downstream)) follow(*thread, {}, links);
    return links;
}

/// Hands a call's phases out among its chains, so that no time is counted twice.
class Walk {
  public:
    explicit Walk(const correlate::Call& call) : call_(call), left_(call.phases) {}

    std::vector<Chain> chains() && {
        add_blockers(true);
        add_waits();
        add(Phase::socket_queue, call_.reader_runnable, [] { return Links{{Cause::processor}}; });
        add_blockers(false);
        add_rest();
        return std::move(chains_);
    }

  private:
    template <typename MakeLinks>
    void add(Phase phase, Duration time, MakeLinks make_links) {
        time = std::min(time, left_[phase]);
        if (time <= Duration{}) return;
        left_[phase] -= time;
        chains_.push_back({time, make_links()});
    }

    void add_end(Phase phase, Duration time, Cause cause) {
        add(phase, time, [&] { return Links{{.cause = cause, .phase = phase, .flow = call_.id.flow}}; });
    }

    // An exhausted pool comes first: the reader's own waits then belonged to the call that it was serving.
    void add_blockers(bool pools) {
        for (const Blocker& blocker : call_.blockers) {
            if ((blocker.kind == Blocker::Kind::pool) != pools) continue;
            add(blocker.phase, blocker.time,
                [&] { return links_of(blocker, call_.id.flow, call_.id.role == correlate::Role::client); });
        }
    }

    void add_waits() {
        for (const Wait& wait : call_.waits) {
            if ((wait.phase == Phase::send || wait.phase == Phase::receive) && !wait.stopped) continue;
            add(wait.phase, wait.duration, [&] {
                Links links;
                if (wait.phase == Phase::socket_queue)
                    links.push_back({.cause = Cause::unread, .phase = wait.phase, .flow = call_.id.flow});
                follow(wait, links);
                return links;
            });
        }
    }

    void add_rest() {
        constexpr Duration all = Duration::max();
        add_end(Phase::socket_queue, all, Cause::unread);
        add_end(Phase::worker_queue, all, Cause::no_worker);
        add_end(Phase::run_queue, all, Cause::processor);
        add_end(Phase::retransmit, call_.inbound_loss, Cause::inbound_loss);
        add_end(Phase::retransmit, all, Cause::loss);
        if (call_.running)
            add(Phase::cpu, all, [&] { return Links{{.cause = Cause::running, .running = call_.running}}; });
        if (call_.rx && call_.rx->abort_throttled) add_end(Phase::wait, all, Cause::throttle);
        if (call_.id.role == correlate::Role::client) add_end(Phase::downstream, all, Cause::back_end);
        // These are waits that lost their places among too many. A served call's back end is not its client.
        add(Phase::lock, all, [] { return Links{{Cause::lock}}; });
        add(Phase::io, all, [] { return Links{{Cause::storage}}; });
        add(Phase::downstream, all, [] { return Links{{Cause::back_end}}; });

        const Duration sending = std::min(call_.held_by_peer, left_[Phase::send]);
        add_end(Phase::send, sending, Cause::peer);
        add_end(Phase::receive, call_.held_by_peer - sending, Cause::peer);
        if (call_.open_state) add_end(call_.open_state->phase, all, Cause::unknown);
    }

    const correlate::Call& call_;
    correlate::PhaseTimes left_;
    std::vector<Chain> chains_;
};

std::uint64_t hash_of(std::string_view text) {
    return hash_bytes(std::as_bytes(std::span(text)));
}

std::uint64_t hash_of_place(const StackRef& stack) {
    const Frame* frame = stack ? correlate::innermost_own_frame(*stack) : nullptr;
    return frame != nullptr ? hash_of(frame->name) : 0;
}

}  // namespace

std::uint64_t Chain::culprit() const {
    const Link& end = links.back();
    const Wait* wait = end.wait ? &*end.wait : nullptr;
    switch (end.cause) {
        case Cause::lock:
        case Cause::leak:
            return wait != nullptr && wait->lock
                       ? stable_hash(wait->lock->part, wait->lock->pid, wait->lock->address)
                       : 0;
        case Cause::storage: return wait != nullptr && wait->target.name ? hash_of(*wait->target.name) : 0;
        case Cause::running: return hash_of_place(end.running);
        case Cause::sleep:
        case Cause::unknown: return wait != nullptr ? hash_of_place(wait->stack) : 0;
        case Cause::back_end:
            return end.back_end ? hash_of(*end.back_end) : end.flow ? stable_hash(end.flow->peer) : 0;
        case Cause::peer:
        case Cause::loss:
        case Cause::inbound_loss:
        case Cause::throttle:
        case Cause::transfer: return end.flow ? stable_hash(end.flow->peer.address, end.flow->transport) : 0;
        default: return 0;
    }
}

std::vector<Chain> chains_of(const correlate::Call& call) {
    return Walk(call).chains();
}

std::vector<Chain> chains_of(const correlate::BlockedThread& thread) {
    Chain chain{thread.wait.duration};
    follow(thread.wait, chain.links);
    return {std::move(chain)};
}

std::vector<Chain> chains_of(const correlate::UnreadInput& input) {
    correlate::Call stand_in{.id = {.flow = input.socket.flow}, .blockers = input.blockers};
    stand_in.phases[Phase::socket_queue] = input.waited;
    std::vector<Chain> chains = chains_of(stand_in);
    // Connections are no backlog of calls: a server that is running and leaves them there has stopped
    // accepting.
    for (Chain& chain : chains) {
        if (input.socket.listening && chain.cause() == Cause::unread)
            chain.links.back().cause = Cause::stalled;
    }
    return chains;
}

}  // namespace rpcscope::report
