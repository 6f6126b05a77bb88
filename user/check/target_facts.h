#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "events/address.h"
#include "symbols/mapping.h"
#include "symbols/symbolizer.h"

namespace rpcscope::check {

/// What a quick look at /proc says of a process. It opens none of the process's own files.
struct ProcessView {
    std::uint32_t pid = 0;
    std::string name;
    std::vector<symbols::Mapping> mappings;  ///< Empty if they cannot be read.
    std::string deleted_code;  ///< One of the files that it runs and that are no longer on disk.
    bool can_list_descriptors = false;
    bool can_read_threads = false;
    /// What its first descriptors lead to, other than sockets.
    std::vector<std::string> open_files;
    /// In its network namespace: the kernel does not say whose they are.
    std::uint64_t kernel_tls_sockets = 0;

    [[nodiscard]] bool is_readable() const {
        return !mappings.empty() && can_list_descriptors && can_read_threads;
    }
};

struct TargetSockets {
    struct Port {
        Transport transport = Transport::tcp;
        Endpoint local;
    };

    std::vector<Port> ports;        ///< Listening TCP and unconnected UDP sockets.
    std::uint64_t connections = 0;  ///< All others.
};

struct TargetModule {
    enum class Symbols : std::uint8_t { full, exported, unreadable };

    std::string path;
    std::string build_id;
    Symbols symbols = Symbols::unreadable;
};

struct TargetFacts {
    ProcessView process;
    std::optional<TargetSockets> sockets;  ///< None if they cannot be listed.
    std::vector<TargetModule> modules;
};

ProcessView read_process(std::uint32_t pid);
/// Also lists the sockets, and looks for symbols as a trace would.
TargetFacts read_target(std::uint32_t pid, const symbols::SymbolSettings& settings);

}  // namespace rpcscope::check
