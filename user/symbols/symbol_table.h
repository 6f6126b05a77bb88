#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "symbols/elf_file.h"

namespace rpcscope::symbols {

struct Symbol {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::string_view name;  ///< Still mangled. It points into the ElfFile.
    bool local = false;
};

/// The functions and variables of one module, by their address in its ELF file.
class SymbolTable {
  public:
    /// Merges the .symtab and .dynsym of `files`, which must outlive the table. Null entries are ignored.
    explicit SymbolTable(std::span<const ElfFile* const> files);

    /// The symbol whose size covers `address`, or null. Of several aliases it is the most public.
    [[nodiscard]] const Symbol* find(std::uint64_t address) const;

  private:
    std::vector<Symbol> symbols_;
};

}  // namespace rpcscope::symbols
