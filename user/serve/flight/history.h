#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "events/event.h"
#include "source/recording/blocks.h"
#include "source/recording/encoder.h"

namespace rpcscope::serve {

/// About a second of events, compressed. It can be read without the segments before it.
struct Segment {
    Time start{};
    std::vector<std::string> checkpoint;  ///< The correlator's, for a recording that begins here.
    std::vector<std::string> blocks;
    std::size_t bytes = 0;
    std::uint64_t calls = 0;  ///< That ended in it.
};
using Segments = std::vector<std::shared_ptr<const Segment>>;

/// The recent past of the stream, in bounded memory.
class History {
  public:
    static constexpr std::size_t most_bytes = std::size_t{24} << 20;
    static constexpr Duration longest = std::chrono::minutes(10);

    History() { begin_segment({}, {}); }

    void append(const Event& event);
    void count_call() { ++open_.calls; }

    [[nodiscard]] bool is_cut_due(Time now) const;
    /// Ends the segment and begins another.
    void cut(Time now, const std::vector<Event>& checkpoint);
    /// Only ever grows.
    [[nodiscard]] std::uint64_t bytes_appended() const { return bytes_appended_; }

    /// The segments that have ended, back to `from` as far as they reach. They go further, though not past
    /// `limit`, until `calls` calls come before `from`.
    [[nodiscard]] Segments since(Time from, std::uint64_t calls, Time limit) const;

  private:
    void begin_segment(Time now, const std::vector<Event>& checkpoint);
    void encode(const Event& event, std::vector<std::string>& blocks);
    void pack(std::vector<std::string>& blocks);

    std::deque<std::shared_ptr<const Segment>> ended_;
    std::size_t ended_bytes_ = 0;
    std::uint64_t bytes_appended_ = 0;
    Segment open_;
    std::unique_ptr<source::recording::Encoder> encoder_;
    source::recording::BlockPacker packer_;
    std::string records_;
};

/// A complete recording of consecutive segments, which it lets go of one by one. `start` gives its first
/// event, with the two times moved to where the segments begin.
std::string recording_of(Segments segments, TraceStarted start);

}  // namespace rpcscope::serve
