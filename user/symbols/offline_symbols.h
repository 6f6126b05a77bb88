#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "events/stack.h"
#include "symbols/symbolizer.h"

namespace rpcscope {

/// Names addresses from debug files alone, for a recording that is read where its process never ran.
class OfflineSymbols {
  public:
    explicit OfflineSymbols(const SymbolSettings& settings);
    ~OfflineSymbols();
    OfflineSymbols(const OfflineSymbols&) = delete;
    OfflineSymbols& operator=(const OfflineSymbols&) = delete;

    /// What lies at an address of the ELF file, such as a Frame's: "reap_connections", "pool+0x28".
    std::optional<std::string> name(const std::string& build_id, std::uint64_t address);

    /// A copy in which the nameless frames of every module whose debug file is at hand are named.
    Stack name_frames(Stack stack);

  private:
    class Implementation;
    std::unique_ptr<Implementation> implementation_;
};

}  // namespace rpcscope
