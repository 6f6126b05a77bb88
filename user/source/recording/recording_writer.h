#pragma once

#include <cstdint>
#include <string>

#include "events/event.h"
#include "source/recording/blocks.h"
#include "source/recording/encoder.h"

namespace rpcscope::source {

class ByteSink {
  public:
    virtual ~ByteSink() = default;

    virtual void write(std::string bytes) = 0;
};

/// Writes one self-contained recording. Its first event must be a TraceStarted.
class RecordingWriter : public EventSink {
  public:
    /// No event is held back for longer, by the times of the events that follow it.
    static constexpr Duration block_interval = std::chrono::milliseconds(250);

    /// Writes the file's header.
    explicit RecordingWriter(ByteSink& sink);

    void on_event(const Event& event) override;
    /// Marks the recording as complete. No event may follow.
    void finish();

  private:
    static constexpr std::size_t usual_block_bytes = std::size_t{256} << 10;

    void write_block();

    ByteSink& sink_;
    recording::Encoder encoder_;
    recording::BlockPacker packer_;
    std::string block_;
    std::uint64_t blocks_written_ = 0;
    Time block_due_ = Time::min();
};

}  // namespace rpcscope::source
