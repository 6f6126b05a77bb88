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
    if (auto file = open_through_map_files(pid, mapping)) return file;
    // The plain path outlives the process. Devices are not compared, because btrfs reports two for a file.
    for (const std::string& path : {fmt::format("/proc/{}/root{}", pid, mapping.path), mapping.path}) {
        auto file = OpenFile::regular(path);
        if (file && file->status().st_ino == mapping.inode) return file;
    }
    return std::nullopt;
}

/// The kernel gives every 64-bit process the same vDSO, so the tracer's own serves.
std::unique_ptr<ElfFile> copy_own_vdso(ElfFile::AllowanceRef allowance) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds addresses as integers.
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
    if (header == nullptr) return nullptr;
    const auto* image = reinterpret_cast<const char*>(header);
    const std::size_t size = header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize;
    return ElfFile::from_memory({image, image + size}, std::move(allowance));
}

WorkLimits allowing_downloads(WorkLimits limits, const SymbolSettings& settings) {
    constexpr Duration longest_download = std::chrono::minutes(10);
    if (settings.use_debuginfod) {
        limits.for_one_job = {longest_download, longest_download};
        limits.at_once = longest_download;
    }
    return limits;
}

}  // namespace

ModuleStore::ModuleStore(const SymbolSettings& settings, const WorkLimits& limits)
    : worker_(allowing_downloads(limits, settings)),
      surroundings_(std::make_shared<Surroundings>(settings, worker_.allowance())) {}

std::shared_ptr<GuardedModule> ModuleStore::open(std::uint32_t pid, const Mapping& mapping) {
    if (mapping.path == vdso_path) {
        const bool is_64_bit = mapping.start > std::numeric_limits<std::uint32_t>::max();
        return is_64_bit ? vdso() : nullptr;
    }
    if (mapping.inode == 0 || !mapping.path.starts_with('/') || lost_files_.contains(mapping.inode))
        return nullptr;
    bool is_lost = false;
    auto module = open_file(pid, mapping, is_lost);
    if (is_lost) lost_files_.insert(mapping.inode);
    return module;
}

std::shared_ptr<GuardedModule> ModuleStore::open_file(std::uint32_t pid, const Mapping& mapping,
                                                      bool& is_lost) {
    const auto open = [pid, mapping] {
        auto file = open_mapped_file(pid, mapping);
        return file ? std::make_shared<OpenFile>(std::move(*file)) : nullptr;
    };
    const std::shared_ptr<OpenFile> file = worker_.run(open, is_lost).value_or(nullptr);
    if (!file) return nullptr;
    const struct stat& status = file->status();
    const Identity identity{status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    if (auto known = files_[identity].lock()) return known;

    absl::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
    const auto parse = [file, allowance = worker_.allowance()] {
        auto elf = ElfFile::from_file(std::move(*file), allowance);
        return elf && elf->is_native() ? std::move(elf) : nullptr;
    };
    auto elf = worker_.run(parse, is_lost).value_or(nullptr);
    if (!elf) return nullptr;
    auto module = guard(std::move(elf), mapping.path, root_of(pid));
    files_[identity] = module;
    return module;
}

std::shared_ptr<GuardedModule> ModuleStore::guard(std::unique_ptr<ElfFile> elf, const std::string& path,
                                                  std::shared_ptr<const OpenFile> root) {
    std::shared_ptr<ModuleFile> file(new ModuleFile(std::move(elf), path, std::move(root),
                                                    surroundings_->debug_files, surroundings_->rx_services),
                                     [kept = surroundings_](const ModuleFile* own) { delete own; });
    return std::make_shared<GuardedModule>(std::move(file), worker_);
}

std::shared_ptr<GuardedModule> ModuleStore::vdso() {
    if (vdso_) return vdso_;
    if (auto elf = copy_own_vdso(worker_.allowance())) vdso_ = guard(std::move(elf), vdso_path, nullptr);
    return vdso_;
}

/// A process's files are opened one after another, so remembering the last root saves a descriptor for each.
std::shared_ptr<const OpenFile> ModuleStore::root_of(std::uint32_t pid) {
    if (auto root = last_root_.lock(); root && pid == last_root_pid_) return root;
    const auto open = [pid] { return OpenFile::directory(fmt::format("/proc/{}/root", pid)); };
    bool is_lost = false;
    auto directory = worker_.run(open, is_lost).value_or(std::nullopt);
    if (!directory) return nullptr;
    auto root = std::make_shared<const OpenFile>(std::move(*directory));
    last_root_pid_ = pid;
    last_root_ = root;
    return root;
}

}  // namespace rpcscope::symbols
