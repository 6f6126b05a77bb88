#include "report/diagnose/evidence.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <tuple>

#include "base/units.h"
#include "report/diagnose/phrases.h"

namespace rpcscope::report::findings {
namespace {

constexpr std::size_t max_listed = 10;

using Rows = std::vector<const DelayRow*>;

/// What the calls that were delayed at least this severely must add up to.
struct Threshold {
    Severity severity;
    std::uint64_t calls;
    unsigned percent_of_calls;
    int percent_of_time;
    std::optional<Cause> only_for = std::nullopt;
};

// The shorter the delay, the more calls it takes to tell it from the scheduler's doing on a busy host.
constexpr std::array thresholds{
    Threshold{.severity = Severity::slight, .calls = 500, .percent_of_calls = 10, .percent_of_time = 33},
    Threshold{.severity = Severity::slight, .calls = 100, .percent_of_calls = 50, .percent_of_time = 50},
    // A starved server completes few calls. No other cause is this far from a healthy server's work.
    Threshold{.severity = Severity::slight,
              .calls = 20,
              .percent_of_calls = 25,
              .percent_of_time = 66,
              .only_for = Cause::processor},
    Threshold{.severity = Severity::marked, .calls = 20, .percent_of_calls = 0, .percent_of_time = 25},
    Threshold{.severity = Severity::severe, .calls = 1, .percent_of_calls = 0, .percent_of_time = 2}};

bool reaches(const Report& report, const Rows& rows, const Threshold& threshold) {
    std::uint64_t calls = 0;
    Duration lost{};
    for (const DelayRow* row : rows) {
        calls += row->calls;
        lost += row->lost;
    }
    Duration whole = report.totals.time();
    // One stalled call must not vanish beside the thousands that queued behind it.
    if (threshold.severity == Severity::severe) whole = std::min(whole, report.duration);
    return calls >= threshold.calls && calls * 100 >= report.totals.calls * threshold.percent_of_calls &&
           lost >= whole / 100 * threshold.percent_of_time;
}

using Culprit = std::tuple<std::uint32_t, std::uint32_t, std::uint64_t, std::string>;

Culprit culprit_of(const DelayRow& row) {
    const LockRecord lock = row.lock.value_or(LockRecord{});
    return {lock.part, lock.pid, lock.address, row.peer.value_or("")};
}

/// "192.0.2.7:914" and "[2001:db8::17]:914" without the port.
std::string address_of(const std::string& endpoint) {
    const std::string host = endpoint.substr(0, endpoint.rfind(':'));
    return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

std::string plural_of(const std::string& action) {
    const bool takes_s =
        !action.empty() && action.back() >= 'A' && action.back() <= 'Z' && action.back() != 'S';
    return action + (takes_s || action.ends_with(" call") ? "s" : " calls");
}

}  // namespace

void add_name(std::vector<std::string>& names, const std::string& name) {
    if (names.size() < max_listed && std::ranges::count(names, name) == 0) names.push_back(name);
}

void add_example(Finding& finding, const CallLink& call) {
    const auto is_same = [&](const CallLink& known) { return known.id == call.id; };
    if (finding.examples.size() < max_listed && std::ranges::none_of(finding.examples, is_same)) {
        finding.examples.push_back(call);
    }
}

void add_chain(Finding& finding, const Report& report, const WaitRecord& wait) {
    if (wait.lock) add_name(finding.locks, lock_name(report, *wait.lock));
    if (wait.awaited) add_name(finding.peers, address_of(wait.awaited->peer));
    if (!wait.holder) return;
    if (wait.holder->call) add_example(finding, *wait.holder->call);
    if (wait.holder->blocked_in) add_chain(finding, report, *wait.holder->blocked_in);
}

std::optional<Delays> Delays::of(const Report& report, std::initializer_list<Cause> causes) {
    for (const Threshold& threshold : thresholds) {
        if (threshold.only_for && std::ranges::count(causes, *threshold.only_for) == 0) continue;
        Rows rows;
        for (const DelayRow& row : report.delays) {
            if (row.severity >= threshold.severity && std::ranges::count(causes, row.cause) != 0)
                rows.push_back(&row);
        }
        if (reaches(report, rows, threshold)) return Delays(report, std::move(rows));
    }
    return std::nullopt;
}

Delays::Delays(const Report& report, Rows rows) : report_(&report), rows_(std::move(rows)) {
    std::map<Culprit, Duration> costs;
    for (const DelayRow* row : rows_) costs[culprit_of(*row)] += row->lost;
    sort_costliest_first(rows_, [&](const DelayRow* row) {
        const Culprit culprit = culprit_of(*row);
        return std::tuple(costs[culprit], culprit, row->worst.front().lost);
    });
    lead_ = rows_.front();
    for (const DelayRow* row : rows_) {
        if (culprit_of(*row) != culprit_of(*lead_)) break;
        main_calls_ += row->calls;
        if (row->worst.front().call.name.action() != lead_->worst.front().call.name.action())
            is_one_action_ = false;
    }
}

std::string Delays::who() const {
    const CallLink& worst = lead_->worst.front().call;
    if (is_one_call()) return call_text(worst);
    return fmt::format("{} {}", count_text(main_calls_),
                       is_one_action_ ? plural_of(noun_of(worst.name)) : "calls");
}

std::string Delays::how_long() const {
    return (is_one_call() ? "" : "up to ") + duration_text(lead_->worst.front().lost);
}

Finding Delays::finding(std::string id, std::string sentence) const {
    Finding finding{.id = std::move(id), .summary = std::move(sentence)};
    for (const DelayRow* row : rows_) {
        finding.calls += row->calls;
        finding.time += row->lost;
        if (row->peer) add_name(finding.peers, *row->peer);
        if (row->wait) add_chain(finding, *report_, *row->wait);
        for (const DelayedCall& delayed : row->worst) add_example(finding, delayed.call);
    }
    if (finding.calls > main_calls_) {
        finding.summary +=
            fmt::format("; {} lost time the same way", counted(finding.calls - main_calls_, "more call"));
    }
    finding.summary += '.';
    return finding;
}

}  // namespace rpcscope::report::findings
