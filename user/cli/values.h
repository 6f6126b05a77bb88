#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "base/time.h"
#include "report/filters.h"
#include "serve/settings.h"
#include "source/live/probe_trial.h"

// The values of options. Each parser throws BadValue.
namespace rpcscope::cli {

/// Says what is wrong with a value, and what a good one looks like.
class BadValue : public std::invalid_argument {
  public:
    BadValue(const std::string& text, const std::string& problem)
        : std::invalid_argument("'" + text + "' " + problem) {}
};

/// "250us", "10ms", "1.5s", "2m", "1h". Only 0 needs no unit.
Duration parse_duration(const std::string& text);
/// The same, but above zero, and a bare number is seconds.
Duration parse_trace_length(const std::string& text);
/// "64K" or "32M", from 4K to 1G, rounded up to a power of two.
std::size_t parse_buffer_size(const std::string& text);
/// "512M" or "2G", from 4K to 1024G.
std::uint64_t parse_disk_size(const std::string& text);
/// A decimal number from 1 to `highest`.
std::uint32_t parse_positive(const std::string& text, std::uint32_t highest);
/// "2%" or "2", above 0 and at most 100. Returns a share: 0.02.
double parse_percentage(const std::string& text);
/// "sockets" or "syscalls"; nothing for "auto".
std::optional<source::Hooks> parse_hooks(const std::string& text);
report::Network parse_network(const std::string& text);
/// "127.0.0.1:9749", "[::1]:9749", "nfs1:9749", or ":9749" for every address.
serve::ListenAddress parse_listen_address(const std::string& text);
/// The name of a file, process or procedure: not empty, and not the next option taken by mistake.
std::string parse_name(const std::string& text);
/// The path of a directory that exists.
std::string parse_directory(const std::string& text);

}  // namespace rpcscope::cli
