#include "report/diagnose/findings.h"

#include <fmt/core.h>

#include "base/units.h"
#include "report/diagnose/advice.h"
#include "report/diagnose/conditions.h"
#include "report/diagnose/phrases.h"
#include "report/diagnose/sentences.h"

namespace rpcscope::report {
namespace {

using namespace findings;

/// A root, and then its effects. Their sentences have no full stop yet.
using Family = std::vector<Finding>;

const char* id_of(Cause cause) {
    switch (cause) {
        case Cause::unread: return "socket_backlog";
        case Cause::no_worker: return "pool_exhausted";
        case Cause::lock: return "lock_convoy";
        case Cause::back_end: return "slow_downstream";
        case Cause::storage: return "slow_storage";
        case Cause::processor: return "cpu_starved";
        case Cause::running: return "cpu_bound";
        case Cause::helper:
        case Cause::sleep: return "slow_wait";
        case Cause::peer: return "slow_peer";
        case Cause::loss:
        case Cause::socket_buffer: return "packet_loss";
        case Cause::throttle: return "abort_throttled";
        case Cause::leak: return "lock_leaked";
        case Cause::stalled:
        case Cause::stopped: return "server_stalled";
        case Cause::cycle: return "deadlock";
        default: return "stuck_call";
    }
}

template <typename PartOf>
Victims victims_of(const Root& root, PartOf part_of) {
    std::vector<const DelayPart*> parts;
    parts.reserve(root.rows.size());
    for (const DelayRow* row : root.rows) parts.push_back(&part_of(*row));
    return Victims(std::move(parts));
}

/// The example that shows the root best: one that met it itself, and knows its name.
LinkRecord end_of(const Report& report, const Root& root, const Victims& victims) {
    const LinkRecord* best = &victims.chain().back();
    int best_score = -1;
    for (const DelayPart* part : victims.parts()) {
        for (const LinkRecord& link : part->chain) {
            const bool is_end = &link == &part->chain.back() && link.cause != Cause::transfer;
            const int score = (link.cause == root.cause ? 4 : 0) +
                              (name_of(report, link) == root.name ? 2 : 0) + (is_end ? 1 : 0);
            if (score > best_score) std::tie(best, best_score) = std::pair(&link, score);
        }
    }
    if (root.cause == Cause::running && best->cause != Cause::running)
        return {.cause = Cause::running, .place = report.conditions.hot.place};
    return *best;
}

/// For a root that calls only add to: it has its own sentence and evidence.
void describe_by_counts(const Report& report, const Root& root, Finding& finding) {
    if (root.cause == Cause::socket_buffer) {
        finding.summary = "The server's own socket " + drops_text(report);
    } else if (root.cause == Cause::loss) {
        finding.summary = tcp_loss_sentence(report);
        for (const PeerRow* peer : lossy_peers(report)) {
            finding.calls += peer->figures.calls;
            finding.time += peer->figures.phases[correlate::Phase::receive] +
                            peer->figures.phases[correlate::Phase::send];
            add_name(finding.peers, peer->address);
        }
    } else {
        finding.summary = deadlock_sentence(report);
        Duration waited{};
        for (const DeadlockRecord& cycle : report.deadlocks) {
            for (const BlockedThreadRecord& blocked : cycle.threads) {
                waited += blocked.wait.duration;
                if (blocked.wait.lock) add_name(finding.locks, lock_name(report, *blocked.wait.lock));
                if (blocked.call) add_example(finding, *blocked.call);
            }
        }
        finding.time = std::max(finding.time, waited);
    }
}

void add_busiest_peer(const Report& report, Finding& backlog) {
    if (const PeerRow* busiest = deepest_pipeline(report)) add_name(backlog.peers, busiest->address);
}

void add_effects(const Report& report, const Root& root, Family& family) {
    // A link that little of the time passed through says nothing about the fault.
    const Duration least = family.front().time / 10;
    for (std::size_t index = 0; index < effect_causes.size(); ++index) {
        const Cause cause = effect_causes.at(index);
        const Victims victims = victims_of(root, [&](const DelayRow& row) -> const DelayPart& {
            // A row that ends at this link is under another root for what the whole trace shows.
            return row.cause == cause && root.cause != cause ? row.whole : row.by_way_of.at(index);
        });
        if (victims.empty() || victims.counts().lost < least) continue;
        const LinkRecord& link = *std::ranges::find(victims.chain(), cause, &LinkRecord::cause);
        const std::string name = name_of(report, link);
        const bool is_told =
            cause == root.cause && (cause == Cause::unread || cause == Cause::no_worker || name == root.name);
        if (is_told) continue;
        Finding& effect = family.emplace_back(victims.finding(report, id_of(cause)));
        effect.summary = sentence_on(report, cause, victims, link);
        if (cause == Cause::back_end)
            effect.summary += ", which answered only after that one and may depend on it";
        if (cause == Cause::unread) add_busiest_peer(report, effect);
        family.front().chain.push_back({std::string(name_of(cause)), name, effect.time});
    }
    const Victims stuck = victims_of(root, [](const DelayRow& row) -> const DelayPart& { return row.stuck; });
    if (stuck.empty() || root.cause == Cause::unknown) return;
    family.emplace_back(stuck.finding(report, "stuck_call")).summary = stuck_sentence(stuck, false);
}

Family family_of(const Report& report, const Root& root) {
    const Victims victims =
        victims_of(root, [](const DelayRow& row) -> const DelayPart& { return row.whole; });
    const LinkRecord end = victims.empty() ? LinkRecord{} : end_of(report, root, victims);
    Finding finding = victims.finding(report, id_of(root.cause));
    finding.advice = advice_on(report, root.cause, end);
    if (victims.empty() || root.cause == Cause::cycle) {
        describe_by_counts(report, root, finding);
    } else {
        finding.summary = root.cause == Cause::unknown ? stuck_sentence(victims, true)
                                                       : sentence_on(report, root.cause, victims, end);
    }
    if (root.other_culprits != 0)
        finding.summary += fmt::format(", and for {} like it", counted(root.other_culprits, "other"));
    if (root.cause == Cause::unread) add_busiest_peer(report, finding);

    Family family{std::move(finding)};
    add_effects(report, root, family);
    const CpuThrottled* quota = root.cause == Cause::processor ? quota_to_blame(report) : nullptr;
    family.front().chain.push_back({quota != nullptr ? "cpu_quota" : std::string(name_of(root.cause)),
                                    quota != nullptr ? *quota->group : root.name, family.front().time});
    return family;
}

bool share_a_peer(const Finding& one, const Finding& other) {
    return std::ranges::find_first_of(one.peers, other.peers) != one.peers.end();
}

/// True if `effect`, a root so far, is only what comes of the first of `family`.
bool follows_from(const Report& report, const Finding& effect, const Family& family) {
    const Finding& root = family.front();
    if (effect.id == "abort_throttled" && root.id == "error_storm") {
        return share_a_peer(effect, root) &&
               std::ranges::any_of(report.conditions.troubles, [&](const TroubleRow& row) {
                   return row.throttled != 0 && row.status == root.chain.front().name;
               });
    }
    // A fileserver also answers VBUSY when too many calls wait for a thread.
    if (effect.id == "error_storm" && effect.chain.size() == 1 && effect.chain.front().name == "VBUSY")
        return std::ranges::count(family, "pool_exhausted", &Finding::id) != 0;
    // Slow calls fill a session however many slots it has.
    if (effect.id != "slots_exhausted" || root.id == "socket_backlog" || root.id == "error_storm")
        return false;
    const SessionRow& session =
        *std::ranges::find(report.sessions, effect.peers.front(), &SessionRow::client);
    return 2 * root.time >= session.time && std::ranges::any_of(root.examples, [&](const CallLink& call) {
               return address_of(call.peer) == session.client;
           });
}

void adopt_effects(const Report& report, std::vector<Family>& families) {
    for (Family& effect : families) {
        const auto root = std::ranges::find_if(families, [&](const Family& other) {
            return !other.empty() && follows_from(report, effect.front(), other);
        });
        if (root == families.end()) continue;
        root->front().time += effect.front().id == "abort_throttled" ? effect.front().time : Duration{};
        effect.front().advice.clear();
        effect.front().chain.clear();
        root->insert(root->end(), effect.begin(), effect.end());
        effect.clear();
    }
    std::erase_if(families, [](const Family& family) { return family.empty(); });
}

}  // namespace

std::vector<Finding> findings_of(const Report& report) {
    std::vector<Family> families;
    for (const Root& root : roots_of(report)) families.push_back(family_of(report, root));
    for (const auto find : {error_storms, exhausted_sessions, dropped_connections}) {
        for (Finding& finding : find(report)) families.push_back({std::move(finding)});
    }
    adopt_effects(report, families);
    // A deadlock never ends, so it outweighs whatever was measured.
    sort_costliest_first(families, [](const Family& family) {
        return std::pair(family.front().id == "deadlock", family.front().time);
    });

    std::vector<Finding> all;
    for (Family& family : families) {
        const std::size_t root = all.size();
        for (Finding& finding : family) {
            if (all.size() != root) finding.caused_by = root;
            finding.summary += '.';
            all.push_back(std::move(finding));
        }
    }
    return all;
}

}  // namespace rpcscope::report
