#include <cmath>

#include "output/interval_formats.h"
#include "output/json/record_json.h"

namespace rpcscope::output {

std::string interval_json(const report::Interval& interval) {
    const report::Figures& counted = interval.counted;
    const report::Report& report = interval.state.report;
    std::string line;
    JsonWriter json(line);
    json.write([&] {
        json.add("schema", "rpcscope.interval/1");
        json.add("start", timestamp_text(report.source.start));
        json.add("duration_ns", report.duration);
        json.add("role", report.role);
        json.add("calls", counted.calls);
        json.add("calls_per_second", Thousandths{std::llround(1000 * interval.calls_per_second())});
        if (report.estimate) {
            json.add("estimated_calls", interval.estimated_calls());
            json.add("coverage", share_of(report.estimate->coverage));
        }
        json.add("answered", counted.answered);
        json.add("aborted", counted.aborted);
        json.add("unanswered", counted.unanswered);
        json.add("open", counted.open);
        json.add("errors", counted.errors);
        add_statuses(json, counted.statuses);
        json.add("resends", counted.resends);
        json.add("latency_ns", only_if(counted.latency.count() != 0, counted.latency));
        json.add("phases_ns", counted.phases);
        json.add("in_flight", report.totals.open);
        json.add("in_flight_left_out", interval.state.open_calls_left_out);
        json.add("oldest_in_flight_ns", interval.state.oldest_open_call());
        json.add("tcp_retransmits", report.resends.transport.tcp_retransmits);
        json.add("socket_drops", report.resends.socket_drops);
        json.add("lost_events", report.quality.missed[Miss::lost_events]);
        json.add("findings", report.finding_ids());
    });
    return line + '\n';
}

}  // namespace rpcscope::output
