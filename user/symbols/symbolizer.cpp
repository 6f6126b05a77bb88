#include "symbols/symbolizer.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/bounded_cache.h"
#include "symbols/address_space.h"
#include "symbols/stack_names.h"
#include "symbols/unwinder.h"

namespace rpcscope::symbols {
namespace {

constexpr std::size_t max_processes = 1024;
constexpr std::size_t max_globals = 7'000;

SymbolSettings without_downloads(SymbolSettings settings) {
    settings.use_debuginfod = false;
    return settings;
}

/// The address spaces by process id. When it is full, the one unused for longest makes room.
class ProcessTable {
  public:
    explicit ProcessTable(const SymbolSettings& settings)
        : context_{ModuleStore(settings), ModuleStore(without_downloads(settings), WorkLimits::for_guests()),
                   settings.reread_interval} {}

    /// A new space is empty, and reads its mappings when it is first asked about an address.
    AddressSpace& operator[](std::uint32_t pid) {
        auto found = entries_.find(pid);
        if (found == entries_.end()) {
            if (entries_.size() >= max_processes) evict();
            found =
                entries_
                    .emplace(pid, Entry{std::make_unique<AddressSpace>(pid, context_, guests_.contains(pid))})
                    .first;
        }
        found->second.last_use = ++uses_;
        return *found->second.space;
    }

    void erase(std::uint32_t pid) { entries_.erase(pid); }

    void set_guest(std::uint32_t pid, bool is_guest) {
        if (is_guest) {
            guests_.insert(pid);
        } else {
            guests_.erase(pid);
        }
    }

    [[nodiscard]] std::uint64_t refusals() const {
        return context_.modules.refusals() + context_.guests_modules.refusals();
    }
    [[nodiscard]] std::uint64_t evictions() const { return evictions_; }
    [[nodiscard]] std::uint64_t dropped_mappings() const { return context_.dropped_mappings; }

  private:
    struct Entry {
        std::unique_ptr<AddressSpace> space;
        std::uint64_t last_use = 0;
    };

    void evict() {
        entries_.erase(std::min_element(entries_.begin(), entries_.end(), [](const auto& a, const auto& b) {
            return a.second.last_use < b.second.last_use;
        }));
        ++evictions_;
    }

    AddressSpaceContext context_;
    absl::flat_hash_map<std::uint32_t, Entry> entries_;
    absl::flat_hash_set<std::uint32_t> guests_;
    std::uint64_t uses_ = 0;
    std::uint64_t evictions_ = 0;
};

}  // namespace

struct Symbolizer::Implementation {
    explicit Implementation(SymbolSettings chosen) : settings(std::move(chosen)), processes(settings) {}

    SymbolSettings settings;
    ProcessTable processes;
    Unwinder unwinder;
    StackNames stacks{unwinder};
    /// By the version of the address space, and the address.
    BoundedCache<std::pair<std::uint64_t, std::uint64_t>, Label> globals{max_globals};
};

Symbolizer::Symbolizer(SymbolSettings settings)
    : implementation_(std::make_unique<Implementation>(std::move(settings))) {}

Symbolizer::~Symbolizer() = default;

void Symbolizer::set_guest(std::uint32_t pid, bool is_guest) {
    implementation_->processes.set_guest(pid, is_guest);
}

void Symbolizer::load_process(std::uint32_t pid) {
    AddressSpace& space = implementation_->processes[pid];
    space.read_mappings();
    // A download in the middle of a trace would hold up the reader of the ring buffer.
    if (implementation_->settings.use_debuginfod) space.load_symbols();
}

void Symbolizer::add_mapping(std::uint32_t pid, const Mapping& mapping) {
    implementation_->processes[pid].add(mapping);
}

void Symbolizer::copy_process(std::uint32_t parent, std::uint32_t child) {
    if (parent == child) return;
    forget_process(child);
    const AddressSpace& original = implementation_->processes[parent];
    implementation_->processes[child].inherit(original);
}

void Symbolizer::forget_process(std::uint32_t pid) {
    implementation_->processes.erase(pid);
}

void Symbolizer::unwind(std::uint32_t pid, const Registers& registers, std::span<const std::uint8_t> stack,
                        Backtrace& into) {
    implementation_->unwinder.unwind(implementation_->processes[pid], registers, stack, into);
}

StackRef Symbolizer::name_stack(std::uint32_t pid, const Backtrace& backtrace) {
    return implementation_->stacks.name(implementation_->processes[pid], backtrace);
}

std::string Symbolizer::symbol_after(std::uint32_t pid, std::uint64_t address) {
    const Region* code = implementation_->processes[pid].find_code(address);
    if (code == nullptr || !code->file) return {};
    return code->file->symbol_after(address - code->bias);
}

Label Symbolizer::name_global(std::uint32_t pid, std::uint64_t address) {
    AddressSpace& space = implementation_->processes[pid];
    const Region* segment = space.find_segment(address);
    if (segment == nullptr) return nullptr;
    auto& globals = implementation_->globals;
    if (const Label* cached = globals.find({space.version(), address})) return *cached;
    std::string name = segment->file->name_variable(address - segment->bias);
    return globals.insert({space.version(), address}, std::make_shared<const std::string>(std::move(name)));
}

SymbolOverflows Symbolizer::overflows() const {
    const Implementation& parts = *implementation_;
    return {.evicted_processes = parts.processes.evictions(),
            .dropped_mappings = parts.processes.dropped_mappings(),
            .limits_reached = parts.processes.refusals()};
}

}  // namespace rpcscope::symbols
