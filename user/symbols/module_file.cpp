#include "symbols/module_file.h"

#include <fmt/core.h>

#include <array>

#include "symbols/display_name.h"

namespace rpcscope::symbols {

ModuleFile::ModuleFile(std::unique_ptr<ElfFile> elf, std::string path, std::shared_ptr<const OpenFile> root,
                       DebugFiles& debug_files, std::span<const RxService> rx_services)
    : elf_(std::move(elf)),
      path_(std::move(path)),
      root_(std::move(root)),
      debug_files_(debug_files),
      rx_services_(rx_services),
      segments_(elf_->load_segments()) {}

std::optional<std::uint64_t> ModuleFile::load_bias(const Mapping& mapping) const {
    const std::uint64_t end_offset = mapping.file_offset + (mapping.end - mapping.start);
    for (const GElf_Phdr& segment : segments_) {
        if ((segment.p_flags & PF_X) != 0 && segment.p_offset < end_offset &&
            mapping.file_offset < segment.p_offset + segment.p_filesz) {
            return (mapping.start - mapping.file_offset) - (segment.p_vaddr - segment.p_offset);
        }
    }
    return std::nullopt;
}

FrameRule ModuleFile::rule_at(std::uint64_t address) {
    if (const auto rule = eh_frame().rule_at(address)) return *rule;
    return debug_frame().rule_at(address).value_or(FrameRule{});
}

Frame ModuleFile::name_function(std::uint64_t address) {
    if (const Symbol* symbol = symbols().find(address)) {
        std::string name = shown_name(*symbol);
        if (name.empty()) return {name_by_address(symbol->start), description_, symbol->start};
        return {std::move(name), description_, symbol->start, true};
    }
    const auto extent = function_at(address);
    const std::uint64_t start = extent ? extent->start : address;
    Frame frame{name_by_address(start), description_, start};
    InferredNames* names = extent ? inferred_names() : nullptr;
    if (names == nullptr) return frame;
    const InferredFunction function = names->function(*extent);
    frame.source_file = function.source_file;
    frame.inferred = !function.name.empty();
    if (frame.inferred) {
        frame.name = inferred_mark + function.name;
    } else if (frame.source_file) {
        frame.name += fmt::format(" ({}{})", inferred_mark, *frame.source_file);
    }
    return frame;
}

LockSource ModuleFile::lock_site(std::uint64_t return_address) {
    InferredNames* names = inferred_names();
    const auto extent = names != nullptr ? function_at(return_address - 1) : std::nullopt;
    return extent ? names->lock_site(*extent, return_address) : LockSource{};
}

std::optional<AddressRange> ModuleFile::function_at(std::uint64_t address) {
    const auto extent = eh_frame().function_at(address);
    return extent ? extent : debug_frame().function_at(address);
}

InferredNames* ModuleFile::inferred_names() {
    // Reports know the frames of these by their names, and pass over them to the program's own.
    for (const std::string_view library : {"libc.so", "libc-", "libpthread", "libstdc++"}) {
        if (file_name().starts_with(library)) return nullptr;
    }
    return inferred_names_ ? &*inferred_names_ : &inferred_names_.emplace(*elf_, rx_services_);
}

std::string ModuleFile::symbol_after(std::uint64_t address) {
    const Symbol* symbol = symbols().find_next(address);
    return symbol != nullptr ? symbol->name : std::string();
}

std::string ModuleFile::name_variable(std::uint64_t address) {
    const Symbol* symbol = symbols().find(address);
    const std::string name = symbol != nullptr ? shown_name(*symbol) : "";
    if (name.empty()) return name_by_address(address);
    return address == symbol->start ? name : fmt::format("{}+{:#x}", name, address - symbol->start);
}

std::string ModuleFile::shown_name(const Symbol& symbol) const {
    std::string name = display_name(symbol.name);
    if (name.empty()) elf_->allowance()->refuse();
    return name;
}

ModuleRef ModuleFile::outline() const {
    return std::make_shared<const Module>(Module{path_, elf_->build_id()});
}

SymbolTable& ModuleFile::symbols() {
    if (symbols_) return *symbols_;
    const ElfFile* full = elf_->has_symbol_table() ? elf_.get() : debug_file();
    if (full == nullptr) mini_debug_info_ = elf_->mini_debug_info();
    const bool has_symbols = full != nullptr || (mini_debug_info_ && mini_debug_info_->has_symbol_table());
    description_ = std::make_shared<const Module>(Module{path_, elf_->build_id(), has_symbols});
    const std::array<const ElfFile*, 3> files = {elf_.get(), full == elf_.get() ? nullptr : full,
                                                 mini_debug_info_.get()};
    return symbols_.emplace(files);
}

const ElfFile* ModuleFile::debug_file() {
    if (!debug_file_) debug_file_ = debug_files_.find(*elf_, path_, root_ ? root_->path() : "");
    return debug_file_->get();
}

CallFrames& ModuleFile::eh_frame() {
    return eh_frame_ ? *eh_frame_ : eh_frame_.emplace(*elf_, FrameSection::eh_frame);
}

CallFrames& ModuleFile::debug_frame() {
    if (debug_frame_) return *debug_frame_;
    const ElfFile* separate = elf_->section(".debug_frame") == nullptr ? debug_file() : nullptr;
    return debug_frame_.emplace(separate != nullptr ? *separate : *elf_, FrameSection::debug_frame);
}

std::string_view ModuleFile::file_name() const {
    return std::string_view(path_).substr(path_.rfind('/') + 1);
}

std::string ModuleFile::name_by_address(std::uint64_t address) const {
    return fmt::format("{}+{:#x}", file_name(), address);
}

}  // namespace rpcscope::symbols
