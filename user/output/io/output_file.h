#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "output/io/destination.h"

namespace rpcscope::output {

class WriteQueue;

/// Whoever runs a live trace. Neither function may wait.
struct Controls {
    std::function<unsigned()> stop_requests;  ///< How many there have been.
    std::function<void(const std::string&)> warn;
};

/// Buffered output. A regular file appears, or is replaced, only on `commit`, and only if it is complete.
class OutputFile {
  public:
    enum class Use : std::uint8_t {
        whole,
        /// It is written on after its first `commit`, keeps what it has after an error, and is private.
        growing,
    };

    /// Throws Failure.
    explicit OutputFile(Destination destination, Use use = Use::whole);
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    /// For a live trace: until `commit`, nothing waits for a pipe, a terminal, or a growing file's disk, and
    /// an error is announced at once. A stream that is not growing drops lines if its reader is far behind.
    void write_in_background(const Controls& user);
    /// No line that is written from here on is dropped.
    void begin_ending() { is_ending_ = true; }
    [[nodiscard]] std::size_t waiting_bytes() const;
    /// Whether `commit` can wait for another program.
    [[nodiscard]] bool has_reader() const { return destination_.has_reader(); }

    /// An error is kept for `commit`, so that it ends neither the trace nor the other outputs.
    void write(std::string_view text);
    void flush();
    [[nodiscard]] bool has_failed() const { return error_ != 0; }

    /// Waits for what is in the background, unless asked to stop. Throws Failure if anything could not be
    /// written.
    void commit();

  private:
    [[nodiscard]] int open_destination();
    void write_now();
    void write_later();
    void await_queue();
    [[nodiscard]] bool replace_destination();
    /// Tries unused names beside the destination until `create` takes one, or fails for another reason.
    template <typename Create>
    int create_temporary(Create create);

    Destination destination_;
    Use use_;
    bool is_in_place_ = false;
    std::string temporary_path_;  ///< Empty while the new file has no name.
    int descriptor_ = -1;
    std::string buffer_;
    int error_ = 0;

    Controls user_;
    std::unique_ptr<WriteQueue> queue_;
    bool is_ending_ = false;
    bool has_streamed_ = false;
    bool is_dropping_ = false;
    std::uint64_t lines_dropped_ = 0;
};

}  // namespace rpcscope::output
