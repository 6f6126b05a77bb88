#include "check/target_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/units.h"
#include "check/machine_checks.h"

namespace rpcscope::check {
namespace {

using enum CheckStatus;
using Names = std::vector<std::string>;

constexpr auto tls_libraries = std::to_array<std::string_view>(
    {"libssl.so", "libssl3.so", "libgnutls.so", "libwolfssl.so", "libmbedtls.so", "libs2n.so"});
constexpr auto server_libraries = std::to_array<std::string_view>({"libganesha", "libntirpc", "libfsal"});
constexpr const char* not_readable = "the process cannot be looked into";

std::string file_name(const std::string& path) {
    return path.substr(path.rfind('/') + 1);
}

bool is_tls_library(const symbols::Mapping& mapping) {
    const std::string name = file_name(mapping.path);
    return std::ranges::any_of(tls_libraries,
                               [&](std::string_view prefix) { return name.starts_with(prefix); });
}

/// The program comes first, then the server's own libraries.
std::ptrdiff_t interest_rank(const std::string& name) {
    if (name.find(".so") == std::string::npos) return -1;
    const auto is_prefix = [&](std::string_view prefix) { return name.starts_with(prefix); };
    return std::ranges::find_if(server_libraries, is_prefix) - server_libraries.begin();
}

std::string short_list(const Names& names, std::size_t most) {
    const std::size_t shown = std::min(names.size(), most);
    const std::string list = fmt::format("{}", fmt::join(names.begin(), names.begin() + shown, ", "));
    return shown == names.size() ? list : fmt::format("{} and {} more", list, names.size() - shown);
}

/// The first file, open or mapped, whose path starts so. A descriptor can be closed once it is mapped.
std::optional<std::string> find_file(const ProcessView& process, std::string_view prefix) {
    for (const std::string& path : process.open_files) {
        if (path.starts_with(prefix)) return path;
    }
    for (const symbols::Mapping& mapping : process.mappings) {
        if (mapping.path.starts_with(prefix)) return mapping.path;
    }
    return std::nullopt;
}

Check judge_access(const ProcessView& process, const OptionalRights& rights) {
    if (!process.is_readable()) {
        Names lost;
        if (!process.can_list_descriptors) lost.emplace_back("its sockets, some calls' socket_queue");
        if (process.mappings.empty()) lost.emplace_back("stacks and most locks");
        if (!process.can_read_threads) lost.emplace_back("waits that began before the trace");
        const std::string missing = missing_capabilities(rights);
        return {"access", warning,
                fmt::format("/proc does not show all of it, so a trace will lack {}", fmt::join(lost, ", ")),
                missing.empty() ? "see whether SELinux, AppArmor or kernel.yama.ptrace_scope=3 forbids it"
                                : "run it as root (sudo), or give it " + missing};
    }
    if (!process.deleted_code.empty() && !rights.map_files) {
        return {"access", warning,
                fmt::format("it runs code that is no longer on disk, where stacks will end: {}",
                            process.deleted_code),
                "run it as root (sudo), or give it CAP_CHECKPOINT_RESTORE"};
    }
    return {"access", ok, "its descriptors, mappings and threads can be read"};
}

Check judge_word_size(const ProcessView& process) {
    if (process.mappings.empty()) return {"word_size", unknown, not_readable};
    // The stack of a 64-bit process lies far above.
    if (process.mappings.back().end > std::uint64_t{1} << 32) return {"word_size", ok, "64 bits"};
    return {"word_size", failure, "the system calls of a 32-bit process cannot be followed",
            "use a 64-bit build, or give a packet capture to 'rpcscope report'"};
}

Check judge_tls(const ProcessView& process) {
    Names signs;
    const auto library = std::ranges::find_if(process.mappings, is_tls_library);
    if (library != process.mappings.end()) signs.push_back("it has loaded " + file_name(library->path));
    if (process.kernel_tls_sockets > 0) {
        signs.push_back(fmt::format("kernel TLS is on {} of its network namespace",
                                    counted(process.kernel_tls_sockets, "socket")));
    }
    if (!signs.empty()) {
        return {"tls", warning,
                fmt::format("{}, so it may carry calls over TLS, which cannot be seen",
                            fmt::join(signs, " and ")),
                "if the summary names sockets that were not decoded, trace a client that does not use TLS"};
    }
    if (process.mappings.empty()) return {"tls", unknown, not_readable};
    return {"tls", ok, "no shared TLS library is loaded, and no kernel TLS is in use"};
}

Check judge_rdma(const ProcessView& process) {
    if (const auto device = find_file(process, "/dev/infiniband/")) {
        return {"rdma", warning,
                fmt::format("it has {} open, so it may carry calls over RDMA, which cannot be seen", *device),
                "mount a client with proto=tcp, and trace that one's calls"};
    }
    if (!process.can_list_descriptors) return {"rdma", unknown, not_readable};
    return {"rdma", ok, "no RDMA device is open"};
}

Check judge_io_uring(const ProcessView& process) {
    if (find_file(process, "anon_inode:[io_uring]")) {
        return {"io_uring", warning,
                "it has an io_uring, so it may carry calls through that, which cannot be seen",
                "if calls are missing, turn io_uring off in the server, or give a packet capture to "
                "'rpcscope report'"};
    }
    if (!process.can_list_descriptors) return {"io_uring", unknown, not_readable};
    return {"io_uring", ok, "it has no ring"};
}

Check judge_sockets(const std::optional<TargetSockets>& sockets, std::uint32_t max_connections) {
    constexpr std::size_t most_ports = 12;
    if (!sockets) return {"sockets", unknown, not_readable};
    const std::uint64_t count = sockets->ports.size() + sockets->connections;
    if (count == 0) {
        return {"sockets", warning, "it has no TCP or UDP socket now, so there may be no calls to see",
                "check that this is the server, and that it has finished starting"};
    }
    Names ports;
    for (const auto& [transport, local] : sockets->ports) {
        ports.push_back(to_string(local) + (transport == Transport::tcp ? "/tcp" : "/udp"));
    }
    const std::string summary =
        fmt::format("{}; {}", ports.empty() ? "it listens on no port" : short_list(ports, most_ports),
                    counted(sockets->connections, "connection"));
    if (count <= max_connections) return {"sockets", ok, summary};
    return {"sockets", warning,
            fmt::format("{}: more than the {} followed at once", summary, max_connections),
            fmt::format("trace with --max-connections {}", 2 * count)};
}

Check judge_symbols(const std::vector<TargetModule>& modules) {
    constexpr std::size_t most_files = 4;
    if (modules.empty()) return {"symbols", unknown, not_readable};
    Names unreadable;
    Names nameless;
    for (const TargetModule& module : modules) {
        if (module.symbols == TargetModule::Symbols::unreadable) unreadable.push_back(file_name(module.path));
        if (module.symbols == TargetModule::Symbols::exported) nameless.push_back(file_name(module.path));
    }
    if (!unreadable.empty()) {
        return {
            "symbols", warning,
            "stacks will end in files that cannot be read: " + short_list(unreadable, most_files),
            "run it as root (sudo); a file that was replaced is also readable once the server has restarted"};
    }
    if (nameless.empty()) return {"symbols", ok, "found for " + counted(modules.size(), "file")};
    std::ranges::stable_sort(nameless, {}, interest_rank);
    return {"symbols", warning, "only exported functions have names in " + short_list(nameless, most_files),
            "install the -dbgsym or -debuginfo packages, or use --debug-dir DIR or --debuginfod"};
}

}  // namespace

std::vector<Check> judge_process(const ProcessView& process, const OptionalRights& rights) {
    return {judge_access(process, rights), judge_word_size(process), judge_tls(process), judge_rdma(process),
            judge_io_uring(process)};
}

std::vector<Check> judge_target(const TargetFacts& facts, const OptionalRights& rights,
                                std::uint32_t max_connections) {
    std::vector<Check> checks = judge_process(facts.process, rights);
    checks.insert(checks.begin() + 1,
                  {judge_sockets(facts.sockets, max_connections), judge_symbols(facts.modules)});
    return checks;
}

}  // namespace rpcscope::check
