#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "events/stack.h"
#include "symbols/call_frames.h"
#include "symbols/debug_files.h"
#include "symbols/elf_file.h"
#include "symbols/inferred_names.h"
#include "symbols/mapping.h"
#include "symbols/symbol_table.h"

namespace rpcscope::symbols {

/// An executable or library, parsed as far as it is asked about. Addresses are those of the ELF file.
class ModuleFile {
  public:
    /// `root` is the root directory of the process that maps the file, where its debug file may be; or null.
    ModuleFile(std::unique_ptr<ElfFile> elf, std::string path, std::shared_ptr<const OpenFile> root,
               DebugFiles& debug_files, std::span<const RxService> rx_services = {});

    [[nodiscard]] const std::vector<GElf_Phdr>& segments() const { return segments_; }
    /// What the process's addresses exceed the file's by. Nothing if `mapping` holds none of its code.
    [[nodiscard]] std::optional<std::uint64_t> load_bias(const Mapping& mapping) const;
    /// All that is known of it before its symbols are looked for.
    [[nodiscard]] ModuleRef outline() const;
    [[nodiscard]] std::string name_by_address(std::uint64_t address) const;

    FrameRule rule_at(std::uint64_t address);
    Frame name_function(std::uint64_t address);
    /// Of the call to a pthread function that returns to this address.
    LockSource lock_site(std::uint64_t return_address);
    std::string name_variable(std::uint64_t address);
    /// The first symbol that starts above it. Empty if there is none.
    std::string symbol_after(std::uint64_t address);
    /// Finds the files that have the symbols, if that has not been done.
    SymbolTable& symbols();

  private:
    const ElfFile* debug_file();
    CallFrames& eh_frame();
    CallFrames& debug_frame();
    std::optional<AddressRange> function_at(std::uint64_t address);
    /// Null for the system's own libraries.
    InferredNames* inferred_names();
    [[nodiscard]] std::string_view file_name() const;
    /// Empty if it is over a limit.
    [[nodiscard]] std::string shown_name(const Symbol& symbol) const;

    std::unique_ptr<ElfFile> elf_;
    std::string path_;
    std::shared_ptr<const OpenFile> root_;
    DebugFiles& debug_files_;
    std::span<const RxService> rx_services_;
    std::vector<GElf_Phdr> segments_;

    std::optional<std::unique_ptr<ElfFile>> debug_file_;  ///< Holds null after a search that failed.
    std::unique_ptr<ElfFile> mini_debug_info_;
    std::optional<CallFrames> eh_frame_;
    std::optional<CallFrames> debug_frame_;
    std::optional<SymbolTable> symbols_;
    std::optional<InferredNames> inferred_names_;
    ModuleRef description_;  ///< Set together with `symbols_`.
};

}  // namespace rpcscope::symbols
