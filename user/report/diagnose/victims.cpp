#include "report/diagnose/victims.h"

#include <fmt/core.h>

#include "base/units.h"
#include "report/diagnose/phrases.h"

namespace rpcscope::report::findings {
namespace {

constexpr std::size_t max_listed = 10;

void add_link(Finding& finding, const Report& report, const LinkRecord& link) {
    if (link.wait && link.wait->lock) add_name(finding.locks, lock_name(report, *link.wait->lock));
    if (link.thread && link.thread->call) add_example(finding, *link.thread->call);
    if (link.peer.empty() || link.peer.starts_with('/')) return;
    if (link.cause == Cause::back_end) add_name(finding.peers, address_of(link.peer));
    constexpr std::array blames_peer{Cause::peer, Cause::loss, Cause::inbound_loss, Cause::throttle};
    if (std::ranges::count(blames_peer, link.cause) != 0) add_name(finding.peers, link.peer);
}

}  // namespace

void add_name(std::vector<std::string>& names, const std::string& name) {
    if (names.size() < max_listed && std::ranges::count(names, name) == 0) names.push_back(name);
}

void add_example(Finding& finding, const CallLink& call) {
    if (finding.examples.size() < max_listed &&
        std::ranges::count(finding.examples, call.id, &CallLink::id) == 0)
        finding.examples.push_back(call);
}

Victims::Victims(std::vector<const DelayPart*> parts) : parts_(std::move(parts)) {
    std::erase_if(parts_, [](const DelayPart* part) { return part->worst.empty(); });
    sort_costliest_first(parts_, [](const DelayPart* part) {
        const Victim& worst = part->worst.front();
        return std::tuple(worst.call.has_value(), worst.thread.has_value(), worst.lost);
    });
    for (const DelayPart* part : parts_) counts_.absorb(part->counts);
}

std::string Victims::which_calls() const {
    constexpr std::size_t most_named = 2;
    struct Kind {
        std::string noun;
        VictimCounts counts;
        bool waited_itself = false;
    };
    std::vector<Kind> kinds;
    for (const DelayPart* part : parts_) {
        const std::optional<CallLink>& call = part->worst.front().call;
        if (!call) continue;
        auto kind = std::ranges::find(kinds, noun_of(call->name), &Kind::noun);
        if (kind == kinds.end()) kind = kinds.insert(kind, {noun_of(call->name)});
        kind->counts.absorb(part->counts);
        kind->waited_itself = kind->waited_itself || part->chain.size() == 1;
    }
    // The calls that met the cause themselves say more about it than the many that queued behind them.
    sort_costliest_first(kinds,
                         [](const Kind& kind) { return std::pair(kind.waited_itself, kind.counts.lost); });
    std::vector<std::string> items;
    std::uint64_t others = counts_.calls;
    for (const Kind& kind : first(kinds, most_named)) {
        items.push_back(counted(kind.counts.calls, kind.noun, plural_of(kind.noun)));
        others -= kind.counts.calls;
    }
    if (others != 0) items.push_back(counted(others, "other call"));
    return list_text(items);
}

std::string Victims::who() const {
    const Victim& victim = worst();
    if (victim.call) return counts_.calls == 1 ? call_text(*victim.call) : which_calls();
    if (victim.thread) return counted(counts_.threads, "thread");
    if (victim.socket && victim.socket->listening)
        return fmt::format("{} to port {}", counted(victim.socket->unread_bytes, "connection"),
                           victim.socket->flow.local.port);
    return "Input on " + counted(counts_.sockets, "socket");
}

std::string Victims::how_long() const {
    const Victim& victim = worst();
    if (victim.began_before_trace) return "since before the trace";
    const std::uint64_t alike = victim.call     ? counts_.calls
                                : victim.thread ? counts_.threads
                                                : counts_.sockets;
    return (alike == 1 ? "" : "up to ") + duration_text(victim.lost);
}

Finding Victims::finding(const Report& report, std::string id) const {
    Finding finding{.id = std::move(id), .time = counts_.lost, .calls = counts_.calls};
    for (const DelayPart* part : parts_) {
        for (auto link = part->chain.rbegin(); link != part->chain.rend(); ++link)
            add_link(finding, report, *link);
        for (const Victim& victim : part->worst) {
            if (victim.call) add_example(finding, *victim.call);
        }
    }
    return finding;
}

}  // namespace rpcscope::report::findings
