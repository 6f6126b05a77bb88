#include "source/live/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/open_file.h"

namespace rpcscope::source::procfs {

std::string process_directory(std::uint32_t pid) {
    return "/proc/" + std::to_string(pid);
}

std::string thread_directory(std::uint32_t pid, std::uint32_t tid) {
    return process_directory(pid) + "/task/" + std::to_string(tid);
}

std::string read_file(const std::string& path, std::size_t most_bytes) {
    std::ifstream file(path);
    std::string text;
    for (std::array<char, 4096> part{}; file && text.size() <= most_bytes;) {
        file.read(part.data(), part.size());
        text.append(part.data(), static_cast<std::size_t>(file.gcount()));
    }
    if (text.size() > most_bytes) text.resize(text.rfind('\n', most_bytes - 1) + 1);
    return text;
}

std::vector<std::uint32_t> numbered_entries(const std::string& directory) {
    std::vector<std::uint32_t> numbers;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
        const std::string name = entry->path().filename();
        std::uint32_t number = 0;
        if (std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc{}) {
            numbers.push_back(number);
        }
    }
    std::ranges::sort(numbers);
    return numbers;
}

std::string status_field(const std::string& status, const std::string& key) {
    const std::string label = "\n" + key + ":\t";
    const std::size_t found = status.find(label);
    if (found == std::string::npos) return {};
    const std::size_t start = found + label.size();
    return status.substr(start, status.find('\n', start) - start);
}

bool is_running(std::uint32_t pid) {
    return shows_running(read_file(process_directory(pid) + "/status"));
}

bool shows_running(const std::string& status) {
    // A process whose first thread has exited is a zombie while the others run on.
    return !status.empty() &&
           (!status_field(status, "State").starts_with('Z') || status_field(status, "Threads") != "1");
}

std::uint64_t start_ticks(std::uint32_t pid) {
    // The name, which is field 2, can hold spaces and brackets.
    constexpr int fields_after_name = 20;
    const std::string stat = read_file(process_directory(pid) + "/stat");
    std::istringstream fields(stat.substr(stat.rfind(')') + 1));
    std::string field;
    for (int skipped = 1; skipped < fields_after_name; ++skipped) fields >> field;
    std::uint64_t ticks = 0;
    fields >> ticks;
    return ticks;
}

std::string name_of(const std::string& task_directory) {
    std::string name = read_file(task_directory + "/comm");
    if (name.ends_with('\n')) name.pop_back();
    return name;
}

std::optional<std::uint64_t> inode_of(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return std::nullopt;
    return status.st_ino;
}

std::string descriptor_link(std::uint32_t pid, std::uint64_t descriptor) {
    std::error_code error;
    return std::filesystem::read_symlink(process_directory(pid) + "/fd/" + std::to_string(descriptor), error);
}

std::optional<std::uint32_t> read_descriptor_links(std::uint32_t pid, std::uint32_t first, std::size_t count,
                                                   const std::function<void(std::string_view)>& visit) {
    // A descriptor's position in the directory is its number, after "." and "..".
    constexpr off_t dot_entries = 2;
    const int opened = open((process_directory(pid) + "/fd").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (opened < 0) return std::nullopt;
    const OpenFile directory(opened);
    if (lseek(opened, first + dot_entries, SEEK_SET) < 0) return std::nullopt;

    // Not readdir, which asks for a thousand entries at once. The kernel makes an inode for each.
    alignas(dirent64) std::array<char, 1024> entries;
    std::array<char, PATH_MAX> link;
    for (ssize_t size = 0; (size = getdents64(opened, entries.data(), entries.size())) > 0;) {
        for (ssize_t offset = 0; offset < size;) {
            const char* name = &entries[offset + offsetof(dirent64, d_name)];
            if (count-- == 0) return std::strtoul(name, nullptr, 10);
            const ssize_t length = readlinkat(opened, name, link.data(), link.size());
            if (length > 0) visit({link.data(), static_cast<std::size_t>(length)});
            offset += reinterpret_cast<const dirent64*>(&entries[offset])->d_reclen;
        }
    }
    return std::nullopt;
}

std::optional<std::uint64_t> socket_in_link(std::string_view link) {
    constexpr std::string_view prefix = "socket:[";
    if (!link.starts_with(prefix)) return std::nullopt;
    std::uint64_t inode = 0;
    std::from_chars(link.data() + prefix.size(), link.data() + link.size(), inode);
    return inode;
}

// The file's first line has the names of TCP's counters, and its second their values.
std::uint64_t listen_overflows(std::uint32_t pid) {
    std::istringstream lines(read_file(process_directory(pid) + "/net/netstat"));
    std::string line;
    std::getline(lines, line);
    std::istringstream names(line);
    std::string value;
    for (std::string name; names >> name && lines >> value;) {
        if (name == "ListenOverflows") return std::strtoull(value.c_str(), nullptr, 10);
    }
    return 0;
}

// "  eth0: BYTES PACKETS ...", after two lines of headings.
std::uint64_t packets_received(std::uint32_t pid) {
    const std::string table = read_file(process_directory(pid) + "/net/dev");
    std::uint64_t packets = 0;
    for (std::size_t colon = table.find(':'); colon != std::string::npos;
         colon = table.find(':', colon + 1)) {
        char* after_bytes = nullptr;
        std::ignore = std::strtoull(&table[colon + 1], &after_bytes, 10);
        packets += std::strtoull(after_bytes, nullptr, 10);
    }
    return packets;
}

std::uint64_t keyed_number(const std::string& text, const std::string& key) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        std::istringstream fields(line);
        std::string first;
        std::uint64_t number = 0;
        if (fields >> first >> number && first == key) return number;
    }
    return 0;
}

// Not /proc/fs/nfsd/threads, which needs root and waits for a lock that a hung server may hold.
std::uint64_t kernel_nfsd_threads() {
    return keyed_number(read_file("/proc/net/rpc/nfsd"), "th");
}

}  // namespace rpcscope::source::procfs
