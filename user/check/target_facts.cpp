#include "check/target_facts.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <tuple>

#include "source/live/procfs.h"
#include "source/live/socket_table.h"
#include "symbols/module_store.h"

namespace rpcscope::check {
namespace {

// A file server can have a million, but it opens its rings and devices as it starts.
constexpr std::size_t most_descriptors = 4096;
// A trace waits for this look at each of its targets.
constexpr std::size_t most_descriptors_at_start = 1024;

// By the links' text alone: a descriptor can be a file on a file system that hangs.
void read_descriptors(const std::string& directory, std::size_t count, ProcessView& process) {
    const int listing = open((directory + "/fd").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (listing < 0) return;
    close(listing);
    // Listing the links and reading them take different rights.
    process.can_list_descriptors = source::procfs::inode_of(directory + "/ns/net").has_value();
    source::procfs::read_descriptor_links(process.pid, 0, count, [&](std::string_view link) {
        if (!link.starts_with("socket:")) process.open_files.emplace_back(link);
    });
}

std::string find_deleted_code(const std::string& maps) {
    std::istringstream lines(maps);
    for (std::string line; std::getline(lines, line);) {
        if (!line.ends_with(" (deleted)")) continue;
        std::istringstream alone(line);
        for (const symbols::Mapping& mapping : symbols::parse_mappings(alone)) {
            if (mapping.executable) return mapping.path;
        }
    }
    return {};
}

std::uint64_t count_kernel_tls(const std::string& directory) {
    const std::string counters = source::procfs::read_file(directory + "/net/tls_stat");
    const auto count = [&](const std::string& direction) {
        return source::procfs::keyed_number(counters, "TlsCurr" + direction + "Sw") +
               source::procfs::keyed_number(counters, "TlsCurr" + direction + "Device");
    };
    return std::max(count("Tx"), count("Rx"));
}

TargetSockets read_sockets(std::uint32_t pid) {
    TargetSockets sockets;
    for (const source::OwnedSocket& socket : source::list_sockets({&pid, 1})) {
        const Flow& flow = socket.state.flow;
        if (socket.state.listening || (flow.transport == Transport::udp && flow.peer.port == 0)) {
            sockets.ports.push_back({flow.transport, flow.local});
        } else {
            ++sockets.connections;
        }
    }
    std::ranges::sort(sockets.ports, {}, [](const TargetSockets::Port& port) {
        return std::tuple(port.local.port, port.transport, port.local.address);
    });
    return sockets;
}

std::vector<TargetModule> read_modules(const ProcessView& process, const symbols::SymbolSettings& settings) {
    symbols::ModuleStore store(settings);
    std::vector<TargetModule> modules;
    for (const symbols::Mapping& mapping : process.mappings) {
        if (!mapping.executable || mapping.inode == 0) continue;
        if (std::ranges::count(modules, mapping.path, &TargetModule::path) > 0) continue;
        TargetModule& module = modules.emplace_back(TargetModule{mapping.path});
        const auto file = store.open(process.pid, mapping);
        if (!file) continue;
        // Every frame describes its module, whatever its address.
        const ModuleRef description = file->name_function(0).module;
        module.build_id = description->build_id;
        module.symbols =
            description->has_symbols ? TargetModule::Symbols::full : TargetModule::Symbols::exported;
    }
    return modules;
}

ProcessView view_process(std::uint32_t pid, std::size_t descriptors) {
    const std::string directory = source::procfs::process_directory(pid);
    std::istringstream mappings(symbols::read_maps(pid).text);
    ProcessView process{.pid = pid,
                        .name = source::procfs::name_of(directory),
                        .mappings = symbols::parse_mappings(mappings),
                        .deleted_code = find_deleted_code(mappings.str()),
                        .can_read_threads = !source::procfs::read_file(directory + "/syscall").empty(),
                        .kernel_tls_sockets = count_kernel_tls(directory)};
    read_descriptors(directory, descriptors, process);
    return process;
}

}  // namespace

ProcessView read_process(std::uint32_t pid) {
    return view_process(pid, most_descriptors_at_start);
}

TargetFacts read_target(std::uint32_t pid, const symbols::SymbolSettings& settings) {
    TargetFacts facts{view_process(pid, most_descriptors)};
    if (facts.process.can_list_descriptors) facts.sockets = read_sockets(pid);
    facts.modules = read_modules(facts.process, settings);
    return facts;
}

}  // namespace rpcscope::check
