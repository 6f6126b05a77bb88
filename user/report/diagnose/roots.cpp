#include "report/diagnose/roots.h"

#include <algorithm>
#include <utility>

#include "report/diagnose/phrases.h"
#include "report/diagnose/thresholds.h"

namespace rpcscope::report::findings {
namespace {

constexpr std::size_t most_roots_of_a_cause = 3;

bool is_in_cycle(const Report& report, const LinkRecord& link) {
    if (!link.wait || !link.wait->lock) return false;
    return std::ranges::any_of(report.deadlocks, [&](const DeadlockRecord& cycle) {
        return std::ranges::any_of(cycle.threads, [&](const BlockedThreadRecord& blocked) {
            return blocked.wait.lock && blocked.wait.lock->is_same_as(*link.wait->lock);
        });
    });
}

/// A stray drop must not take the blame for a lossy path.
bool explains_inbound_loss(const Resends& resends) {
    const TransportCounts& rx = resends.transport;
    const std::uint64_t needed = rx.rx_received - std::min(rx.rx_received, rx.rx_spurious);
    return resends.socket_drops != 0 && resends.socket_drops >= needed / 4;
}

/// Holds and reads that are each too short to follow can still add up behind one function that runs.
bool is_behind_hot_function(const Report& report, const DelayRow& row) {
    const HotFunction& hot = report.conditions.hot;
    if (hot.samples < 5 || hot.samples * 10 < hot.all_samples * 3 ||
        sample_period * static_cast<Duration::rep>(hot.samples) < row.whole.worst.front().lost / 4)
        return false;
    const LinkRecord& end = row.whole.chain.back();
    if (end.thread && end.thread->doing != correlate::Phase::cpu) return false;
    // In a server, a background thread may run without being in any call's way.
    return report.role == correlate::Role::client || 2 * hot.samples_in_calls > hot.samples ||
           (end.cause == Cause::lock && end.thread);
}

/// Where a row's chain ends, once the facts about the whole trace are added to it.
Cause root_cause_of(const Report& report, const DelayRow& row, const std::vector<const PeerRow*>& lossy) {
    const LinkRecord& end = row.whole.chain.back();
    if ((row.cause == Cause::unread || row.cause == Cause::lock) && is_behind_hot_function(report, row))
        return Cause::running;
    switch (row.cause) {
        case Cause::lock:
            return std::ranges::any_of(row.whole.chain,
                                       [&](const LinkRecord& link) { return is_in_cycle(report, link); })
                       ? Cause::cycle
                       : Cause::lock;
        case Cause::inbound_loss:
            return explains_inbound_loss(report.resends) ? Cause::socket_buffer : Cause::loss;
        case Cause::peer:
            // Behind a lossy path, or a socket that drops its packets, every peer looks slow.
            if (end.transport == Transport::udp)
                return report.resends.socket_drops >= fewest_lost_packets ? Cause::socket_buffer
                                                                          : Cause::peer;
            return std::ranges::count(lossy, end.peer, &PeerRow::address) != 0 ? Cause::loss : Cause::peer;
        default: return row.cause;
    }
}

Root& root_named(std::vector<Root>& roots, Cause cause, const std::string& name) {
    const auto found = std::ranges::find_if(
        roots, [&](const Root& root) { return root.cause == cause && root.name == name; });
    return found != roots.end() ? *found : roots.emplace_back(Root{cause, name});
}

Duration cost_of(const Root& root) {
    Duration lost{};
    for (const DelayRow* row : root.rows) lost += row->whole.counts.lost;
    return lost;
}

void move_rows(Root& from, Root& to) {
    to.rows.insert(to.rows.end(), from.rows.begin(), from.rows.end());
    from.rows.clear();
}

/// True if `vague` is a view of `root` from which less could be seen.
bool is_view_of(const Root& vague, const Root& root) {
    if (&vague == &root || root.rows.empty()) return false;
    if (vague.cause == Cause::unknown) {
        if (root.cause == Cause::sleep && root.name == vague.name) return true;
        // While Rx's listener does not read, every worker that has a packet to wait for stays where it is.
        return std::ranges::any_of(root.rows, [](const DelayRow* row) {
            const std::vector<Victim>& unread = row->by_way_of.front().worst;
            return !unread.empty() && unread.front().socket &&
                   unread.front().socket->flow.transport == Transport::udp;
        });
    }
    if (vague.cause != Cause::transfer) return vague.name.empty() && vague.cause == root.cause;
    if (root.cause == Cause::socket_buffer || root.cause == Cause::stalled) return true;
    return (root.cause == Cause::peer || root.cause == Cause::loss) &&
           (vague.name.empty() || vague.name == root.name);
}

/// True if a back end answered just after `root` did for longer than it was slow alone.
bool mostly_follows(const Root& back_end, const Root& root) {
    if (back_end.cause != Cause::back_end || root.cause != Cause::back_end) return false;
    Duration following{};
    for (const DelayRow* row : root.rows) {
        const DelayPart& part = row->by_way_of.back();
        if (part.chain.size() >= 2 && part.chain[part.chain.size() - 2].peer == back_end.name)
            following += part.counts.lost;
    }
    return following > Duration{} && 2 * following >= cost_of(back_end);
}

std::vector<Root> group_rows(const Report& report) {
    const std::vector<const PeerRow*> lossy = lossy_peers(report);
    std::vector<Root> roots;
    for (const DelayRow& row : report.delays) {
        const Cause cause = root_cause_of(report, row, lossy);
        constexpr std::array has_one_root{Cause::cycle,     Cause::socket_buffer, Cause::unread,
                                          Cause::no_worker, Cause::stalled,       Cause::stopped,
                                          Cause::processor};
        const bool is_named = std::ranges::count(has_one_root, cause) == 0;
        const std::string name = cause == Cause::running && row.cause != cause
                                     ? report.conditions.hot.place.function
                                     : name_of(report, row.whole.chain.back());
        root_named(roots, cause, is_named ? name : "").rows.push_back(&row);
    }
    sort_costliest_first(roots, cost_of);
    for (Root& vague : roots) {
        const auto root = std::ranges::find_if(roots, [&](const Root& other) {
            return is_view_of(vague, other) || (&other < &vague && mostly_follows(vague, other));
        });
        if (root != roots.end()) move_rows(vague, *root);
    }
    // Where the evidence ends for all of them, nothing shows that they are more than one fault.
    Root* first_unknown = nullptr;
    for (Root& root : roots) {
        if (root.cause != Cause::unknown || root.rows.empty()) continue;
        if (first_unknown != nullptr) move_rows(root, *first_unknown);
        if (first_unknown == nullptr) first_unknown = &root;
    }
    // Nothing held those transfers up but their size, so the lock or the pool that they occupied is the root.
    for (std::size_t index = 0; index < roots.size(); ++index) {
        if (roots[index].cause != Cause::transfer) continue;
        for (const DelayRow* row : std::exchange(roots[index].rows, {})) {
            if (row->whole.chain.size() < 2) continue;
            const LinkRecord& end = row->whole.chain[row->whole.chain.size() - 2];
            root_named(roots, end.cause, end.cause == Cause::lock ? name_of(report, end) : "")
                .rows.push_back(row);
        }
    }
    std::erase_if(roots, [](const Root& root) { return root.rows.empty(); });
    sort_costliest_first(roots, cost_of);
    return roots;
}

/// Leaves only the rows that count. False if they are within what a healthy server has.
bool keep_if_notable(const Report& report, Root& root) {
    const std::optional<Severity> least = least_notable_severity(report, root.cause, root.rows);
    if (least) std::erase_if(root.rows, [&](const DelayRow* row) { return row->severity < *least; });
    return least.has_value();
}

}  // namespace

std::string name_of(const Report& report, const LinkRecord& link) {
    const WaitRecord* wait = link.wait ? &*link.wait : nullptr;
    switch (link.cause) {
        case Cause::lock:
        case Cause::leak:
            return wait != nullptr && wait->lock ? lock_name(report, *wait->lock) : link.place.function;
        case Cause::storage: return wait != nullptr && wait->target.name ? *wait->target.name : "";
        case Cause::helper:
        case Cause::running:
        case Cause::sleep:
        case Cause::unknown: return link.place.function;
        case Cause::no_worker:
            return link.thread && link.thread->call ? noun_of(link.thread->call->name) : "";
        case Cause::processor:
        case Cause::stopped: return "";
        default: return link.peer;
    }
}

const PeerRow* deepest_pipeline(const Report& report) {
    const auto busiest = std::ranges::max_element(report.peers, {}, &PeerRow::max_in_flight);
    return busiest != report.peers.end() && busiest->max_in_flight > 1 ? &*busiest : nullptr;
}

std::vector<const PeerRow*> lossy_peers(const Report& report) {
    std::vector<const PeerRow*> peers;
    for (const PeerRow& peer : report.peers) {
        if (peer.transport.tcp_retransmits < fewest_lost_packets) continue;
        const bool is_filtered_out =
            peer.figures.calls == 0 && report.excluded_by_peer.contains(peer.address);
        // Segments belong to no call, so they are set against all of the peer's.
        if (!is_filtered_out &&
            is_heavy_loss(peer.transport.tcp_retransmits, unfiltered_traffic(report, peer.address)))
            peers.push_back(&peer);
    }
    return peers;
}

std::vector<Root> roots_of(const Report& report) {
    std::vector<Root> roots;
    std::vector<Root> remainders;
    for (Root& root : group_rows(report)) {
        const auto earlier = static_cast<std::size_t>(std::ranges::count(roots, root.cause, &Root::cause));
        if (earlier < most_roots_of_a_cause && keep_if_notable(report, root)) {
            roots.push_back(std::move(root));
        } else if (const auto rest = std::ranges::find(remainders, root.cause, &Root::cause);
                   rest != remainders.end()) {
            move_rows(root, *rest);
            ++rest->other_culprits;
        } else {
            remainders.push_back(std::move(root));
        }
    }
    // A hundred clients that each lose a little, or a lock on each of many files, are one fault.
    for (Root& rest : remainders) {
        if (keep_if_notable(report, rest)) roots.push_back(std::move(rest));
    }

    // TCP hides its stalls from the server, a dropped datagram belongs to no call, and a deadlock needs none.
    const auto add_unless_known = [&](Cause cause) {
        if (std::ranges::count(roots, cause, &Root::cause) == 0) roots.push_back({cause});
    };
    if (!lossy_peers(report).empty()) add_unless_known(Cause::loss);
    if (report.excluded_calls == 0 && is_heavy_loss(report.resends.socket_drops, traffic_of(report.totals)))
        add_unless_known(Cause::socket_buffer);
    if (!report.deadlocks.empty()) add_unless_known(Cause::cycle);
    return roots;
}

}  // namespace rpcscope::report::findings
