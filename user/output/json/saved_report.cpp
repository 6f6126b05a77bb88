// Reads a JSON report back, for a comparison.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/failure.h"
#include "base/text.h"
#include "output/comparison_formats.h"
#include "output/json/bounded_json.h"
#include "output/json/report_json.h"

namespace rpcscope::output {
namespace {

using Json = nlohmann::json;

// About nine years, so that sums of such times cannot overflow.
constexpr std::uint64_t largest_figure = std::uint64_t{1} << 58;

// Most of a large report is calls and stacks that a comparison does not use.
bool is_compared(std::string_view parent, std::string_view key) {
    const auto is_among = [&](std::initializer_list<std::string_view> keys) {
        return std::ranges::count(keys, key) != 0;
    };
    if (parent.empty())
        return is_among(
            {"schema", "duration_ns", "filters", "totals", "warnings", "procedures", "locks", "quality"});
    if (parent == "procedures")
        return is_among(
            {"role", "program", "version", "procedure", "operation", "calls", "latency_ns", "phases_ns"});
    if (parent == "locks") return is_among({"name", "kind", "call_wait_ns", "waiters"});
    if (parent == "waiters") return is_among({"procedure", "stack", "wait_ns"});
    return parent != "quality" ||
           !is_among({"undecoded_sockets", "modules_without_symbols", "inferred_names"});
}

[[noreturn]] void refuse(const std::string& key, const Json& value, const std::string& wanted) {
    constexpr std::size_t longest_shown = 40;
    throw std::range_error("\"" + key + "\" is " + clip(printable(value.dump()), longest_shown) + ", not " +
                           wanted);
}

// Tools that rewrite JSON, jq among them, can turn a whole number into 12.0 or 1e+17.
bool is_count(const Json& value) {
    if (!value.is_number()) return false;
    const auto number = value.get<double>();
    return number >= 0 && number <= static_cast<double>(largest_figure) && number == std::floor(number);
}

std::uint64_t count_at(const Json& object, const std::string& key) {
    const Json& value = object.at(key);
    if (!is_count(value)) refuse(key, value, "a whole number from 0 to 2^58");
    return value.get<std::uint64_t>();
}

std::string role_of(const Json& row) {
    const Json& role = row.at("role");
    if (role != "server" && role != "client" && role != "wire")
        refuse("role", role, "server, client or wire");
    return role;
}

Duration time_at(const Json& object, const std::string& key) {
    return Duration(count_at(object, key));
}

report::RunFigures::Calls read_calls(const Json& row) {
    const Json& latency = row.at("latency_ns");
    report::RunFigures::Calls calls{
        .count = count_at(row, "calls"), .p50 = time_at(latency, "p50"), .p99 = time_at(latency, "p99")};
    const Json& phases = row.at("phases_ns");
    for (const correlate::Phase phase : correlate::all_phases) {
        const std::string key(name_of(phase));
        if (phases.contains(key)) calls.phases[phase] = time_at(phases, key);
    }
    return calls;
}

void read_lock(const Json& row, report::RunFigures& run) {
    const Json& kind = row.at("kind");
    report::RunFigures::Lock& lock = run.locks[{row.at("name"), kind.is_null() ? "" : kind}];
    lock.call_wait = std::min(lock.call_wait + time_at(row, "call_wait_ns"), Duration(largest_figure));
    for (const Json& site : row.at("waiters")) {
        if (site.at("procedure").is_null()) continue;
        report::StackNames stack = site.at("stack");
        stack.resize(std::min(stack.size(), report::RunFigures::deepest_stack));
        lock.waiters.push_back({site.at("procedure"), std::move(stack), time_at(site, "wait_ns")});
    }
}

std::set<std::string> read_filters(const Json& saved) {
    const auto list = [&](const char* key) { return saved.value(key, Json::array()); };
    report::Filters filters{.procedures = list("procedures"),
                            .statuses = list("statuses"),
                            .uids = list("uids"),
                            .exports = list("exports"),
                            .volumes = list("volumes"),
                            .objects = list("objects")};
    for (const Json& peer : list("peers")) {
        const std::optional<report::Network> network = report::Network::parse(peer);
        if (!network) refuse("peers", peer, "an address or a network");
        filters.peers.push_back(*network);
    }
    return selecting_options(std::move(filters));
}

report::RunFigures read_report(const Json& report, const std::string& name) {
    report::RunFigures run{.name = name,
                           .role = role_of(report.at("totals")),
                           .duration = time_at(report, "duration_ns"),
                           .filters = read_filters(report.value("filters", Json::object())),
                           .totals = read_calls(report.at("totals")),
                           .warnings = report.value("warnings", Json::array())};
    const Json statuses = report.at("totals").value("statuses", Json::object());
    for (const auto& status : statuses.items()) run.statuses[status.key()] = count_at(statuses, status.key());
    std::uint64_t all_calls = 0;
    Duration all_time{};
    for (const Json& row : report.at("procedures")) {
        if (role_of(row) != run.role) continue;
        report::ProcedureName procedure{row.at("program"), row.at("version"), row.at("procedure")};
        if (!row.at("operation").is_null()) procedure.operation = row.at("operation").get<std::string>();
        const report::RunFigures::Calls& calls = run.procedures[procedure] = read_calls(row);
        all_calls += calls.count;
        all_time += calls.phases.total();
        if (all_calls > largest_figure || all_time > Duration(largest_figure * correlate::all_phases.size()))
            throw std::range_error("its procedures add up to an impossible number of calls or time");
    }
    for (const Json& row : report.at("locks")) read_lock(row, run);
    run.skipped_windows = report.at("quality").contains("coverage");
    run.lost_calls = std::ranges::any_of(miss_descriptions, [&](const MissDescription& miss) {
        const Json& quality = report.at("quality");
        const std::string key(miss.key);
        return miss.loses_calls && quality.contains(key) && count_at(quality, key) > 0;
    });
    return run;
}

}  // namespace

report::RunFigures read_run(std::string_view report_json, const std::string& name) {
    const auto read = [&](std::span<char> buffer) {
        const std::size_t length = report_json.copy(buffer.data(), buffer.size());
        report_json.remove_prefix(length);
        return length;
    };
    return read_run(read, name);
}

report::RunFigures read_run(const std::function<std::size_t(std::span<char>)>& read,
                            const std::string& name) {
    const std::string hint = "give diff a report written by --json, a recording or a packet capture";
    try {
        const Json report = parse_bounded(read, is_compared);
        const std::string schema = report.is_object() ? report.value("schema", "") : "";
        if (schema == report_schema) return read_report(report, name);
        if (schema.starts_with("rpcscope.report/")) {
            throw Failure(name + " has the format " + schema + ", and this rpcscope reads " +
                              std::string(report_schema),
                          "use a newer rpcscope");
        }
    } catch (const Json::exception& error) {
        throw Failure(name + " is not a complete rpcscope report: " + error.what(), hint);
    } catch (const std::invalid_argument& error) {
        throw Failure(name + " is not a complete rpcscope report: " + error.what(), hint);
    } catch (const std::range_error& error) {
        throw Failure(name + " is not a valid rpcscope report: " + error.what(), hint);
    }
    throw Failure(name + " is JSON, but not an rpcscope report", hint);
}

}  // namespace rpcscope::output
