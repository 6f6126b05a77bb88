#include "source/live/wait_targets.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "source/live/clock.h"
#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

using Kind = WaitTarget::Kind;

constexpr Duration mounts_lifetime = std::chrono::seconds(5);
constexpr std::size_t most_mount_bytes = std::size_t{4} << 20;

}  // namespace

const MountTable& WaitTargets::mounts_of(std::uint32_t pid, Time now) {
    Mounts& mounts = mounts_.touch(pid);
    if (!mounts.read_at || now - *mounts.read_at >= mounts_lifetime)
        mounts = {now, MountTable(procfs::read_file(procfs::process_directory(pid) + "/mountinfo",
                                                    most_mount_bytes))};
    return mounts.table;
}

const std::vector<OwnedSocket>& WaitTargets::sockets_near(std::uint32_t pid, Time now) {
    if (std::exchange(sockets_read_for_, {pid, now}) != std::pair(pid, now))
        sockets_ = list_namespace_sockets({&pid, 1});
    return sockets_;
}

Label WaitTargets::label_of(const std::string& text) {
    Label& label = labels_.touch(text);
    if (!label) label = std::make_shared<const std::string>(text);
    return label;
}

Label WaitTargets::label_of(const Endpoint& peer) {
    if (peer.port == 0) return nullptr;
    Label& label = peers_.touch(peer);
    if (!label) label = std::make_shared<const std::string>(to_string(peer));
    return label;
}

WaitTarget WaitTargets::file_on(const Mount* mount, bool appends) {
    const Kind kind = appends ? Kind::appended_file : Kind::file;
    if (mount == nullptr) return {kind};
    return {kind, label_of(*mount->point), label_of(*mount->source)};
}

WaitTarget WaitTargets::of_path(std::uint32_t pid, std::string_view path, Time now) {
    return path.starts_with('/') ? file_on(mounts_of(pid, now).holding(path), false) : WaitTarget{};
}

WaitTarget WaitTargets::of_record(const wait_target_record& record) {
    const std::uint32_t pid = record.header.pid;
    const Time now = probe_time(record.header.time);
    const std::string path(record.path, strnlen(record.path, sizeof record.path));
    switch (record.file_type) {
        case 0: return of_path(pid, path, now);
        case S_IFIFO: return {Kind::pipe};
        case S_IFSOCK:
            if (record.is_internet == 0) return {Kind::local_socket, path.empty() ? nullptr : label_of(path)};
            return {Kind::internet_socket, label_of(Endpoint{Address::from_ipv6(record.addresses.peer),
                                                             record.addresses.peer_port})};
        case S_IFREG:
        case S_IFDIR:
        case S_IFLNK: return file_on(mounts_of(pid, now).of_device(record.device), record.appends != 0);
        default: return {};
    }
}

WaitTarget WaitTargets::of_descriptor(std::uint32_t pid, std::uint64_t descriptor, Time now) {
    const std::string link = procfs::descriptor_link(pid, descriptor);
    if (link.starts_with("pipe:")) return {Kind::pipe};
    if (const std::optional<SocketId> id = procfs::socket_in_link(link)) {
        const std::vector<OwnedSocket>& sockets = sockets_near(pid, now);
        const auto socket =
            std::ranges::find(sockets, *id, [](const OwnedSocket& owned) { return owned.state.flow.socket; });
        if (socket == sockets.end()) return {Kind::local_socket};
        return {Kind::internet_socket, label_of(socket->state.flow.peer)};
    }
    if (!link.starts_with('/') || link.starts_with("/dev/")) return {};
    const std::string info =
        procfs::read_file(procfs::process_directory(pid) + "/fdinfo/" + std::to_string(descriptor));
    const auto flags = std::strtoul(procfs::status_field(info, "flags").c_str(), nullptr, 8);
    return file_on(mounts_of(pid, now).with_id(procfs::keyed_number(info, "mnt_id:")),
                   (flags & O_APPEND) != 0);
}

}  // namespace rpcscope::source
