#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "output/json/json_writer.h"
#include "output/output.h"
#include "report/call_timeline.h"
#include "report/describer.h"

namespace rpcscope::output {

/// --perfetto: Trace Event JSON, written as the calls end. A track holds calls that do not overlap.
class PerfettoOutput : public Output {
  public:
    /// For each role, and for lock holders. What finds no track is left out, and counted in the file.
    static constexpr std::size_t max_tracks = 4096;
    /// How many calls are remembered as the start of an arrow, and how many arrows can await their call.
    static constexpr std::size_t max_remembered = 65536;

    using Output::Output;

    void start(const TraceStarted& started) override;
    void on_call(const correlate::Call& call) override;

  private:
    /// The format's process and thread.
    struct Track {
        std::size_t group = 0;
        std::size_t number = 0;
    };

    struct Slice {
        Track track;
        Duration start{};
        Duration end{};
    };

    struct PlacedCall {
        std::uint64_t serial = 0;
        Slice slice;
    };

    /// Leads to the end of a wait.
    struct Arrow {
        Slice wait;
        std::optional<correlate::ThreadRef> holder;
    };

    using AddMembers = absl::FunctionRef<void(JsonWriter&)>;

    void write_ending(const report::Report& report) override;

    std::optional<Track> track_for_call(correlate::Role role, Duration start, Duration end);
    std::optional<Track> track_for_holder(const correlate::ThreadRef& thread);
    void write_span(const report::Span& span, const Slice& call);
    void add_arrow(const correlate::Wait& wait, const Slice& slice);
    void write_arrow(const Slice& from, const Slice& to);
    void write_arrow_from_thread(const Arrow& arrow);
    void write_slice(const Slice& slice, std::string_view category, std::string_view name,
                     AddMembers add_args);
    void write_name(std::string_view kind, const Track& track, std::string_view name);
    void write_event(const Track& track, std::string_view type, AddMembers add_rest);

    std::optional<WallTime> origin_;
    report::Describer describer_{TraceStarted().min_wait};
    report::CallRecord record_;
    std::string line_;
    std::map<correlate::Role, std::vector<Duration>> track_ends_;
    absl::flat_hash_map<std::uint32_t, std::size_t> holder_tracks_;  ///< By thread id.
    std::vector<PlacedCall> placed_{max_remembered};                 ///< Each at its serial, modulo the size.
    std::multimap<std::uint64_t, Arrow> pending_;                    ///< By the serial of the call awaited.
    std::uint64_t events_ = 0;
    std::uint64_t arrows_ = 0;
    std::uint64_t calls_left_out_ = 0;
    std::uint64_t arrows_left_out_ = 0;
};

}  // namespace rpcscope::output
