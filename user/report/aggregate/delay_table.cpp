#include "report/aggregate/delay_table.h"

#include <absl/container/inlined_vector.h>

#include "report/frames.h"
#include "report/report.h"

namespace rpcscope::report {
namespace {

/// Some of one victim's chains.
struct Share {
    Duration lost{};
    const Chain* longest = nullptr;

    void add(const Chain& chain) {
        lost += chain.time;
        if (longest == nullptr || chain.time > longest->time) longest = &chain;
    }
};

/// Those with one culprit.
struct Blame {
    Cause cause = Cause::unknown;
    std::uint64_t culprit = 0;
    Share whole;
    std::array<Share, effect_causes.size()> by_way_of;
};

absl::InlinedVector<Blame, 4> blames_of(const std::vector<Chain>& chains) {
    absl::InlinedVector<Blame, 4> blames;
    for (const Chain& chain : chains) {
        const std::pair key(chain.cause(), chain.culprit());
        auto* blame = std::ranges::find(
            blames, key, [](const Blame& known) { return std::pair(known.cause, known.culprit); });
        if (blame == blames.end()) blame = &blames.emplace_back(Blame{key.first, key.second});
        blame->whole.add(chain);
        for (std::size_t index = 0; index < effect_causes.size(); ++index) {
            if (std::ranges::count(chain.links.begin(), chain.links.end() - 1, effect_causes.at(index),
                                   &Link::cause) != 0)
                blame->by_way_of.at(index).add(chain);
        }
    }
    return blames;
}

/// No amount of data explains one of these.
bool is_silence(Cause cause) {
    constexpr std::array moves_data{Cause::unread,  Cause::no_worker, Cause::lock,
                                    Cause::storage, Cause::processor, Cause::running};
    return std::ranges::count(moves_data, cause) == 0;
}

/// Empty if the victim lost no more than a healthy call may.
std::optional<Severity> severity_of(const Blame& blame, Duration total, std::uint64_t bytes) {
    // A cause must take this much of the call's own time, or a long call would gather every one.
    constexpr int min_percent_of_call = 25;
    const auto& [lost, longest] = blame.whole;
    if (lost < total / 100 * min_percent_of_call) return std::nullopt;

    const bool is_one_lock_wait = std::ranges::any_of(longest->links, [](const Link& link) {
        return link.cause == Cause::lock && link.wait && link.wait->count == 1;
    });
    const Duration unexplained = is_one_lock_wait ? longest->time : Duration{};
    if ((is_silence(blame.cause) ? lost : unexplained) >= least_delays.back()) return Severity::severe;

    Duration allowance = transfer_allowance(bytes);
    // A transfer that shares a processor waits about as long as it works. Its size explains no more.
    if (blame.cause == Cause::processor)
        allowance = std::min(allowance, 2 * std::max(total - lost, Duration{}));
    const auto reached = std::ranges::upper_bound(least_delays, lost - allowance) - least_delays.begin();
    return reached == 0 ? std::nullopt : std::optional(static_cast<Severity>(reached - 1));
}

LinkRecord record_of(const Link& link, Describer& describer) {
    LinkRecord record{
        .cause = link.cause, .phase = link.phase, .is_inferred = link.is_inferred, .workers = link.workers};
    StackRef stack = link.wait ? link.wait->stack : link.running;
    if (link.wait) record.wait = describer.describe_wait(*link.wait);
    if (link.thread) record.thread = describer.describe_holder(*link.thread);
    if (link.thread && !stack) stack = link.thread->running ? link.thread->running : link.thread->stack;
    record.place = code_place_of(stack);
    if (link.back_end) record.peer = *link.back_end;
    if (link.flow) {
        record.peer =
            link.cause == Cause::back_end ? to_string(link.flow->peer) : to_string(link.flow->peer.address);
        record.transport = link.flow->transport;
    }
    return record;
}

}  // namespace

bool is_stuck(const correlate::Call& call) {
    if (call.outcome != correlate::Outcome::open) return false;
    const std::optional<correlate::OpenState>& open = call.open_state;
    if (open && open->wait && open->wait->duration >= stuck_after) return true;
    if (open && open->since_progress) return *open->since_progress >= stuck_after;
    return call.total() >= stuck_after + transfer_allowance(call.request_bytes + call.reply_bytes);
}

void DelayTable::add(const correlate::Call& call) {
    const Duration total = call.total();
    if (total < least_delays.front()) return;
    add({.call = call.id, .total = total}, chains_of(call), call.request_bytes + call.reply_bytes,
        is_stuck(call));
}

void DelayTable::add(const correlate::BlockedThread& thread) {
    add({.thread = thread.thread,
         .total = thread.wait.duration,
         .began_before_trace = thread.began_before_trace},
        chains_of(thread), 0, thread.wait.is_open);
}

void DelayTable::add(const correlate::UnreadInput& input) {
    add({.socket = input.socket, .total = input.waited}, chains_of(input), 0, false);
}

void DelayTable::add(const Example& victim, const std::vector<Chain>& chains, std::uint64_t bytes,
                     bool stuck) {
    const auto blames = blames_of(chains);
    const auto* const main =
        std::ranges::max_element(blames, {}, [](const Blame& blame) { return blame.whole.lost; });
    for (const Blame& blame : blames) {
        const bool is_stuck_here = stuck && &blame == main;
        const std::optional<Severity> severity =
            is_stuck_here ? Severity::severe : severity_of(blame, victim.total, bytes);
        if (!severity || (blame.cause == Cause::unknown && !is_stuck_here)) continue;
        Group& group = groups_[{blame.cause, blame.culprit, *severity,
                                victim.call ? victim.call->procedure : Procedure{}}];
        group.whole.add(victim, blame.whole.lost, *blame.whole.longest);
        for (std::size_t index = 0; index < effect_causes.size(); ++index) {
            const Share& share = blame.by_way_of.at(index);
            if (share.longest != nullptr) group.by_way_of.at(index).add(victim, share.lost, *share.longest);
        }
        if (is_stuck_here) group.stuck.add(victim, victim.total, *blame.whole.longest);
        if (victim.call && *severity >= Severity::clear)
            clients_[{blame.cause, blame.culprit, victim.call->flow.peer.address}].absorb(
                {.calls = 1, .lost = blame.whole.lost});
    }
}

void DelayTable::Part::add(Example example, Duration lost, const Chain& longest) {
    ++(example.call ? counts.calls : example.thread ? counts.threads : counts.sockets);
    counts.lost += example.lost = lost;
    if (worst.empty() || worst.front().lost < lost) chain = longest.links;
    offer(example);
}

void DelayTable::Part::offer(const Example& example) {
    if (worst.size() == max_worst && example.lost <= worst.back().lost) return;
    worst.insert(std::ranges::upper_bound(worst, example.lost, std::greater(), &Example::lost), example);
    if (worst.size() > max_worst) worst.pop_back();
}

void DelayTable::Part::merge(const Part& other) {
    if (other.worst.empty()) return;
    counts.absorb(other.counts);
    if (worst.empty() || worst.front().lost < other.worst.front().lost) chain = other.chain;
    for (const Example& example : other.worst) offer(example);
}

void DelayTable::Group::merge(const Group& other) {
    whole.merge(other.whole);
    for (std::size_t index = 0; index < by_way_of.size(); ++index)
        by_way_of.at(index).merge(other.by_way_of.at(index));
    stuck.merge(other.stuck);
}

DelayPart DelayTable::Part::describe(Describer& describer) const {
    DelayPart part{counts};
    for (const Example& example : worst) {
        part.worst.push_back(
            {example.call ? std::optional(describer.describe_link(*example.call)) : std::nullopt,
             example.thread ? std::optional(report::describe(*example.thread)) : std::nullopt, example.socket,
             example.lost, example.total, example.began_before_trace});
    }
    for (const Link& link : chain) part.chain.push_back(record_of(link, describer));
    return part;
}

std::vector<DelayRow> DelayTable::rows(Describer& describer) const {
    std::vector<DelayRow> rows;
    for (const auto& entry : groups_.entries()) {
        const auto& [cause, culprit, severity, procedure] = entry.key;
        DelayRow& row =
            rows.emplace_back(DelayRow{cause, culprit, severity, entry.row.whole.describe(describer)});
        std::ranges::transform(entry.row.by_way_of, row.by_way_of.begin(),
                               [&](const Part& part) { return part.describe(describer); });
        row.stuck = entry.row.stuck.describe(describer);
    }
    sort_costliest_first(rows, [](const DelayRow& row) { return row.whole.counts.lost; });
    return rows;
}

void DelayTable::Part::list_calls(std::vector<std::uint64_t>& serials) const {
    for (const Example& example : worst) {
        if (example.call) serials.push_back(example.call->serial);
    }
    for (const Link& link : chain) {
        if (link.thread && link.thread->call() != nullptr) serials.push_back(link.thread->call()->serial);
    }
}

void DelayTable::list_calls(std::vector<std::uint64_t>& serials) const {
    for (const auto& entry : groups_.entries()) {
        entry.row.whole.list_calls(serials);
        for (const Part& part : entry.row.by_way_of) part.list_calls(serials);
        entry.row.stuck.list_calls(serials);
    }
}

std::vector<ClientDelay> DelayTable::client_rows() const {
    std::vector<ClientDelay> rows;
    for (const auto& entry : clients_.entries()) {
        const auto& [cause, culprit, client] = entry.key;
        rows.push_back({cause, culprit, to_string(client), entry.row});
    }
    return rows;
}

}  // namespace rpcscope::report
