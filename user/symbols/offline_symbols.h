#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/bounded_cache.h"
#include "symbols/module_file.h"

namespace rpcscope::symbols {

/// Names addresses from debug files alone, for a recording that is read where its process never ran.
class OfflineSymbols {
  public:
    explicit OfflineSymbols(const SymbolSettings& settings) : debug_files_(settings) {}
    OfflineSymbols(const OfflineSymbols&) = delete;
    OfflineSymbols& operator=(const OfflineSymbols&) = delete;

    /// What lies at an address of the ELF file, such as a Frame's: "reap_connections", "pool+0x28".
    std::optional<std::string> name(const std::string& build_id, std::uint64_t address);

    /// A copy in which the debug files at hand name the frames that had no name, or an inferred one.
    Stack name_frames(Stack stack);

  private:
    /// Null if the build has no debug file here, or that has no symbol at `address`.
    ModuleFile* file_naming(const std::string& build_id, std::uint64_t address);

    DebugFiles debug_files_;
    BoundedCache<std::string, std::unique_ptr<ModuleFile>> files_{128};
};

}  // namespace rpcscope::symbols
