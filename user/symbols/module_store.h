#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <tuple>

#include "symbols/debug_files.h"
#include "symbols/mapping.h"
#include "symbols/module_file.h"

namespace rpcscope::symbols {

/// Opens the files behind mappings. Processes share a file, which closes when the last lets go of it.
class ModuleStore {
  public:
    explicit ModuleStore(const SymbolSettings& settings)
        : debug_files_(settings), rx_services_(settings.rx_services) {}

    /// Null if the mapping has no file, or the very file that was mapped cannot be reached or parsed.
    std::shared_ptr<ModuleFile> open(std::uint32_t pid, const Mapping& mapping);

  private:
    /// Device, inode, and the time of the last write, since `cp` replaces a file's contents in place.
    using Identity = std::tuple<dev_t, ino_t, time_t, long>;

    std::shared_ptr<ModuleFile> vdso();
    std::shared_ptr<const OpenFile> root_of(std::uint32_t pid);

    DebugFiles debug_files_;
    std::vector<RxService> rx_services_;
    absl::flat_hash_map<Identity, std::weak_ptr<ModuleFile>> files_;
    std::shared_ptr<ModuleFile> vdso_;
    std::uint32_t last_root_pid_ = 0;
    std::weak_ptr<const OpenFile> last_root_;
};

}  // namespace rpcscope::symbols
