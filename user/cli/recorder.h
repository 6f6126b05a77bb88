#pragma once

#include <string>

#include "output/output_file.h"
#include "source/recording/recording_writer.h"

namespace rpcscope {

/// A recording's file. A slow disk does not hold up the reader of the ring buffer.
class BackgroundFile : public ByteSink {
  public:
    /// Throws Failure. No file changes yet.
    explicit BackgroundFile(const Destination& destination);

    /// Never waits. After an error, or once too much is waiting, the rest is dropped.
    void write(std::string bytes) override;
    /// Puts the file in its place with what it has so far. Throws Failure.
    void start(const Operator& user);
    /// Waits for the disk. Throws Failure if the file is not complete.
    void finish();

  private:
    static constexpr std::size_t max_waiting_bytes = std::size_t{64} << 20;

    std::string shown_as_;
    OutputFile file_;
    bool is_started_ = false;
    bool fell_behind_ = false;
};

/// Records events on their way to another sink.
class Recorder : public EventSink {
  public:
    Recorder(const Destination& destination, EventSink& next) : file_(destination), next_(next) {}

    void on_event(const Event& event) override {
        writer_.on_event(event);
        next_.on_event(event);
    }

    /// From here on the recording is on disk under its name.
    void start(const Operator& user) { file_.start(user); }
    /// Sends the last events on their way, and does not wait. No event may follow.
    void end() { writer_.finish(); }
    /// Follows `end`. Throws Failure if the recording is not complete.
    void finish() { file_.finish(); }

  private:
    BackgroundFile file_;
    RecordingWriter writer_{file_};
    EventSink& next_;
};

}  // namespace rpcscope
