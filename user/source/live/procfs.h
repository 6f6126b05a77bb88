#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Small readers of /proc. A process can vanish at any moment, so none of them throws.
namespace rpcscope::source::procfs {

std::string process_directory(std::uint32_t pid);
std::string thread_directory(std::uint32_t pid, std::uint32_t tid);

/// Empty if the file cannot be read. A longer one is cut after its last whole line within `most_bytes`.
std::string read_file(const std::string& path, std::size_t most_bytes = std::size_t{256} << 20);
/// The entries of a directory whose names are numbers, in ascending order.
std::vector<std::uint32_t> numbered_entries(const std::string& directory);
/// What follows "KEY:" in a process's or thread's status file.
std::string status_field(const std::string& status, const std::string& key);
bool shows_running(const std::string& status);
bool is_running(std::uint32_t pid);
/// When it started, in clock ticks since boot; 0 if there is no such process.
std::uint64_t start_ticks(std::uint32_t pid);
std::string name_of(const std::string& task_directory);
/// The inode number of what a path leads to: a namespace, or a socket.
std::optional<std::uint64_t> inode_of(const std::string& path);
/// What a descriptor's link says: a path, or "socket:[123]". Unlike stat, it cannot hang on a file system.
std::string descriptor_link(std::uint32_t pid, std::uint64_t descriptor);
/// Visits the links of at most `count` descriptors, in ascending order from the number `first`.
/// Returns the number to go on from, or nothing after the last descriptor.
std::optional<std::uint32_t> read_descriptor_links(std::uint32_t pid, std::uint32_t first, std::size_t count,
                                                   const std::function<void(std::string_view)>& visit);
std::optional<std::uint64_t> socket_in_link(std::string_view link);
/// How many connections found an accept queue full, in the network namespace of this process.
std::uint64_t listen_overflows(std::uint32_t pid);
/// How many packets the devices of that namespace have received.
std::uint64_t packets_received(std::uint32_t pid);
/// The number that follows `key` and white space at the start of a line; 0 if there is none.
std::uint64_t keyed_number(const std::string& text, const std::string& key);
/// The threads of the kernel's own NFS server; 0 if it is not running.
std::uint64_t kernel_nfsd_threads();

}  // namespace rpcscope::source::procfs
