#include "symbols/module_store.h"

#include <fmt/core.h>
#include <sys/auxv.h>

#include <filesystem>
#include <limits>

namespace rpcscope::symbols {
namespace {

constexpr const char* vdso_path = "[vdso]";

/// map_files alone reaches a deleted file, but it needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE.
std::optional<OpenFile> open_through_map_files(std::uint32_t pid, const Mapping& mapping) {
    const std::string link = fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, mapping.start, mapping.end);
    auto file = OpenFile::regular(link);
    if (!file || file->status().st_ino == mapping.inode) return file;
    // Either the range holds another file by now, or overlayfs reported the inode of a lower layer.
    std::error_code error;
    return std::filesystem::read_symlink(link, error) == mapping.path ? std::move(file) : std::nullopt;
}

std::optional<OpenFile> open_mapped_file(std::uint32_t pid, const Mapping& mapping) {
    if (mapping.inode == 0 || !mapping.path.starts_with('/')) return std::nullopt;
    if (auto file = open_through_map_files(pid, mapping)) return file;
    // The plain path outlives the process. Devices are not compared, because btrfs reports two for a file.
    for (const std::string& path : {fmt::format("/proc/{}/root{}", pid, mapping.path), mapping.path}) {
        auto file = OpenFile::regular(path);
        if (file && file->status().st_ino == mapping.inode) return file;
    }
    return std::nullopt;
}

/// The kernel gives every 64-bit process the same vDSO, so the tracer's own serves.
std::unique_ptr<ElfFile> copy_own_vdso() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds addresses as integers.
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
    if (header == nullptr) return nullptr;
    const auto* image = reinterpret_cast<const char*>(header);
    const std::size_t size = header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize;
    return ElfFile::from_memory({image, image + size});
}

}  // namespace

std::shared_ptr<ModuleFile> ModuleStore::open(std::uint32_t pid, const Mapping& mapping) {
    if (mapping.path == vdso_path) {
        const bool is_64_bit = mapping.start > std::numeric_limits<std::uint32_t>::max();
        return is_64_bit ? vdso() : nullptr;
    }
    auto file = open_mapped_file(pid, mapping);
    if (!file) return nullptr;
    const struct stat& status = file->status();
    const Identity identity{status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    if (auto known = files_[identity].lock()) return known;

    absl::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
    auto elf = ElfFile::from_file(std::move(*file));
    if (!elf || !elf->is_native()) return nullptr;
    auto module =
        std::make_shared<ModuleFile>(std::move(elf), mapping.path, root_of(pid), debug_files_, rx_services_);
    files_[identity] = module;
    return module;
}

std::shared_ptr<ModuleFile> ModuleStore::vdso() {
    if (vdso_) return vdso_;
    if (auto elf = copy_own_vdso()) {
        vdso_ = std::make_shared<ModuleFile>(std::move(elf), vdso_path, nullptr, debug_files_);
    }
    return vdso_;
}

/// A process's files are opened one after another, so remembering the last root saves a descriptor for each.
std::shared_ptr<const OpenFile> ModuleStore::root_of(std::uint32_t pid) {
    if (auto root = last_root_.lock(); root && pid == last_root_pid_) return root;
    auto directory = OpenFile::directory(fmt::format("/proc/{}/root", pid));
    if (!directory) return nullptr;
    auto root = std::make_shared<const OpenFile>(std::move(*directory));
    last_root_pid_ = pid;
    last_root_ = root;
    return root;
}

}  // namespace rpcscope::symbols
