#include "source/live/thread_snapshot.h"

#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <vector>

#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

bool read_memory(std::uint32_t pid, std::uint64_t address, void* into, std::size_t length) {
    const iovec local{into, length};
    const iovec remote{reinterpret_cast<void*>(address), length};  // NOLINT(performance-no-int-to-ptr)
    return process_vm_readv(static_cast<pid_t>(pid), &local, 1, &remote, 1, 0) ==
           static_cast<ssize_t>(length);
}

void read_stack(stack_record& record) {
    const auto page = static_cast<std::uint64_t>(getpagesize());
    while (record.stack_length < WHOLE_STACK_BYTES) {
        const std::uint64_t address = record.sp + record.stack_length;
        const auto length =
            std::min<std::uint64_t>(WHOLE_STACK_BYTES - record.stack_length, page - address % page);
        if (!read_memory(record.header.pid, address, &record.stack[record.stack_length], length)) break;
        record.stack_length += length;
    }
}

void read_futex(stack_record& record, std::span<const std::uint64_t> arguments) {
    record.futex.address = arguments[0];
    record.futex.operation = arguments[1] & FUTEX_CMD_MASK;
    record.futex.expected = arguments[2];
    std::array<std::uint32_t, FUTEX_NEIGHBOUR_WORDS> words{};
    read_memory(record.header.pid, arguments[0] & ~std::uint64_t{7}, words.data(), sizeof words);
    note_futex_neighbours(&record.futex, words.data());
}

// By the link's text alone: stat could hang on the very file system that the thread is stuck in.
void read_descriptor(stack_record& record, std::uint64_t descriptor) {
    constexpr std::string_view socket_prefix = "socket:[";
    std::error_code error;
    const std::string link = std::filesystem::read_symlink(
        procfs::process_directory(record.header.pid) + "/fd/" + std::to_string(descriptor), error);
    if (link.starts_with(socket_prefix)) {
        record.file_type = S_IFSOCK;
        record.socket = std::strtoull(&link[socket_prefix.size()], nullptr, 10);
    } else if (link.starts_with('/') && record.uninterruptible != 0) {
        record.file_type = S_IFREG;
    }
}

// The file holds the system call's number, its six arguments if there is one, then sp and pc; or "running".
bool read_wait(const std::string& directory, const std::string& status, stack_record& record) {
    constexpr std::size_t fields_in_system_call = 8;
    const std::string text = procfs::read_file(directory + "/syscall");
    std::istringstream fields(text);
    std::vector<std::uint64_t> values;
    if (!(fields >> record.system_call)) return false;
    for (std::uint64_t value = 0; fields >> std::hex >> value;) values.push_back(value);
    if (values.size() < 2) return false;

    record.pc = values.back();
    record.sp = values[values.size() - 2];
    record.uninterruptible = procfs::status_field(status, "State").starts_with('D') ? 1 : 0;
    if (values.size() == fields_in_system_call) {
        if (record.system_call == SYS_futex) {
            read_futex(record, values);
        } else {
            read_descriptor(record, values[0]);
        }
    }
    read_stack(record);
    // If it has moved on meanwhile, the stack may be torn, and the probes have seen it anyway.
    return procfs::read_file(directory + "/syscall") == text;
}

std::uint32_t innermost_tid(const std::string& status, std::uint32_t tid) {
    const std::string ids = procfs::status_field(status, "NSpid");
    return ids.empty() ? tid : std::strtoul(&ids[ids.find_last_of('\t') + 1], nullptr, 10);
}

}  // namespace

std::optional<ThreadBlocked> snapshot_wait(std::uint32_t pid, std::uint32_t tid, Time now,
                                           StackDecoder& stacks) {
    const std::string directory = procfs::thread_directory(pid, tid);
    stack_record record{};
    record.header = {
        .time = static_cast<std::uint64_t>(now.time_since_epoch().count()), .pid = pid, .tid = tid};
    if (!read_wait(directory, procfs::read_file(directory + "/status"), record)) return std::nullopt;
    ThreadBlocked blocked = stacks.blocked(record);
    blocked.before_trace = true;
    return blocked;
}

void snapshot_threads(std::uint32_t pid, Time now, StackDecoder& stacks, ReorderBuffer& events) {
    const std::vector<std::uint32_t> tids =
        procfs::numbered_entries(procfs::process_directory(pid) + "/task");
    // All are named first, since a wait can have any of them as its lock's owner.
    for (const std::uint32_t tid : tids) {
        const std::string directory = procfs::thread_directory(pid, tid);
        stacks.add_thread(pid, tid, innermost_tid(procfs::read_file(directory + "/status"), tid));
        events.add(
            ThreadNamed{now, pid, tid, std::make_shared<const std::string>(procfs::name_of(directory))});
    }
    for (const std::uint32_t tid : tids) {
        if (auto blocked = snapshot_wait(pid, tid, now, stacks)) events.add(std::move(*blocked));
    }
}

}  // namespace rpcscope::source
