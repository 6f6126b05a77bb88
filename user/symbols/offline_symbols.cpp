#include "symbols/offline_symbols.h"

namespace rpcscope::symbols {

ModuleFile* OfflineSymbols::file_naming(const std::string& build_id, std::uint64_t address) {
    const auto* known = files_.find(build_id);
    if (known == nullptr) {
        auto elf = debug_files_.find(build_id);
        known = &files_.insert(
            build_id,
            elf ? std::make_unique<ModuleFile>(std::move(elf), build_id, nullptr, debug_files_) : nullptr);
    }
    ModuleFile* file = known->get();
    return file != nullptr && file->symbols().find(address) != nullptr ? file : nullptr;
}

std::optional<std::string> OfflineSymbols::name(const std::string& build_id, std::uint64_t address) {
    ModuleFile* file = file_naming(build_id, address);
    return file != nullptr ? std::optional(file->name_variable(address)) : std::nullopt;
}

Stack OfflineSymbols::name_frames(Stack stack) {
    for (Frame& frame : stack.frames) {
        if (frame.named || !frame.module) continue;
        ModuleFile* file = file_naming(frame.module->build_id, frame.address);
        if (file == nullptr) continue;
        Module module = *frame.module;
        module.has_symbols = true;
        Frame named = file->name_function(frame.address);
        named.module = std::make_shared<const Module>(std::move(module));
        named.lock_site = frame.lock_site;
        frame = std::move(named);
    }
    return stack;
}

}  // namespace rpcscope::symbols
