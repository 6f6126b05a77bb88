#include "output/comparison_formats.h"
#include "output/json/json_writer.h"

namespace rpcscope::output {
namespace {

template <typename Change>
void add_times(JsonWriter& json, const Change& change) {
    json.add("before_ns", change.before);
    json.add("after_ns", change.after);
    json.add("impact_ns", change.impact);
}

}  // namespace

void add_members(JsonWriter& json, const report::RunFigures::Calls& calls) {
    json.add("calls", calls.count);
    json.add("mean_ns", report::per_call(calls.phases.total(), calls.count));
    json.add("p50_ns", calls.p50);
    json.add("p99_ns", calls.p99);
}

void add_members(JsonWriter& json, const report::RunFigures& run) {
    json.add("input", run.name);
    json.add("role", run.role);
    json.add("duration_ns", run.duration);
    json.add("lost_calls", run.lost_calls);
    if (run.skipped_windows) json.add("skipped_windows", true);
    json.add("filters", run.filters);
    add_members(json, run.totals);
}

void add_members(JsonWriter& json, const report::ProcedureChange& change) {
    json.add("program", change.name.program);
    json.add("version", change.name.version);
    json.add("procedure", change.name.procedure);
    json.add("operation", change.name.operation);
    json.add("before", change.before);
    json.add("after", change.after);
    json.add("impact_ns", change.impact);
    json.add("phase", change.phase);
}

void add_members(JsonWriter& json, const report::PhaseChange& change) {
    json.add("phase", change.phase);
    add_times(json, change);
}

void add_members(JsonWriter& json, const report::LockChange& change) {
    const auto& [name, kind] = change.lock;
    json.add("name", name);
    json.add("kind", only_if(!kind.empty(), kind));
    add_times(json, change);
}

void add_members(JsonWriter& json, const report::StatusChange& change) {
    json.add("status", change.status);
    json.add("calls_before", change.calls_before);
    json.add("calls_after", change.calls_after);
    json.add("share_before", change.share_before);
    json.add("share_after", change.share_after);
}

std::string comparison_json(const report::Comparison& comparison) {
    return json_document([&](JsonWriter& json) {
        json.add("schema", "rpcscope.diff/1");
        json.add("before", comparison.before);
        json.add("after", comparison.after);
        json.add("procedures", comparison.procedures);
        json.add("phases", comparison.phases);
        json.add("locks", comparison.locks);
        json.add("statuses", comparison.statuses);
        json.add("warnings", comparison.warnings);
    });
}

}  // namespace rpcscope::output
