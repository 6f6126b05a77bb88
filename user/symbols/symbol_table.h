#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bounded_cache.h"
#include "symbols/elf_file.h"
#include "symbols/section_reader.h"

namespace rpcscope::symbols {

struct Symbol {
    std::uint64_t start = 0;
    std::string name;  ///< Still mangled.
};

/// The functions and variables of one module, by their address in its ELF file.
///
/// Most libraries are asked about a few addresses, and a pass over their symbols costs a tenth of sorting
/// them. So only a module that is asked often gets an index. Names stay in the file until they are wanted.
class SymbolTable {
  public:
    /// Merges the .symtab and .dynsym of `files`, which must outlive the table. Null entries are ignored.
    explicit SymbolTable(std::span<const ElfFile* const> files);

    /// The symbol whose size covers `address`, or null. Of several aliases it is the most public.
    /// The pointer lasts until the next call.
    const Symbol* find(std::uint64_t address);
    /// The first symbol that starts above `address`, or null. The pointer lasts until the next call.
    const Symbol* find_next(std::uint64_t address);

  private:
    struct Source {
        const ElfFile* file;
        SectionReader symbols;
        SectionReader names;
    };

    struct Entry {
        std::uint64_t start = 0;
        std::uint64_t end = 0;
        std::uint32_t name_offset = 0;
        std::uint8_t source = 0;
        bool local = false;
    };

    template <typename Visitor>
    void for_each_entry(Visitor visit) const;
    [[nodiscard]] std::vector<Entry> all_entries() const;
    std::optional<Symbol> look_up(std::uint64_t address);
    bool may_remember(const Symbol& answer);
    [[nodiscard]] std::optional<std::vector<Entry>> entries_near(std::uint64_t address) const;
    [[nodiscard]] std::optional<Symbol> search(const std::vector<Entry>& sorted, std::uint64_t address) const;
    [[nodiscard]] std::optional<Symbol> most_public(std::span<const Entry> aliases) const;

    std::vector<Source> sources_;
    int passes_ = 0;
    std::size_t names_found_ = 0;
    std::size_t longest_name_ = 0;
    std::size_t bytes_for_names_ = 0;
    std::optional<std::vector<Entry>> index_;
    BoundedCache<std::uint64_t, std::optional<Symbol>> answers_;
    BoundedCache<std::uint64_t, std::uint64_t> next_starts_;
};

}  // namespace rpcscope::symbols
