#include "report/diagnose/advice.h"

#include <fmt/core.h>

#include "base/units.h"
#include "report/diagnose/phrases.h"
#include "report/diagnose/sentences.h"

namespace rpcscope::report::findings {
namespace {

bool has_process(const Report& report, std::initializer_list<std::string_view> name_parts) {
    return std::ranges::any_of(report.source.processes, [&](const correlate::TracedProcess& process) {
        return std::ranges::any_of(
            name_parts, [&](std::string_view part) { return process.name.find(part) != std::string::npos; });
    });
}

std::string setting(const Report& report, const char* in_ganesha, const char* in_openafs,
                    const char* elsewhere) {
    if (has_process(report, {"ganesha"})) return in_ganesha;
    return has_process(report, {"fileserver", "volserver", "vlserver", "ptserver"}) ? in_openafs : elsewhere;
}

/// A sentence on the peers that are no clients. Empty if there are none.
std::string back_ends_text(const Report& report) {
    std::vector<std::string> peers;
    for (const SocketState& socket : report.sockets) {
        const auto accepted_it = [&](const SocketState& other) {
            return other.listening && other.flow.local.port == socket.flow.local.port;
        };
        if (socket.flow.transport == Transport::tcp && socket.flow.peer.port != 0 &&
            std::ranges::none_of(report.sockets, accepted_it))
            add_name(peers, to_string(socket.flow.peer));
    }
    return peers.empty() ? "" : fmt::format(" The server's own connections go to {}.", list_text(peers));
}

std::string on_back_end(const Report& report, const LinkRecord& end) {
    const std::string candidates = end.peer.empty() ? back_ends_text(report) : "";
    if (end.wait && end.wait->awaited && end.wait->awaited->name.program == "rxafscb")
        return "That is a client which does not answer callbacks: check that it is up, and that no firewall "
               "or NAT blocks its port.";
    if (end.place.library.starts_with("libceph") || end.place.library.starts_with("librados"))
        return "Run 'ceph health detail'; 'ceph osd dump' and 'ceph fs dump' say which daemon has which "
               "address. An MDS also waits for other clients' capabilities." +
               candidates;
    if (end.peer.empty()) return "Check the back end that the export uses." + candidates;
    return "Check the service at that address, and the network to it; the delay is not in this process.";
}

std::string on_storage(const Report& report, const LinkRecord& end) {
    if (end.is_for_log()) {
        return fmt::format(
            "Move the log to a disk that keeps up, or log less ({}).",
            setting(report, "Default_Log_Level in the LOG block", "-d, -auditlog", "the server's log level"));
    }
    return "Check that device with 'iostat -x 1' and dmesg, and whether a snapshot or backup has frozen its "
           "file system.";
}

std::string on_wait(const LinkRecord& end) {
    const std::string system_call = end.wait ? end.wait->system_call.value_or("") : "";
    if (end.place.is_in_logging)
        return "The server is waiting to write its log: check whatever reads that pipe or socket.";
    if (system_call.starts_with("open") || system_call == "flock" || system_call == "fcntl")
        return "Another process has a lock or a lease on a file there: lslocks shows which.";
    return "Check whatever that function waits for; the report has its whole stack.";
}

std::string on_stall(const Report& report) {
    const bool has_queue = std::ranges::any_of(report.sockets, [](const SocketState& socket) {
        return socket.listening && socket.unread_bytes != 0;
    });
    if (has_queue)
        return "Check whether the server has run out of file descriptors: its log, and 'Max open files' in "
               "/proc/PID/limits.";
    return "The server has lost track of that work, which a reconnect or a restart clears: save a trace with "
           "--record for its developers" +
           setting(report, ", and check RPC_Idle_Timeout_S.", ".", ".");
}

std::string on_unknown(const Report& report, const LinkRecord& end) {
    std::vector<std::string> silent;
    for (const correlate::SilentPeer& peer : report.conditions.silent_peers)
        add_name(silent, to_string(peer.peer));
    const std::string limit = "The trace does not show what that waits for.";
    if (!silent.empty()) {
        return fmt::format(
            "{} The likeliest cause is {}, which has not answered a call of the server's for {}.", limit,
            list_text(silent), duration_text(report.conditions.silent_peers.front().silence));
    }
    if (end.place.library.starts_with("libceph"))
        return limit + " " + on_back_end(report, {.place = end.place});
    return limit +
           " See the stacks under blocked_threads and in_flight, and keep a trace running until it ends." +
           back_ends_text(report);
}

}  // namespace

std::string advice_on(const Report& report, Cause cause, const LinkRecord& end) {
    switch (cause) {
        case Cause::unread:
            if (report.role == correlate::Role::client)
                return "The replies had arrived: see why this client does not read them, with --profile if "
                       "it is busy.";
            return "Calls come faster than they are read: have that client keep fewer outstanding, or spread "
                   "them over more connections.";
        case Cause::no_worker:
            return fmt::format("If the machine has processors to spare, raise {}.",
                               setting(report, "RPC_Ioq_ThrdMax", "-p", "the number of worker threads"));
        case Cause::lock:
            return end.thread ? "That holder keeps the lock too long, or too many calls need it: the "
                                "report's locks have the stacks for the server's developers."
                              : "The trace does not show who held it. If the waits are short, a lower "
                                "--min-wait finds their holders.";
        case Cause::back_end: return on_back_end(report, end);
        case Cause::storage: return on_storage(report, end);
        case Cause::processor:
            if (quota_to_blame(report) != nullptr)
                return "Raise or remove the quota: CPUQuota= in systemd, cpu.max or cpu.cfs_quota_us, or the "
                       "container's CPU limit.";
            return "Other load has the processors: find it with top, and check the server's nice value and "
                   "CPU affinity.";
        case Cause::running:
            return "That function's own work is the delay: --profile with --svg shows where in it the time "
                   "goes.";
        case Cause::sleep: return on_wait(end);
        case Cause::peer:
            return "Check that client, which was seen to owe data or an acknowledgement: it may be paused, "
                   "overloaded or on a slow link.";
        case Cause::loss:
            return "Check the path to that peer for drops, a firewall's rate limit or an MTU mismatch.";
        case Cause::socket_buffer:
            return fmt::format("Raise {}.", setting(report, "net.core.rmem_default, or mount over TCP",
                                                    "-udpsize, and net.core.rmem_max to match",
                                                    "the socket's receive buffer"));
        case Cause::throttle:
            return "Find out why that client's calls keep failing; -abortthreshold sets how many may fail "
                   "before the delay.";
        case Cause::leak:
        case Cause::cycle:
            return "This is a bug in the server, and only a restart ends it: save a trace with --record "
                   "first, for its developers.";
        case Cause::stalled: return on_stall(report);
        case Cause::stopped: return "Detach the debugger, send SIGCONT, or thaw the process's control group.";
        default: return on_unknown(report, end);
    }
}

std::string advice_on(protocol::Trouble trouble) {
    using enum protocol::Trouble;
    switch (trouble) {
        case grace:
            return "The server is in its grace period (Grace_Period), or this client has not sent "
                   "RECLAIM_COMPLETE; in a cluster, see 'ganesha-rados-grace dump'.";
        case try_later:
            return "The server is putting those calls off: look for a delegation that is not returned, or a "
                   "back end that is busy or offline.";
        case stale_handle:
            return "That client uses files that were removed or an export that has changed: check Export_Id "
                   "and Filesystem_Id, and remount it.";
        case lost_state:
            return "That client and the server disagree on its state: look for a restart, an expired lease "
                   "(Lease_Lifetime) or two clients with one name.";
        case credentials:
            return "Renew that client's tickets or tokens, and check the clocks and the server's keys.";
        case no_space: return "Free some space, or raise the quota.";
        case volume_busy:
            return "A vos operation holds the volume, or the server is starting: 'vos status' lists the "
                   "transactions.";
        case volume_absent:
            return "Check the volume with 'vos examine' and the salvage log; after a move, 'fs checkvolumes' "
                   "updates a client.";
        default: return "The server's own log, and dmesg, should say what failed.";
    }
}

std::string advice_on_slots(const Report& report) {
    return fmt::format(
        "Raise {}, and max_session_slots on a Linux client, then remount.",
        setting(report, "Slot_Table_Size in the NFSv4 block", "", "the server's limit on slots"));
}

std::string advice_on_dropped_connections(const Report& report) {
    if (report.conditions.dropped.closed == 0)
        return "See why the server does not accept them in time; net.core.somaxconn limits the queue.";
    return fmt::format("Raise {}, and check the limit on open files.",
                       setting(report, "RPC_Max_Connections", "", "the server's limit on connections"));
}

}  // namespace rpcscope::report::findings
