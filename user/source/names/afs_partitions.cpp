#include "source/names/afs_partitions.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "base/open_file.h"
#include "base/units.h"

namespace rpcscope::source {
namespace {

/// The start of /vicepa/V0536870912.vol, in the host's byte order.
struct VolumeHeader {
    static constexpr std::uint32_t expected_magic = 0x88a1bb3c;

    std::uint32_t magic, version, volume, parent;
    std::uint32_t info_inode_low;
    std::array<std::uint32_t, 4> other_inodes_low;
    std::uint32_t info_inode_high;
};

/// The start of the file that `info_inode` stands for.
struct VolumeInfo {
    static constexpr std::uint32_t expected_magic = 0x78a1b2c5;

    std::uint32_t magic, version, volume;
    std::array<char, 32> name;
};

template <typename Record>
std::optional<Record> read_record(const std::string& path, std::uint32_t volume) {
    const std::optional<OpenFile> file = OpenFile::regular(path);
    Record record{};
    if (!file || pread(file->descriptor(), &record, sizeof record, 0) != sizeof record) return std::nullopt;
    return record.magic == Record::expected_magic && record.volume == volume ? std::optional(record)
                                                                             : std::nullopt;
}

/// How OpenAFS spells a number in a file's name: base 64, with the lowest digit first.
std::string flipped_base64(std::uint64_t number) {
    constexpr std::string_view digits = "+=0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    std::string text;
    for (; number != 0 || text.empty(); number /= digits.size()) text += digits[number % digits.size()];
    return text;
}

/// Until `visit` returns false, which is then the result. A folder that cannot be read is empty.
bool for_each_name(const std::string& folder, const std::function<bool(const std::string&)>& visit) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        if (!visit(entry->path().filename())) return false;
    }
    return true;
}

}  // namespace

AfsPartitions::AfsPartitions(std::string root) : root_(std::move(root)) {
    for_each_name(root_, [this](const std::string& name) {
        if (name.starts_with("vicep") && (name.size() == 6 || name.size() == 7))
            partitions_.push_back('/' + name);
        return true;
    });
    std::ranges::sort(partitions_);
}

std::optional<VolumeNamed> AfsPartitions::find(std::uint32_t volume) const {
    for (const std::string& partition : partitions_) {
        if (std::optional<VolumeNamed> named = read(partition, volume)) return named;
    }
    return std::nullopt;
}

void AfsPartitions::for_each_volume(const std::function<bool(const VolumeNamed&)>& visit) const {
    for (const std::string& partition : partitions_) {
        const auto visit_header = [&](const std::string& name) {
            if (!name.starts_with('V') || !name.ends_with(".vol")) return true;
            const auto volume = number_in<std::uint32_t>(std::string_view(name).substr(1, name.size() - 5));
            const std::optional<VolumeNamed> named = volume ? read(partition, *volume) : std::nullopt;
            return !named || visit(*named);
        };
        if (!for_each_name(root_ + partition, visit_header)) return;
    }
}

std::optional<VolumeNamed> AfsPartitions::read(const std::string& partition, std::uint32_t volume) const {
    const std::string folder = root_ + partition;
    const auto header = read_record<VolumeHeader>(fmt::format("{}/V{:010}.vol", folder, volume), volume);
    if (!header) return std::nullopt;
    const std::uint64_t inode = std::uint64_t{header->info_inode_high} << 32U | header->info_inode_low;
    const auto info = read_record<VolumeInfo>(
        fmt::format("{}/AFSIDat/{}/{}/special/{}", folder, flipped_base64(header->parent & 0xffU),
                    flipped_base64(header->parent), flipped_base64(inode)),
        volume);
    if (!info) return std::nullopt;
    return VolumeNamed{.volume = volume,
                       .name = {info->name.data(), strnlen(info->name.data(), info->name.size())},
                       .partition = partition};
}

}  // namespace rpcscope::source
