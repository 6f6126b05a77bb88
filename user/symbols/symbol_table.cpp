#include "symbols/symbol_table.h"

#include <algorithm>
#include <tuple>

#include "symbols/address_range.h"
#include "symbols/display_name.h"

namespace rpcscope::symbols {
namespace {

/// How many symbols nested in a larger one (entry points of assembly code) a search looks past.
constexpr int max_nested_symbols = 8;
constexpr int passes_before_index = 16;
constexpr std::size_t symbols_per_read = 2048;
constexpr std::size_t max_answers = 1024;
constexpr std::uint64_t most_symbols = 4 << 20;
/// A linker that folds equal functions gives one address thousands of names.
constexpr std::size_t most_aliases_compared = 256;
constexpr std::size_t most_entries_near = 16'384;

bool names_memory(const Elf64_Sym& symbol) {
    const int type = ELF64_ST_TYPE(symbol.st_info);
    return (type == STT_FUNC || type == STT_OBJECT || type == STT_GNU_IFUNC) && symbol.st_size > 0 &&
           symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS && symbol.st_name != 0;
}

/// Lowest for the name a programmer would call: "free", not "__libc_free" or "cfree".
auto obscurity(std::string_view name, bool local) {
    return std::tuple(name.find_first_not_of('_'), local, name.size(), name);
}

/// A symbol comes before those nested in it. Aliases are equal.
constexpr auto comes_before = [](const auto& a, const auto& b) {
    return a.start != b.start ? a.start < b.start : a.end > b.end;
};

/// Where the aliases of the entry before `end` begin.
template <typename Iterator>
Iterator first_alias(Iterator begin, Iterator end) {
    return std::lower_bound(begin, end, *(end - 1), comes_before);
}

/// Sorts the entries, and drops those that a search from the last of them cannot reach.
template <typename Entries>
void keep_last_symbols(Entries& entries) {
    std::sort(entries.begin(), entries.end(), comes_before);
    auto first = entries.end();
    for (int kept = 0; kept <= max_nested_symbols && first != entries.begin(); ++kept) {
        first = first_alias(entries.begin(), first);
    }
    entries.erase(entries.begin(), first);
}

}  // namespace

SymbolTable::SymbolTable(std::span<const ElfFile* const> files)
    : answers_(max_answers), next_starts_(max_answers) {
    for (const ElfFile* file : files) {
        if (file == nullptr) continue;
        for (const char* name : {".symtab", ".dynsym"}) {
            const SectionReader symbols(*file, file->section(name));
            if (symbols.header().sh_entsize != sizeof(Elf64_Sym)) continue;
            if (!file->is_within(symbols.header().sh_size / sizeof(Elf64_Sym), most_symbols)) continue;
            sources_.push_back({file, symbols, {*file, file->section(symbols.header().sh_link)}});
        }
    }
}

const Symbol* SymbolTable::find(std::uint64_t address) {
    const std::optional<Symbol>* answer = answers_.find(address);
    if (answer == nullptr) {
        std::optional<Symbol> found = look_up(address);
        if (found && !may_remember(*found)) found.reset();
        answer = &answers_.insert(address, std::move(found));
    }
    return *answer ? &**answer : nullptr;
}

const Symbol* SymbolTable::find_next(std::uint64_t address) {
    if (const std::uint64_t* known = next_starts_.find(address)) return find(*known);
    std::uint64_t start = UINT64_MAX;
    for_each_entry([&](const Entry& entry) {
        if (entry.start > address) start = std::min(start, entry.start);
    });
    return find(next_starts_.insert(address, start));
}

std::optional<Symbol> SymbolTable::look_up(std::uint64_t address) {
    if (!index_ && ++passes_ <= passes_before_index) {
        if (const auto near = entries_near(address)) return search(*near, address);
    }
    if (!index_) index_ = all_entries();
    return search(*index_, address);
}

/// The cache forgets, so what is asked for is the most that it can hold with names like those so far.
bool SymbolTable::may_remember(const Symbol& answer) {
    longest_name_ = std::max(longest_name_, answer.name.size());
    const std::size_t bytes = std::min(++names_found_, 2 * max_answers) * (longest_name_ + sizeof answer);
    if (!sources_.front().file->may_hold(bytes - bytes_for_names_)) return false;
    bytes_for_names_ = bytes;
    return true;
}

template <typename Visitor>
void SymbolTable::for_each_entry(Visitor visit) const {
    std::vector<Elf64_Sym> batch;
    for (std::size_t source = 0; source < sources_.size(); ++source) {
        const SectionReader& symbols = sources_[source].symbols;
        const std::uint64_t count = symbols.header().sh_size / sizeof(Elf64_Sym);
        for (std::uint64_t first = 0; first < count; first += symbols_per_read) {
            batch.resize(std::min<std::uint64_t>(symbols_per_read, count - first));
            if (!symbols.read(first * sizeof(Elf64_Sym), std::as_writable_bytes(std::span(batch)))) break;
            for (const Elf64_Sym& symbol : batch) {
                if (!names_memory(symbol)) continue;
                visit(Entry{.start = symbol.st_value,
                            .end = symbol.st_value + symbol.st_size,
                            .name_offset = symbol.st_name,
                            .source = static_cast<std::uint8_t>(source),
                            .local = ELF64_ST_BIND(symbol.st_info) == STB_LOCAL});
            }
        }
    }
}

std::vector<SymbolTable::Entry> SymbolTable::all_entries() const {
    std::size_t count = 0;
    for_each_entry([&](const Entry&) { ++count; });
    if (count == 0 || !sources_.front().file->may_hold(count * sizeof(Entry))) return {};
    std::vector<Entry> entries;
    entries.reserve(count);
    for_each_entry([&](const Entry& entry) {
        if (entries.size() < count) entries.push_back(entry);
    });
    std::sort(entries.begin(), entries.end(), comes_before);
    return entries;
}

/// The part of the index that a search for `address` would look at. Nothing if that is large.
std::optional<std::vector<SymbolTable::Entry>> SymbolTable::entries_near(std::uint64_t address) const {
    constexpr std::size_t slack = 64;
    std::vector<Entry> entries;
    std::uint64_t lowest_start = 0;
    std::size_t room = slack;
    for_each_entry([&](const Entry& entry) {
        // One comparison for both bounds, which is nearly always true and so well predicted.
        if (entry.start - lowest_start > address - lowest_start || room > most_entries_near) return;
        entries.push_back(entry);
        if (entries.size() < room) return;
        keep_last_symbols(entries);
        if (entries.size() < room) lowest_start = entries.front().start;
        room = 2 * entries.size() + slack;
    });
    if (room > most_entries_near) return std::nullopt;
    keep_last_symbols(entries);
    return entries;
}

std::optional<Symbol> SymbolTable::search(const std::vector<Entry>& sorted, std::uint64_t address) const {
    auto end = first_above(sorted, address);
    for (int tries = 0; tries <= max_nested_symbols && end != sorted.begin(); ++tries) {
        const auto first = first_alias(sorted.begin(), end);
        if (address < first->end) return most_public({first, end});
        end = first;
    }
    return std::nullopt;
}

std::optional<Symbol> SymbolTable::most_public(std::span<const Entry> aliases) const {
    std::optional<Symbol> best;
    bool best_is_local = false;
    for (const Entry& alias : aliases.first(std::min(aliases.size(), most_aliases_compared))) {
        std::string name(without_version(sources_[alias.source].names.string_at(alias.name_offset)));
        if (name.empty()) continue;
        if (best && obscurity(best->name, best_is_local) <= obscurity(name, alias.local)) continue;
        best = Symbol{alias.start, std::move(name)};
        best_is_local = alias.local;
    }
    return best;
}

}  // namespace rpcscope::symbols
