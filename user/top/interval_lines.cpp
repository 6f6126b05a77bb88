#include "top/interval_lines.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "output/record_json.h"
#include "output/summary_sections.h"
#include "report/units.h"

namespace rpcscope {
namespace {

constexpr std::string_view text_layout =
    "{:<22} {:>7} {:>7} {:>6} {:>6} {:>6} {:>6} {:>5} {:>6} {:>7} {:>5} {:<30} {}\n";
constexpr std::size_t max_phases = 2;

std::string field_of(const std::vector<std::string>& items) {
    return items.empty() ? "-" : absl::StrJoin(items, ",");
}

std::vector<std::string> main_phases(const PhaseTimes& phases) {
    std::vector<Phase> order(all_phases.begin(), all_phases.end());
    sort_costliest_first(order, [&](Phase phase) { return phases[phase]; });
    std::vector<std::string> items;
    for (const Phase phase : summary::first(order, max_phases)) {
        if (phases[phase] > phases.total() / 100)
            items.push_back(fmt::format("{}:{}", name_of(phase), share_text(phases[phase], phases.total())));
    }
    return items;
}

std::vector<std::string> finding_ids(const Report& report, std::string_view quote) {
    std::vector<std::string> ids;
    ids.reserve(report.findings.size());
    for (const Finding& finding : report.findings) ids.push_back(fmt::format("{0}{1}{0}", quote, finding.id));
    return ids;
}

double rate_of(const Interval& interval) {
    return interval.state.per_second(interval.counted.calls - interval.counted.open);
}

std::string latency_json(const Histogram& latency) {
    if (latency.count() == 0) return "null";
    return fmt::format(R"({{"min":{},"mean":{},"p50":{},"p90":{},"p99":{},"p999":{},"max":{}}})",
                       latency.min().count(), latency.mean().count(), latency.quantile(500).count(),
                       latency.quantile(900).count(), latency.quantile(990).count(),
                       latency.quantile(999).count(), latency.max().count());
}

}  // namespace

Interval interval_of(const Period& period, const Glance& end) {
    Interval interval{.state = period.snapshot(end)};
    // They differ if the first call to be served is still open.
    if (const Report ended = period.report(end.facts); ended.role == interval.state.report.role)
        interval.counted = ended.totals;
    return interval;
}

std::string interval_headings() {
    return fmt::format(text_layout, "TIME", "CALLS", "CALLS/S", "ERRORS", "P50", "P99", "MAX", "OPEN",
                       "OLDEST", "RESENDS", "LOST", "PHASES", "FINDINGS");
}

std::string interval_text(const Interval& interval) {
    constexpr std::size_t to_a_tenth = std::string_view("2026-01-05T09:30:00.1").size();
    const auto& [counted, state] = interval;
    const Report& report = state.report;
    const double rate = rate_of(interval);
    const std::optional<Duration> oldest = state.oldest_open_call();
    return fmt::format(
        text_layout, timestamp_text(state.end()).substr(0, to_a_tenth) + 'Z', counted.calls,
        fmt::format("{:.{}f}", rate, rate < 10 ? 1 : 0), counted.errors,
        summary::latency_text(counted.latency, 500), summary::latency_text(counted.latency, 990),
        summary::latency_text(counted.latency, 1000),
        fmt::format("{}{}", report.totals.open, state.open_calls_left_out != 0 ? "+" : ""),
        oldest ? duration_text(*oldest) : "-", counted.resends, report.quality.missed[Miss::lost_events],
        field_of(main_phases(counted.phases)), field_of(finding_ids(report, "")));
}

std::string interval_json(const Interval& interval) {
    const auto& [counted, state] = interval;
    const Report& report = state.report;
    const std::optional<Duration> oldest = state.oldest_open_call();
    std::string line = fmt::format(
        R"({{"schema":"rpcscope.interval/1","start":"{}","duration_ns":{},"role":"{}","calls":{},)"
        R"("calls_per_second":{:.3f},"answered":{},"aborted":{},"unanswered":{},"open":{},"errors":{},)"
        R"("resends":{},"latency_ns":{},"phases_ns":)",
        timestamp_text(report.source.start), report.duration.count(), name_of(report.role), counted.calls,
        rate_of(interval), counted.answered, counted.aborted, counted.unanswered, counted.open,
        counted.errors, counted.resends, latency_json(counted.latency));
    append_json(line, counted.phases);
    line += fmt::format(
        R"(,"in_flight":{},"in_flight_left_out":{},"oldest_in_flight_ns":{},)"
        R"("tcp_retransmits":{},"socket_drops":{},"lost_events":{},"findings":[{}]}})",
        report.totals.open, state.open_calls_left_out, oldest ? std::to_string(oldest->count()) : "null",
        report.resends.transport.tcp_retransmits, report.resends.socket_drops,
        report.quality.missed[Miss::lost_events], absl::StrJoin(finding_ids(report, "\""), ","));
    return line + '\n';
}

IntervalLines::IntervalLines(const Destination& destination, Format format, const Filters& filters)
    : is_regular_file_(destination.kind == Destination::Kind::file),
      file_(destination, is_regular_file_ ? OutputFile::Use::growing : OutputFile::Use::whole),
      format_(format),
      period_(filters) {}

void IntervalLines::write_in_background(const Operator& user) {
    // A growing file's queue would have no bound.
    if (!is_regular_file_) file_.write_in_background(user);
}

void IntervalLines::start() {
    if (is_regular_file_) file_.commit();
}

void IntervalLines::end_interval(const Glance& glance) {
    write(interval_of(period_, glance));
    period_ = period_.next(glance.facts);
}

void IntervalLines::finish(const TraceFacts& facts) {
    const Report report = period_.report(facts);
    file_.begin_ending();
    write({report.totals, {.report = report}});
    file_.commit();
}

void IntervalLines::write(const Interval& interval) {
    if (format_ == Format::text && !std::exchange(has_headings_, true)) file_.write(interval_headings());
    file_.write(format_ == Format::text ? interval_text(interval) : interval_json(interval));
}

}  // namespace rpcscope
