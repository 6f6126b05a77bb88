#include "cli/analysis.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "output/call_lines.h"
#include "output/flame_output.h"
#include "output/html_output.h"
#include "output/perfetto.h"
#include "output/report_json.h"
#include "output/summary.h"
#include "report/report_builder.h"
#include "source/capture/capture_source.h"
#include "source/recording/recording_reader.h"
#include "top/interval_lines.h"

namespace rpcscope {
namespace {

using OutputList = std::vector<std::unique_ptr<Output>>;

struct Format {
    const char* option;
    std::optional<std::string> OutputPaths::*path;
    std::unique_ptr<Output> (*open)(const Destination&);  ///< Null for the intervals.
    bool is_written_early = false;
};

template <typename Kind>
std::unique_ptr<Output> open_as(const Destination& destination) {
    return std::make_unique<Kind>(destination);
}

std::unique_ptr<Output> open_json(const Destination& destination) {
    return std::make_unique<ReportOutput>(destination, report_json);
}

template <FlameOutput::Format format>
std::unique_ptr<Output> open_flame(const Destination& destination) {
    return std::make_unique<FlameOutput>(destination, format);
}

std::unique_ptr<Output> open_summary() {
    return std::make_unique<ReportOutput>(Destination::find("-"), [](const Report& report) {
        return text_summary(report, Terminal::behind(STDOUT_FILENO));
    });
}

constexpr std::array formats{
    Format{"--calls", &OutputPaths::calls, open_as<CallLines>, true},
    Format{"--json", &OutputPaths::json, open_json},
    Format{"--folded", &OutputPaths::folded, open_flame<FlameOutput::Format::folded>},
    Format{"--svg", &OutputPaths::svg, open_flame<FlameOutput::Format::svg>},
    Format{"--html", &OutputPaths::html, open_as<HtmlOutput>},
    Format{"--perfetto", &OutputPaths::perfetto, open_as<PerfettoOutput>, true},
    Format{"--interval-json", &OutputPaths::interval_json, nullptr, true}};

struct Request {
    const Format* format;
    Destination destination;
};

std::vector<Request> find_destinations(const OutputPaths& paths) {
    std::vector<Request> requests;
    for (const Format& format : formats) {
        const std::optional<std::string>& path = paths.*format.path;
        if (!path) continue;
        const Destination destination = Destination::find(*path);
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

struct Outputs {
    OutputList files;
    std::unique_ptr<IntervalLines> intervals;
    bool may_print_early = false;
    bool has_summary = false;
    bool has_only_text = false;  ///< The intervals and the summary, on standard output.
};

/// They go with the summary, and to standard error if another output has taken its place.
void open_interval_text(Outputs& outputs, const AnalysisOptions& options,
                        const std::vector<Request>& requests) {
    const Destination destination = Destination::find(outputs.has_summary ? "-" : "/dev/stderr");
    for (const Request& request : requests) {
        // No program reads a terminal, so formats may mix there.
        if (isatty(destination.descriptor) != 0) break;
        check_not_taken("--interval", destination,
                        {{std::string("the file of ") + request.format->option, request.destination}});
    }
    check_not_taken("--interval", destination, options.taken);
    outputs.intervals =
        std::make_unique<IntervalLines>(destination, IntervalLines::Format::text, options.filters);
    outputs.may_print_early = destination.has_reader();
    outputs.has_only_text = outputs.has_summary && requests.empty();
}

Outputs open_outputs(const AnalysisOptions& options) {
    const std::vector<TakenFile>& taken = options.taken;
    const std::vector<Request> requests = find_destinations(options.outputs);
    for (const Request& request : requests) {
        check_not_taken(request.format->option, request.destination, taken);
        check_holds_no_trace(request.format->option, request.destination);
    }
    bool wants_summary = std::none_of(requests.begin(), requests.end(), [](const Request& request) {
        return request.destination.is_standard_output();
    });
    for (const TakenFile& other : taken) wants_summary = wants_summary && !other.file.is_standard_output();
    if (wants_summary) check_not_taken("the summary", Destination::find("-"), taken);
    // It is opened first, or another file could take the number of a closed standard output.
    std::unique_ptr<Output> summary = wants_summary ? open_summary() : nullptr;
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

}  // namespace

void check_not_taken(const std::string& option, const Destination& destination,
                     const std::vector<TakenFile>& taken) {
    for (const TakenFile& other : taken) {
        if (!other.file.collides_with(destination)) continue;
        throw UsageFailure(option + " writes to " + destination.shown_as + ", which is also " + other.by,
                           "give each output a file of its own");
    }
}

void check_holds_no_trace(const std::string& option, const Destination& destination) {
    if (destination.kind != Destination::Kind::file || !destination.existing) return;
    try {
        InputStream file(destination.path);
        if (!is_recording(file) && !is_capture(file)) return;
    } catch (const Failure&) {
        return;  // What cannot be read is of no use as an input either.
    }
    throw Failure(option + " would replace " + destination.shown_as + ", which is a recording or a capture",
                  "give " + option + " the name of its own file, or remove that one first");
}

struct Analysis::Parts : Outputs {
    CallFilter filter;
    ReportBuilder builder;
    std::uint64_t calls = 0;
};

Analysis::Analysis(const AnalysisOptions& options)
    : parts_(std::make_unique<Parts>(
          Parts{open_outputs(options), CallFilter(options.filters), ReportBuilder(options.filters)})) {}

Analysis::~Analysis() = default;

void Analysis::write_in_background(const Operator& user) {
    for (const auto& output : parts_->files) output->write_in_background(user);
    if (parts_->intervals) parts_->intervals->write_in_background(user);
}

bool Analysis::has_audience() const {
    if (parts_->intervals && !parts_->intervals->has_failed()) return true;
    return !parts_->has_only_text && !std::ranges::all_of(parts_->files, &Output::has_failed);
}

void Analysis::start(const TraceStarted& started) {
    for (const auto& output : parts_->files) output->start(started);
    if (parts_->intervals) parts_->intervals->start();
}

void Analysis::on_call(const Call& call) {
    parts_->builder.on_call(call);
    if (parts_->intervals) parts_->intervals->on_call(call);
    if (!parts_->filter.matches(call)) return;
    if (call.outcome != Outcome::replayed) ++parts_->calls;
    if (!parts_->filter.is_slow_enough(call)) return;
    for (const auto& output : parts_->files) output->on_call(call);
}

void Analysis::on_lock_wait(const LockWait& wait) {
    parts_->builder.on_lock_wait(wait);
    if (parts_->intervals) parts_->intervals->on_lock_wait(wait);
}

void Analysis::on_incident(const Incident& incident) {
    parts_->builder.on_incident(incident);
    if (parts_->intervals) parts_->intervals->on_incident(incident);
}

void Analysis::on_sample(const CpuSample& sample) {
    parts_->builder.on_sample(sample);
}

void Analysis::flush() {
    for (const auto& output : parts_->files) output->flush();
    if (parts_->intervals) parts_->intervals->flush();
}

void Analysis::end_interval(const Glance& glance) {
    if (parts_->intervals) parts_->intervals->end_interval(glance);
}

std::uint64_t Analysis::calls_so_far() const {
    return parts_->calls;
}

bool Analysis::may_print_early() const {
    return parts_->may_print_early;
}

bool Analysis::prints_summary() const {
    return parts_->has_summary;
}

void Analysis::finish(const TraceFacts& facts) {
    const Report report = parts_->builder.build(facts);
    std::string causes;
    std::string first_hint;
    const auto finish_one = [&](auto& output, const auto& ending) {
        try {
            output.finish(ending);
        } catch (const Failure& failure) {
            if (causes.empty()) first_hint = failure.hint();
            if (!causes.ends_with(failure.what()))
                causes += (causes.empty() ? "" : "; ") + std::string(failure.what());
        }
    };
    // Those that another program reads are last, so that it cannot delay the files.
    for (const bool has_reader : {false, true}) {
        if (parts_->intervals && parts_->intervals->has_reader() == has_reader)
            finish_one(*parts_->intervals, facts);
        for (const auto& output : parts_->files) {
            if (output->has_reader() == has_reader) finish_one(*output, report);
        }
    }
    if (!causes.empty()) throw Failure(causes, first_hint);
}

}  // namespace rpcscope
