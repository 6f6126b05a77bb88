#include "session/inputs.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <tuple>

#include "correlate/correlator.h"
#include "correlate/merged_facts.h"
#include "correlate/time_budget.h"
#include "output/text/warning.h"
#include "source/capture/capture_source.h"
#include "source/recording/recording_reader.h"

namespace rpcscope::session {
namespace {

using Recordings = std::vector<std::unique_ptr<source::RecordingReader>>;

bool is_text(std::string_view head) {
    return std::none_of(head.begin(), head.end(), [](unsigned char byte) {
        return byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t' && byte != '\x1b';
    });
}

Failure not_an_input(source::InputStream& input) {
    constexpr std::size_t head_bytes = 512;
    const auto bytes = input.peek(head_bytes);
    const std::string_view head(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const auto failure = [&](const std::string& what, const char* hint) {
        return Failure("'" + input.name() + "' is " + what + "not a recording or a packet capture", hint);
    };
    if (head.empty() && input.truncated())
        return failure("cut off too early to be decompressed, so it is ", "copy the whole file");
    if (head.empty()) return failure("empty, so it is ", "check that the command that wrote it succeeded");
    if (is_text(head) && head.find("\"rpcscope.report/") != std::string_view::npos) {
        return failure(
            "a JSON report, ",
            "'rpcscope diff' compares reports; to analyse a trace again, make it with --record FILE");
    }
    if (is_text(head)) {
        return failure("text, ",
                       "tcpdump saves packets with -w FILE, and 'rpcscope trace' events with --record FILE");
    }
    return failure("", "give a file from 'rpcscope trace --record', or a pcap or pcapng file");
}

auto identity_of(const source::RecordingReader& recording) {
    const TraceStarted& started = recording.started();
    return std::tie(started.wall_time, started.host, started.time);
}

/// The earliest first, whatever the order on the command line. Returns warnings.
std::vector<std::string> put_in_order(Recordings& recordings) {
    std::vector<std::string> warnings;
    std::sort(recordings.begin(), recordings.end(),
              [](const auto& left, const auto& right) { return identity_of(*left) < identity_of(*right); });
    for (std::size_t index = 1; index < recordings.size(); ++index) {
        const source::RecordingReader& earlier = *recordings[index - 1];
        if (identity_of(earlier) != identity_of(*recordings[index])) continue;
        const auto [one, another] = std::minmax(earlier.name(), recordings[index]->name());
        warnings.push_back(
            fmt::format("'{}' and '{}' are the same trace, so its calls are counted twice", one, another));
        output::warn(warnings.back());
    }
    return warnings;
}

/// Gives each part a correlator of its own, and adds up their facts.
class Merger : private correlate::TimeBudget {
  public:
    /// Captures are read first, but a timeline must begin with the earliest part.
    Merger(correlate::ResultSink& results, WallTime earliest_recording)
        : TimeBudget(results), earliest_recording_(earliest_recording) {}

    void add_captures(std::vector<source::InputStream> captures) {
        std::vector<std::string> names;
        names.reserve(captures.size());
        for (const source::InputStream& capture : captures) names.push_back(capture.name());
        std::sort(names.begin(), names.end());
        add_part(std::move(names), [&](EventSink& sink) { return read_captures(std::move(captures), sink); });
    }

    void add_recording(source::RecordingReader& recording) {
        // The recording's own times must still fit after the shift.
        if (end_ > Time::max() - 4 * Duration(source::recording::max_nanoseconds)) {
            throw Failure("the inputs before '" + recording.name() + "' claim to last for centuries",
                          "one of them is damaged; report on each alone to find it");
        }
        const Duration shift = facts_.empty() ? Duration{} : end_ - recording.started().time;
        add_part({recording.name()}, [&](EventSink& sink) { return recording.replay(sink, shift); });
    }

    correlate::TraceFacts finish() { return facts_.take(); }

  private:
    void on_start(const TraceStarted& started) override {
        TraceStarted earliest = started;
        earliest.wall_time = std::min(started.wall_time, earliest_recording_);
        if (facts_.empty()) TimeBudget::on_start(earliest);
    }

    template <typename Read>
    void add_part(std::vector<std::string> names, Read read) {
        correlate::Correlator correlator(*this, facts_.next_numbering());
        const std::vector<std::string> warnings = read(correlator);
        correlate::TraceFacts part = correlator.finish();
        for (const std::string& warning : warnings) output::warn(part.warnings.emplace_back(warning));
        settle(part);
        end_ = part.start.time + part.duration;
        facts_.add(std::move(part), std::move(names));
    }

    WallTime earliest_recording_;
    correlate::MergedFacts facts_;
    Time end_{};
};

}  // namespace

std::vector<source::InputStream> open_inputs(const std::vector<std::string>& paths) {
    if (std::count(paths.begin(), paths.end(), "-") > 1)
        throw UsageFailure("standard input is given twice",
                           "it can be read only once; save it to a file first");
    // Rotated captures are all open at once, and can be thousands.
    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    return {paths.begin(), paths.end()};
}

std::vector<TakenFile> files_of_inputs(const std::vector<std::string>& paths) {
    std::vector<TakenFile> files;
    for (const std::string& path : paths) {
        struct stat file {};
        const int result = path == "-" ? fstat(STDIN_FILENO, &file) : stat(path.c_str(), &file);
        if (result == 0 && S_ISREG(file.st_mode))
            files.push_back({"an input", {.path = path, .existing = file}});
    }
    return files;
}

void ReadingProgress::watch(std::vector<source::InputStream>& inputs) {
    for (const source::InputStream& input : inputs) {
        const std::optional<std::uint64_t> size = input.stored_bytes();
        total_ = total_ && size ? std::optional(*total_ + *size) : std::nullopt;
    }
    for (source::InputStream& input : inputs) {
        input.watch([this](std::uint64_t bytes) {
            read_ += bytes;
            if (progress_.is_due()) progress_.show(output::reading_text(read_, total_));
        });
    }
}

correlate::TraceFacts replay(std::vector<source::InputStream> inputs,
                             const std::vector<std::string>& debug_directories,
                             correlate::ResultSink& results) {
    source::StackPool stacks(debug_directories);
    Recordings recordings;
    std::vector<source::InputStream> captures;
    for (source::InputStream& input : inputs) {
        if (is_recording(input)) {
            recordings.push_back(std::make_unique<source::RecordingReader>(std::move(input), stacks));
        } else if (is_capture(input)) {
            captures.push_back(std::move(input));
        } else {
            throw not_an_input(input);
        }
    }
    const std::vector<std::string> warnings = put_in_order(recordings);

    Merger merger(results, recordings.empty() ? WallTime::max() : recordings.front()->started().wall_time);
    if (!captures.empty()) merger.add_captures(std::move(captures));
    for (auto& recording : recordings) {
        merger.add_recording(*recording);
        recording.reset();
    }
    correlate::TraceFacts facts = merger.finish();
    facts.warnings.insert(facts.warnings.end(), warnings.begin(), warnings.end());
    return facts;
}

}  // namespace rpcscope::session
