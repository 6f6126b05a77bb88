#pragma once

#include "output/io/output_file.h"
#include "source/recording/recording_writer.h"

namespace rpcscope::session {

/// Records events on their way to another sink. A slow disk does not hold up the reader of the ring buffer.
class Recorder : public EventSink, private source::ByteSink {
  public:
    /// Throws Failure. No file changes yet.
    Recorder(const output::Destination& destination, EventSink& next);

    void on_event(const Event& event) override {
        writer_.on_event(event);
        next_.on_event(event);
    }

    /// For an event that comes after the next sink has finished.
    void append(const Event& event) { writer_.on_event(event); }

    /// Puts the file in its place with what it has so far. Throws Failure.
    void start(const output::Controls& user);
    /// Sends the last events on their way, and does not wait. No event may follow.
    void end() { writer_.finish(); }
    /// Follows `end`, and waits for the disk. Throws Failure if the recording is not complete.
    void finish();

  private:
    static constexpr std::size_t max_waiting_bytes = std::size_t{64} << 20;

    /// Never waits. After an error, or once too much is waiting, the rest is dropped.
    void write(std::string bytes) override;

    EventSink& next_;
    std::string shown_as_;
    output::OutputFile file_;
    bool is_started_ = false;
    bool fell_behind_ = false;
    source::RecordingWriter writer_{*this};
};

}  // namespace rpcscope::session
