#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/failure.h"
#include "base/safe_path.h"

namespace rpcscope::output {

/// What an output's path leads to. Finding out changes nothing on disk.
struct Destination {
    enum class Kind : std::uint8_t {
        inherited,  ///< Standard output or error, under any name.
        stream,     ///< A device, a FIFO or a link in /proc/PID/fd: written in place.
        file,       ///< A regular file, or none yet: replaced as a whole.
    };

    std::string shown_as;  ///< For messages.
    Kind kind = Kind::file;
    int descriptor = -1;  ///< If inherited.
    std::string path;     ///< As it was given. Never write to it: it may lead elsewhere by now.
    std::optional<struct stat> existing;
    std::shared_ptr<const DirectoryEntry> entry;  ///< Where to write, unless it is inherited.

    /// Throws Failure for a path that can never be written.
    static Destination find(const std::string& path);

    [[nodiscard]] bool is_standard_output() const;
    /// A pipe, a socket or a terminal: another program decides how fast it can be written.
    [[nodiscard]] bool has_reader() const;
    /// Whether writing to both would mix or lose their contents.
    [[nodiscard]] bool collides_with(const Destination& other) const;
    /// For an errno value, with a hint that suits it.
    [[nodiscard]] Failure failure(int error) const;
};

}  // namespace rpcscope::output
