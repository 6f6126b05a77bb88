#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "output/text/terminal.h"

namespace rpcscope::output {

/// A line on standard error that rewrites itself, if that is a terminal, and is erased at the end.
class Progress {
  public:
    /// Erases the line and keeps it away while it lives, so that any thread can print a message.
    class Interruption {
      public:
        Interruption();

      private:
        std::lock_guard<std::mutex> lock_;
    };

    explicit Progress(bool is_wanted);
    ~Progress();

    /// True twice a second. Work that ends before the first time shows nothing.
    [[nodiscard]] bool is_due() const;
    /// Never waits for the terminal.
    void show(const std::string& text);

  private:
    TerminalLine line_;
    Time due_;
};

/// "Reading: 25% of 1.00GiB", or "Reading: 256MiB" if the total is not known.
std::string reading_text(std::uint64_t bytes, std::optional<std::uint64_t> total);
/// "12 s of 60 s: 1,200 calls, 3 in flight, 0 lost events".
std::string tracing_text(Duration elapsed, std::optional<Duration> length, std::uint64_t calls,
                         std::uint64_t in_flight, std::uint64_t lost_events);

}  // namespace rpcscope::output
