#include "symbols/symbol_table.h"

#include <algorithm>
#include <tuple>

#include "symbols/address_range.h"
#include "symbols/display_name.h"

namespace rpcscope::symbols {
namespace {

/// How many symbols nested in a larger one (entry points of assembly code) a search looks past.
constexpr int max_nested_symbols = 8;

bool names_memory(const GElf_Sym& symbol) {
    const int type = GELF_ST_TYPE(symbol.st_info);
    return (type == STT_FUNC || type == STT_OBJECT || type == STT_GNU_IFUNC) && symbol.st_size > 0 &&
           symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS;
}

void read_symbols(const ElfFile& file, std::string_view section_name, std::vector<Symbol>& into) {
    Elf_Scn* section = file.section(section_name);
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) return;
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
        if (!names_memory(symbol)) continue;
        const char* name = elf_strptr(file.handle(), header.sh_link, symbol.st_name);
        if (name == nullptr || *name == '\0') continue;
        into.push_back({.start = symbol.st_value,
                        .end = symbol.st_value + symbol.st_size,
                        .name = without_version(name),
                        .local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL});
    }
}

/// Lowest for the name a programmer would call: "free", not "__libc_free" or "cfree".
auto obscurity(const Symbol& symbol) {
    return std::tuple(symbol.name.find_first_not_of('_'), symbol.local, symbol.name.size(), symbol.name);
}

bool comes_before(const Symbol& a, const Symbol& b) {
    if (a.start != b.start) return a.start < b.start;
    if (a.end != b.end) return a.end > b.end;
    return obscurity(a) < obscurity(b);
}

bool are_aliases(const Symbol& a, const Symbol& b) {
    return a.start == b.start && a.end == b.end;
}

}  // namespace

SymbolTable::SymbolTable(std::span<const ElfFile* const> files) {
    for (const ElfFile* file : files) {
        if (file == nullptr) continue;
        read_symbols(*file, ".symtab", symbols_);
        read_symbols(*file, ".dynsym", symbols_);
    }
    std::sort(symbols_.begin(), symbols_.end(), comes_before);
    symbols_.erase(std::unique(symbols_.begin(), symbols_.end(), are_aliases), symbols_.end());
}

const Symbol* SymbolTable::find(std::uint64_t address) const {
    auto candidate = first_above(symbols_, address);
    for (int tries = 0; tries <= max_nested_symbols && candidate != symbols_.begin(); ++tries) {
        --candidate;
        if (address < candidate->end) return &*candidate;
    }
    return nullptr;
}

}  // namespace rpcscope::symbols
