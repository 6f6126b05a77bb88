#include "session/outputs.h"

#include <unistd.h>
#include <algorithm>
#include <array>
#include "output/flame/flame_output.h"
#include "output/html/html_output.h"
#include "output/json/call_lines.h"
#include "output/json/perfetto.h"
#include "output/json/report_json.h"
#include "output/text/summary.h"

namespace rpcscope::session {
namespace {

struct Format {
    const char* option;
    std::optional<std::string> OutputPaths::*path;
    std::unique_ptr<output::Output> (*open)(const output::Destination&);  ///< Null for the intervals.
    bool is_written_early = false;
};

template <typename Kind>
std::unique_ptr<output::Output> open_as(const output::Destination& destination) {
    return std::make_unique<Kind>(destination);
}

std::unique_ptr<output::Output> open_json(const output::Destination& destination) {
    return std::make_unique<output::ReportOutput>(destination, output::report_json);
}

template <output::FlameOutput::Format format>
std::unique_ptr<output::Output> open_flame(const output::Destination& destination) {
    return std::make_unique<output::FlameOutput>(destination, format);
}

std::unique_ptr<output::Output> open_summary() {
    return std::make_unique<output::ReportOutput>(
        output::Destination::find("-"), [](const report::Report& report) {
            return text_summary(report, output::Terminal::behind(STDOUT_FILENO));
        });
}

constexpr std::array formats{
    Format{"--calls", &OutputPaths::calls, open_as<output::CallLines>, true},
    Format{"--json", &OutputPaths::json, open_json},
    Format{"--folded", &OutputPaths::folded, open_flame<output::FlameOutput::Format::folded>},
    Format{"--svg", &OutputPaths::svg, open_flame<output::FlameOutput::Format::svg>},
    Format{"--html", &OutputPaths::html, open_as<output::HtmlOutput>},
    Format{"--perfetto", &OutputPaths::perfetto, open_as<output::PerfettoOutput>, true},
    Format{"--interval-json", &OutputPaths::interval_json, nullptr, true}};

struct Request {
    const Format* format;
    output::Destination destination;
};

std::vector<Request> find_destinations(const OutputPaths& paths) {
    std::vector<Request> requests;
    for (const Format& format : formats) {
        const std::optional<std::string>& path = paths.*format.path;
        if (!path) continue;
        const output::Destination destination = output::Destination::find(*path);
        for (const Request& earlier : requests) {
            if (!earlier.destination.collides_with(destination)) continue;
            throw UsageFailure(std::string(earlier.format->option) + " and " + format.option +
                                   " both write to " + destination.shown_as,
                               "give each output a file of its own; at most one can be - (standard output)");
        }
        requests.push_back({&format, destination});
    }
    return requests;
}

/// They go with the summary, and to standard error if another output has taken its place.
void open_interval_text(Outputs& outputs, const AnalysisOptions& options,
                        const std::vector<Request>& requests) {
    const output::Destination destination =
        output::Destination::find(outputs.has_summary ? "-" : "/dev/stderr");
    std::vector<TakenFile> taken = options.taken;
    // No program reads a terminal, so formats may mix there.
    if (isatty(destination.descriptor) == 0) {
        for (const Request& request : requests)
            taken.push_back({std::string("the file of ") + request.format->option, request.destination});
    }
    check_writable("--interval", destination, taken);
    outputs.intervals =
        std::make_unique<IntervalLines>(destination, IntervalLines::Format::text, options.filters);
    outputs.may_print_early = destination.has_reader();
    outputs.has_only_text = outputs.has_summary && requests.empty();
}

}  // namespace

Outputs open_outputs(const AnalysisOptions& options) {
    const std::vector<TakenFile>& taken = options.taken;
    const std::vector<Request> requests = find_destinations(options.outputs);
    for (const Request& request : requests)
        check_writable(request.format->option, request.destination, taken);
    bool wants_summary = std::none_of(requests.begin(), requests.end(), [](const Request& request) {
        return request.destination.is_standard_output();
    });
    for (const TakenFile& other : taken) wants_summary = wants_summary && !other.file.is_standard_output();
    if (wants_summary) check_writable("the summary", output::Destination::find("-"), taken);
    // It is opened first, or another file could take the number of a closed standard output.
    std::unique_ptr<output::Output> summary = wants_summary ? open_summary() : nullptr;
    Outputs outputs{.has_summary = wants_summary};
    if (options.prints_intervals && !options.outputs.interval_json)
        open_interval_text(outputs, options, requests);
    for (const auto& [format, destination] : requests) {
        if (format->is_written_early && destination.has_reader()) outputs.may_print_early = true;
        if (format->open != nullptr) {
            outputs.files.push_back(format->open(destination));
        } else {
            outputs.intervals =
                std::make_unique<IntervalLines>(destination, IntervalLines::Format::json, options.filters);
        }
    }
    if (summary) outputs.files.push_back(std::move(summary));
    return outputs;
}

}  // namespace rpcscope::session
