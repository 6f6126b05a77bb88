#include "serve/exposition.h"

#include <fmt/format.h>

#include <initializer_list>
#include <vector>

#include "base/text.h"
#include "report/figures.h"
#include "report/records.h"

namespace rpcscope::serve {
namespace {

using Text = std::string_view;

/// `name="value",...`, without the labels that are empty, which Prometheus treats as absent.
std::string labels(std::initializer_list<std::pair<Text, Text>> pairs, std::string text = {}) {
    for (const auto& [name, value] : pairs) {
        if (value.empty()) continue;
        text.append(text.empty() ? "" : ",").append(name).append("=\"");
        for (const char letter : printable(value)) {
            if (letter == '\\' || letter == '"') text += '\\';
            text += letter;
        }
        text += '"';
    }
    return text;
}

double number_of(Duration time) {
    return std::chrono::duration<double>(time).count();
}

double number_of(const TimeSum& time) {
    return time.seconds();
}

std::uint64_t number_of(std::uint64_t count) {
    return count;
}

/// Rows of one kind, each with its labels.
template <typename Counts>
using Rows = std::vector<std::pair<std::string, const Counts*>>;

class Page {
  public:
    std::string text;

    /// The samples that follow are of this metric. Its name decides between a counter and a gauge.
    void begin(Text name, Text help, Text type = {}) {
        name_ = name;
        if (type.empty()) type = name.ends_with("_total") ? "counter" : "gauge";
        text += fmt::format("# HELP rpcscope_{0} {1}\n# TYPE rpcscope_{0} {2}\n", name, help, type);
    }

    template <typename Value>
    void sample(Text labelled, const Value& value, Text suffix = {}) {
        text.append("rpcscope_").append(name_).append(suffix);
        if (!labelled.empty()) text.append("{").append(labelled).append("}");
        text += fmt::format(" {}\n", number_of(value));
    }

    template <typename Value>
    void single(Text name, Text help, const Value& value) {
        begin(name, help);
        sample({}, value);
    }

    template <typename Counts, typename Value>
    void column(Text name, Text help, const Rows<Counts>& rows, Value Counts::*member) {
        begin(name, help);
        for (const auto& [labelled, counts] : rows) sample(labelled, counts->*member);
    }

  private:
    Text name_;
};

void add_durations(Page& page, const Rows<ProcedureCounts>& rows) {
    page.begin("call_duration_seconds", "Time from the first byte of a call to the last of its reply.",
               "histogram");
    std::vector<std::string> bounds;
    bounds.reserve(report::duration_bounds.size() + 1);
    for (const Duration bound : report::duration_bounds)
        bounds.push_back(fmt::format("{}", number_of(bound)));
    bounds.emplace_back("+Inf");
    for (const auto& [labelled, counts] : rows) {
        std::uint64_t calls = 0;
        for (std::size_t index = 0; index < bounds.size(); ++index)
            page.sample(labels({{"le", bounds[index]}}, labelled), calls += counts->buckets[index],
                        "_bucket");
        page.sample(labelled, counts->duration, "_sum");
        page.sample(labelled, calls, "_count");
    }
}

void add_procedures(Page& page, const Counters& counters) {
    Rows<ProcedureCounts> rows;
    for (const auto& [identity, counts] : counters.procedures) {
        const auto& [role, key] = identity;
        rows.emplace_back(labels({{"role", name_of(role)},
                                  {"program", key.program},
                                  {"version", key.version},
                                  {"procedure", key.procedure},
                                  {"operation", key.operation}}),
                          &counts);
    }
    page.begin("calls_total", "Calls that have ended.");
    for (const auto& [labelled, counts] : rows) {
        page.sample(labels({{"outcome", name_of(correlate::Outcome::answered)}}, labelled), counts->answered);
        page.sample(labels({{"outcome", name_of(correlate::Outcome::aborted)}}, labelled), counts->aborted);
        page.sample(labels({{"outcome", name_of(correlate::Outcome::unanswered)}}, labelled),
                    counts->unanswered);
    }
    add_durations(page, rows);
    page.begin("phase_seconds_total", "Time of the calls that have ended, by where it went.");
    for (const auto& [labelled, counts] : rows) {
        for (std::size_t index = 0; index < correlate::all_phases.size(); ++index)
            page.sample(labels({{"phase", correlate::phase_names[index]}}, labelled), counts->phases[index]);
    }
    page.column("failed_calls_total", "Calls with any status but success.", rows, &ProcedureCounts::failed);
    page.column("resends_total", "Further copies of calls, and resent DATA packets of Rx calls.", rows,
                &ProcedureCounts::resends);
    page.column("request_bytes_total", "Bytes of requests.", rows, &ProcedureCounts::request_bytes);
    page.column("reply_bytes_total", "Bytes of replies.", rows, &ProcedureCounts::reply_bytes);

    page.begin("errors_total", "Failed calls, by status.");
    for (const auto& [key, count] : counters.errors) {
        const auto& [role, program, status] = key;
        page.sample(labels({{"role", name_of(role)}, {"program", program}, {"status", status}}), count);
    }
}

void add_locks(Page& page, const Counters& counters) {
    Rows<LockCounts> rows;
    for (const auto& [kind, locks] : counters.locks) {
        for (const auto& [name, counts] : locks)
            rows.emplace_back(labels({{"lock", name}, {"kind", name_of(kind)}}), &counts);
    }
    page.column("lock_waits_total", "Waits for locks that have ended.", rows, &LockCounts::waits);
    page.column("lock_wait_seconds_total", "Time that threads waited for locks.", rows, &LockCounts::wait);
    page.column("lock_call_wait_seconds_total", "Time that calls lost to locks.", rows,
                &LockCounts::call_wait);
}

void add_peers(Page& page, const Counters& counters) {
    if (!counters.other_peers) return;
    Rows<PeerCounts> rows;
    for (const auto& [address, counts] : counters.peers)
        rows.emplace_back(labels({{"peer", to_string(address)}}), &counts);
    rows.emplace_back(labels({{"peer", report::other_name}}), &*counters.other_peers);
    page.column("peer_calls_total", "Calls served, by client.", rows, &PeerCounts::calls);
    page.column("peer_call_seconds_total", "Time of those calls.", rows, &PeerCounts::time);
    page.column("peer_failed_calls_total", "Those with any status but success.", rows, &PeerCounts::failed);
    page.column("peer_resends_total", "Their further copies and resent packets.", rows, &PeerCounts::resends);
    page.column("peer_request_bytes_total", "Bytes of their requests.", rows, &PeerCounts::request_bytes);
    page.column("peer_reply_bytes_total", "Bytes of their replies.", rows, &PeerCounts::reply_bytes);
}

void add_transport(Page& page, const Metrics& metrics) {
    const report::Resends& resends = metrics.counters.resends;
    page.single("duplicate_replies_total", "Further replies to one call.", resends.duplicate_replies);
    page.single("tcp_retransmits_total", "TCP segments that the targets sent again.",
                resends.transport.tcp_retransmits);
    page.begin("rx_resends_total", "Rx DATA packets that were sent again.");
    page.sample(labels({{"direction", "sent"}}), resends.transport.rx_sent);
    page.sample(labels({{"direction", "received"}}), resends.transport.rx_received);
    page.single("socket_drops_total", "Datagrams dropped at the targets' sockets.", metrics.socket_drops);
    page.single("socket_unread_bytes", "Bytes that the targets have yet to read.", metrics.unread_bytes);
    page.single("socket_unsent_bytes", "Bytes not yet sent or acknowledged.", metrics.unsent_bytes);
}

void add_state(Page& page, const Metrics& metrics) {
    page.single("targets_up", "Processes being traced.", metrics.targets_up);
    page.begin("target_processes", "Processes being traced, for each name seen so far.");
    for (const auto& [name, count] : metrics.processes_by_name) page.sample(labels({{"name", name}}), count);
    page.single("calls_in_flight", "Calls that have been read or sent, and have not ended.",
                metrics.calls_in_flight);
    page.single("oldest_call_age_seconds", "Age of the oldest call in flight, or 0.",
                metrics.oldest_call_age);
    page.begin("blocked_threads", "Threads in a wait that is not idle.");
    for (const auto& [phase, count] : metrics.blocked_threads)
        page.sample(labels({{"phase", name_of(phase)}}), count);
    page.begin("finding", "1 if the finding was raised in the last minute.");
    for (const auto& [id, raised] : metrics.findings)
        page.sample(labels({{"id", id}}), std::uint64_t{raised});
}

void add_captures(Page& page, const CaptureCounts& captures) {
    page.single("captures_saved_total", "Recordings that the flight recorder saved.", captures.saved);
    page.single("captures_removed_total", "Recordings removed to keep within the quota.", captures.removed);
    page.begin("captures_skipped_total", "Recordings that were called for and not saved.");
    page.sample(labels({{"reason", "rate_limit"}}), captures.rate_limited);
    page.sample(labels({{"reason", "disk_busy"}}), captures.disk_busy);
    page.sample(labels({{"reason", "over_quota"}}), captures.over_quota);
    page.sample(labels({{"reason", "write_failed"}}), captures.write_failed);
}

void add_tracer(Page& page, const Metrics& metrics, Time now) {
    page.single("lost_events_total", "Events lost before the tracer could read them.",
                metrics.missed[Miss::lost_events]);
    page.single("untraced_seconds_total", "Time between traced windows. Other counters cover only the rest.",
                metrics.untraced);
    std::uint64_t calls = metrics.missed[Miss::untraced_calls];
    for (const auto& [identity, counts] : metrics.counters.procedures)
        calls += counts.answered + counts.aborted + counts.unanswered;
    page.single("estimated_calls_total", "Calls that have ended, with an estimate of those between windows.",
                calls);
    page.begin("missed_total", "What the tracer did not see, by its key under quality in a report.");
    for (const auto& [miss, count] : metrics.missed.described())
        page.sample(labels({{"what", miss.key}}), count);
    page.single("lag_seconds", "How far these metrics are behind the present.", now - metrics.as_of);
    page.single("start_time_seconds", "When tracing began, in Unix time.",
                metrics.started.time_since_epoch());
    page.begin("build_info", "Always 1.");
    page.sample(labels({{"version", RPCSCOPE_VERSION}}), std::uint64_t{1});
}

}  // namespace

std::string exposition(const Metrics& metrics, Time now) {
    Page page;
    add_procedures(page, metrics.counters);
    add_locks(page, metrics.counters);
    add_peers(page, metrics.counters);
    add_transport(page, metrics);
    add_state(page, metrics);
    if (metrics.captures) add_captures(page, *metrics.captures);
    add_tracer(page, metrics, now);
    return std::move(page.text);
}

}  // namespace rpcscope::serve
