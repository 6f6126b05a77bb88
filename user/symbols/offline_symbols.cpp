#include "symbols/offline_symbols.h"

#include "symbols/bounded_cache.h"
#include "symbols/debug_files.h"
#include "symbols/module_file.h"

namespace rpcscope {

class OfflineSymbols::Implementation {
  public:
    explicit Implementation(const SymbolSettings& settings) : debug_files_(settings) {}

    /// Null if the build has no debug file here, or that has no symbol at `address`.
    ModuleFile* file_naming(const std::string& build_id, std::uint64_t address) {
        const auto* cached = files_.find(build_id);
        ModuleFile* file = (cached != nullptr ? *cached : files_.insert(build_id, open(build_id))).get();
        return file != nullptr && file->symbols().find(address) != nullptr ? file : nullptr;
    }

  private:
    static constexpr std::size_t max_files = 256;

    std::unique_ptr<ModuleFile> open(const std::string& build_id) {
        auto elf = debug_files_.find(build_id);
        return elf ? std::make_unique<ModuleFile>(std::move(elf), build_id, nullptr, debug_files_) : nullptr;
    }

    DebugFiles debug_files_;
    BoundedCache<std::string, std::unique_ptr<ModuleFile>> files_{max_files};
};

OfflineSymbols::OfflineSymbols(const SymbolSettings& settings)
    : implementation_(std::make_unique<Implementation>(settings)) {}

OfflineSymbols::~OfflineSymbols() = default;

std::optional<std::string> OfflineSymbols::name(const std::string& build_id, std::uint64_t address) {
    ModuleFile* file = implementation_->file_naming(build_id, address);
    return file != nullptr ? std::optional(file->name_variable(address)) : std::nullopt;
}

Stack OfflineSymbols::name_frames(Stack stack) {
    for (Frame& frame : stack.frames) {
        if (frame.named || !frame.module) continue;
        ModuleFile* file = implementation_->file_naming(frame.module->build_id, frame.address);
        if (file == nullptr) continue;
        Module module = *frame.module;
        module.has_symbols = true;
        frame = file->name_function(frame.address);
        frame.module = std::make_shared<const Module>(std::move(module));
    }
    return stack;
}

}  // namespace rpcscope
