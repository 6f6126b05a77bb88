#pragma once

#include <string>
#include <vector>

#include "output/text/terminal.h"
#include "top/keys.h"

namespace rpcscope::top {

/// The whole of the terminal behind standard output. Only giving it back ever waits, and not for long.
/// It is also given back on Ctrl-Z, and on any signal that kills the process and can be caught.
class Screen {
  public:
    /// Throws Failure if there is no terminal. Changes nothing before the first `poll`.
    Screen();
    ~Screen();

    /// Call it often. Follows job control and the size, sends what is waiting, and returns the keys pressed.
    std::vector<Key> poll();
    [[nodiscard]] bool has_hung_up() const { return has_hung_up_; }
    [[nodiscard]] output::TerminalLine::Size size() const { return size_; }

    /// False while an earlier frame is on its way, so a slow terminal skips frames.
    [[nodiscard]] bool is_ready() const { return is_taken_ && unsent_.empty(); }
    /// True after a resize or a resume, until the next `show`.
    [[nodiscard]] bool is_blank() const { return shown_.empty(); }
    /// Sends the lines that differ from those shown. They must fit.
    void show(std::vector<std::string> lines);
    /// Restores the terminal, and prints `message` on it.
    void give_back(const std::string& message = {});

  private:
    void take();
    void suspend();
    void send();
    std::vector<Key> read_keys();

    output::TerminalLine line_;
    output::TerminalLine::Size size_;
    bool is_taken_ = false;
    bool has_hung_up_ = false;
    std::vector<std::string> shown_;
    std::string unsent_;
    std::string typed_;
    Time last_typed_{};
};

}  // namespace rpcscope::top
