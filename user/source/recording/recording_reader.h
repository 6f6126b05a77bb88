#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "events/event.h"
#include "source/input_stream.h"
#include "source/recording/blocks.h"
#include "source/recording/decoder.h"

namespace rpcscope::source {

/// Whether the input starts as a recording does. Nothing of it is consumed.
bool is_recording(InputStream& input);

class RecordingReader {
  public:
    /// Reads as far as the trace's start. Throws Failure for a newer format, or if not even that is intact.
    RecordingReader(InputStream input, StackPool& stacks);

    [[nodiscard]] const std::string& name() const { return input_.name(); }
    [[nodiscard]] const TraceStarted& started() const { return started_; }

    /// Passes on every event, `started` first, with `shift` added to its times; wall times stay as they are.
    /// It stops at any damage, and returns warnings for the operator.
    std::vector<std::string> replay(EventSink& sink, Duration shift = {});

  private:
    void read_header();
    void read_start();
    std::string_view read_exactly(std::size_t bytes);
    void read_block();
    /// False after the last one. Throws Damage.
    bool read_event();

    InputStream input_;
    recording::BlockUnpacker unpacker_;
    recording::Decoder decoder_;
    std::string buffer_;
    recording::Cursor block_;
    std::uint64_t blocks_read_ = 0;
    std::uint64_t unknown_records_ = 0;
    Event event_;
    TraceStarted started_;
};

}  // namespace rpcscope::source
