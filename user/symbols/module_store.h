#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <memory>
#include <tuple>

#include "symbols/debug_files.h"
#include "symbols/guarded_module.h"
#include "symbols/mapping.h"

namespace rpcscope::symbols {

/// Opens the files behind mappings. Processes share a file, which closes when the last lets go of it. The
/// store must outlive them.
class ModuleStore {
  public:
    explicit ModuleStore(const SymbolSettings& settings, const WorkLimits& limits = {});

    /// Null if the mapping has no file, or the very file that was mapped cannot be reached or parsed.
    std::shared_ptr<GuardedModule> open(std::uint32_t pid, const Mapping& mapping);

    SymbolWorker& worker() { return worker_; }
    [[nodiscard]] std::uint64_t refusals() const { return worker_.allowance()->refusals(); }

  private:
    /// Device, inode, and the time of the last write, since `cp` replaces a file's contents in place.
    using Identity = std::tuple<dev_t, ino_t, time_t, long>;
    /// What a module's file refers to. A job that was left behind can outlive the store.
    struct Surroundings {
        Surroundings(const SymbolSettings& settings, ElfFile::AllowanceRef allowance)
            : debug_files(settings, std::move(allowance)), rx_services(settings.rx_services) {}

        DebugFiles debug_files;
        std::vector<RxService> rx_services;
    };

    std::shared_ptr<GuardedModule> open_file(std::uint32_t pid, const Mapping& mapping, bool& is_lost);
    std::shared_ptr<GuardedModule> guard(std::unique_ptr<ElfFile> elf, const std::string& path,
                                         std::shared_ptr<const OpenFile> root);
    std::shared_ptr<GuardedModule> vdso();
    std::shared_ptr<const OpenFile> root_of(std::uint32_t pid);

    SymbolWorker worker_;
    std::shared_ptr<Surroundings> surroundings_;
    absl::flat_hash_map<Identity, std::weak_ptr<GuardedModule>> files_;
    /// By inode: the files whose opening did not end. They are not tried again.
    absl::flat_hash_set<std::uint64_t> lost_files_;
    std::shared_ptr<GuardedModule> vdso_;
    std::uint32_t last_root_pid_ = 0;
    std::weak_ptr<const OpenFile> last_root_;
};

}  // namespace rpcscope::symbols
