#include "report/diagnose/sentences.h"

#include <fmt/core.h>

#include "base/units.h"
#include "report/diagnose/phrases.h"
#include "report/frames.h"

namespace rpcscope::report::findings {
namespace {

using correlate::Phase;
using Target = WaitTarget::Kind;

std::string system_call_text(const LinkRecord& link) {
    return link.wait && link.wait->system_call ? " in " + *link.wait->system_call : "";
}

std::string file_system_text(const LinkRecord& link) {
    const WaitTarget target = link.wait ? link.wait->target : WaitTarget{};
    const bool is_log = link.is_for_log();
    const bool is_export = link.place.is_in_export || (target.name && target.name->starts_with("/vicep"));
    if (!target.name) return is_log ? ", for the log" : is_export ? ", on an export" : "";
    const std::string mount =
        fmt::format("{} ({})", *target.name, target.device ? *target.device : "no device");
    if (is_log) return ", for the log on " + mount;
    return is_export ? ", on the exported file system " + mount : ", on " + mount;
}

std::string target_text(const LinkRecord& link) {
    const WaitTarget target = link.wait ? link.wait->target : WaitTarget{};
    switch (target.kind) {
        case Target::none: return "";
        case Target::pipe: return " on a pipe";
        case Target::file:
        case Target::appended_file: return " on a file" + (target.name ? " in " + *target.name : "");
        default: return " on a socket" + (target.name ? " to " + *target.name : "");
    }
}

std::string back_end_text(const LinkRecord& link) {
    if (!link.wait) return link.peer.empty() ? "for a back end" : "for an answer from " + link.peer;
    if (link.wait->awaited) {
        const std::string call = call_text(*link.wait->awaited);
        return fmt::format("for {} to answer {}{}", link.peer, call.ends_with(" call") ? "a " : "", call);
    }
    if (link.wait->target.kind != Target::none) {
        return fmt::format("for an answer from {}, in {}", link.peer.empty() ? "a local socket" : link.peer,
                           place_text(link.place));
    }
    const std::string library = link.place.library.empty() ? "" : " in " + link.place.library;
    if (!link.peer.empty())
        return fmt::format("for the back end at {}{}{}", link.peer, library.empty() ? "" : ",", library);
    return fmt::format("for {} back end{}, whose address is not known",
                       link.wait->stack.empty() ? "an asynchronous" : "a", library);
}

std::string lock_link_text(const Report& report, const LinkRecord& link) {
    if (link.wait && link.wait->lock) return lock_text(report, *link.wait->lock, link.place);
    if (!link.place.lock_place.empty()) return "a lock " + link.place.lock_place;
    return link.place.function.empty() ? "a lock" : "a lock in " + link.place.function;
}

std::string held_text(const LinkRecord& link) {
    if (!link.thread) return "";
    return fmt::format(", {}held by {}", link.is_inferred ? "probably " : "", holder_text(*link.thread));
}

std::string leak_text(const WaitRecord& wait) {
    if (!wait.holder) return "whose owner has exited";
    return fmt::format(
        "whose owner, {}, {}", thread_text(wait.holder->thread),
        wait.leak == correlate::Leak::owner_idle ? "is idle" : "has answered the call in which it took it");
}

std::string occupants_text(const LinkRecord& link) {
    if (!link.thread) return "";
    const std::string in_call = link.thread->call ? " in " + noun_of(link.thread->call->name) : "";
    if (link.workers == 0 || link.thread->doing == Phase::cpu) return ", while all were running";
    const std::string where =
        in_call.empty() && !link.place.function.empty() ? " in " + link.place.function : in_call;
    return fmt::format(", while {} blocked{}", counted(link.workers, "was", "were"), where);
}

std::string unread_sentence(const Report& report, const Victims& victims, const LinkRecord& link) {
    const bool is_client = report.role == correlate::Role::client;
    const Victim& worst = victims.worst();
    if (worst.socket && worst.socket->listening)
        return fmt::format("{} waited {} to be accepted", victims.who(), victims.how_long());
    std::string sentence =
        link.phase == Phase::socket_queue
            ? fmt::format("{}{} lay unread{} for {}", is_client ? "Replies to " : "", victims.who(),
                          worst.call ? " in the socket" : "", victims.how_long())
            : fmt::format("{} waited {} for the server to read the peer's packets", victims.who(),
                          victims.how_long());
    if (link.thread && link.thread->doing != Phase::cpu && !link.place.function.empty())
        return fmt::format("{}, while {} waited in {}", sentence, thread_text(link.thread->thread),
                           place_text(link.place));
    const PeerRow* busiest = deepest_pipeline(report);
    if (busiest == nullptr || link.phase != Phase::socket_queue) return sentence;
    return fmt::format("{}, with as many as {} in flight {} {}", sentence, count_text(busiest->max_in_flight),
                       is_client ? "to" : "from", busiest->address);
}

std::string stalled_sentence(const Victims& victims, const LinkRecord& link) {
    if (link.phase == Phase::send) {
        return fmt::format(
            "The server sent nothing more of {} for {}, although {} had taken all that was sent",
            victims.who(), victims.how_long(), link.peer);
    }
    const bool is_listening = victims.worst().socket && victims.worst().socket->listening;
    return fmt::format(
        "{} waited {} {}", victims.who(), victims.how_long(),
        is_listening ? "for the server to accept them" : "to be read, although the server had idle threads");
}

std::string processor_text(const Report& report) {
    const CpuThrottled* quota = quota_to_blame(report);
    if (quota == nullptr) return "for a processor";
    return fmt::format(
        "for a processor, because the control group {} had used up its CPU quota of {} in each {}",
        *quota->group, duration_text(quota->quota), duration_text(quota->period));
}

/// It reads on from "waited 400ms".
std::string waited_for(const Report& report, Cause cause, const LinkRecord& link) {
    switch (cause) {
        case Cause::no_worker: return "for a free worker thread" + occupants_text(link);
        case Cause::lock: return "for " + lock_link_text(report, link) + held_text(link);
        case Cause::leak:
            return fmt::format("for {}, {}", lock_link_text(report, link),
                               leak_text(link.wait.value_or(WaitRecord{})));
        case Cause::back_end: return back_end_text(link);
        case Cause::storage: return "for storage" + system_call_text(link) + file_system_text(link);
        case Cause::processor: return processor_text(report);
        case Cause::running: return "for a thread that kept running in " + place_text(link.place);
        case Cause::peer: return fmt::format("for {} to send or accept data", link.peer);
        case Cause::socket_buffer:
            return "for packets to be sent again, because the server's own socket " + drops_text(report);
        case Cause::stopped: return "while the process was stopped by a signal, a debugger or a freezer";
        default:
            return fmt::format("in {}, blocked{}{}", place_text(link.place), system_call_text(link),
                               target_text(link));
    }
}

std::string cycle_text(const Report& report, const DeadlockRecord& cycle) {
    std::string text;
    for (const BlockedThreadRecord& blocked : cycle.threads) {
        const std::optional<LockRecord>& lock = blocked.wait.lock;
        text += fmt::format("{}{} waits for {}, held by ", thread_text(blocked.thread),
                            text.empty() ? "" : ", which",
                            lock ? lock_text(report, *lock, code_place_of(blocked.wait.stack)) : "a lock");
    }
    return text + (cycle.threads.size() == 1 ? "itself" : "the first");
}

}  // namespace

const CpuThrottled* quota_to_blame(const Report& report) {
    // A quota that was touched once in a long trace does not explain a host that is busy throughout.
    constexpr int least_part_of_trace = 20;
    const std::optional<CpuThrottled>& quota = report.conditions.quota;
    return quota && quota->throttled >= report.duration / least_part_of_trace ? &*quota : nullptr;
}

std::string drops_text(const Report& report) {
    const auto socket = std::ranges::max_element(report.sockets, {}, &SocketState::drops);
    const bool has_size = socket != report.sockets.end() && socket->drops != 0 && socket->buffer_bytes != 0;
    return fmt::format(
        "dropped {}{}", counted(report.resends.socket_drops, "datagram"),
        has_size ? fmt::format(" that did not fit its buffer of {}", bytes_text(socket->buffer_bytes)) : "");
}

std::string sentence_on(const Report& report, Cause cause, const Victims& victims, const LinkRecord& link) {
    const Victim& worst = victims.worst();
    const bool is_one_call = victims.counts().calls == 1;
    switch (cause) {
        case Cause::unread: return unread_sentence(report, victims, link);
        case Cause::stalled: return stalled_sentence(victims, link);
        case Cause::throttle:
            return fmt::format(
                "{} from {} waited {} for an abort that the server held back after repeated errors",
                victims.who(), link.peer, victims.how_long());
        case Cause::loss:
            return fmt::format(
                "{} with {} spent {}{} waiting for {}", victims.who(), link.peer, victims.how_long(),
                is_one_call ? " of its " + duration_text(worst.total) : "",
                link.cause == Cause::peer ? "TCP to send lost segments again" : "the retransmit timer");
        default: break;
    }
    if (cause == Cause::running && victims.chain().front().cause == cause)
        return fmt::format("{} kept running for {} in {}", victims.who(), victims.how_long(),
                           place_text(link.place));
    return fmt::format("{} waited {} {}", victims.who(), victims.how_long(), waited_for(report, cause, link));
}

std::string stuck_sentence(const Victims& victims, bool is_root) {
    const Victim& worst = victims.worst();
    const VictimCounts& counts = victims.counts();
    const LinkRecord& end = victims.chain().back();
    std::string where;
    if (is_root) {
        where = end.place.function.empty()
                    ? fmt::format(", in the {} phase", correlate::name_of(end.phase))
                    : fmt::format(", {} in {}",
                                  victims.chain().size() == 1 ? "waiting" : "behind a thread that waits",
                                  place_text(end.place));
    }
    if (!worst.call) {
        return fmt::format("{} stuck {}{}{}", counted(counts.threads, "thread has been", "threads have been"),
                           worst.began_before_trace ? "" : "for ", victims.how_long(), where);
    }
    const std::string others =
        counts.calls == 1 ? ""
                          : fmt::format("; {} had been open for over {}",
                                        counted(counts.calls - 1, "more call"), duration_text(stuck_after));
    return fmt::format("{} with {} was still open after {}{}{}", call_text(*worst.call), worst.call->peer,
                       duration_text(worst.total), where, others);
}

std::string deadlock_sentence(const Report& report) {
    const DeadlockRecord& first = report.deadlocks.front();
    const std::size_t others = report.deadlocks.size() - 1;
    return fmt::format("{} deadlocked: {}{}", counted(first.threads.size(), "thread is", "threads are"),
                       cycle_text(report, first),
                       others == 0 ? "" : "; the report lists " + counted(others, "more deadlock"));
}

std::string tcp_loss_sentence(const Report& report) {
    const std::vector<const PeerRow*> peers = lossy_peers(report);
    std::uint64_t segments = 0;
    std::uint64_t calls = 0;
    for (const PeerRow* peer : peers) {
        segments += peer->transport.tcp_retransmits;
        calls += peer->figures.calls;
    }
    return fmt::format("TCP sent {} again to {}{} in the course of {}", counted(segments, "segment"),
                       peers.front()->address, peers.size() > 1 ? " and others" : "", counted(calls, "call"));
}

}  // namespace rpcscope::report::findings
