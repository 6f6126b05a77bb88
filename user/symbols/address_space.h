#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "symbols/address_range.h"
#include "symbols/mapping.h"
#include "symbols/module_store.h"

namespace rpcscope::symbols {

/// A range of a process's memory that holds code, or a segment of a module.
struct Region {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::shared_ptr<GuardedModule> file;  ///< Null for generated code, and for a file out of reach.
    std::uint64_t bias = 0;               ///< Subtracting it gives the address in the ELF file.
    std::uint64_t inode = 0;
    std::uint64_t file_offset = 0;
};

/// What the address spaces of one Symbolizer share.
struct AddressSpaceContext {
    ModuleStore modules;
    /// Apart from the others, so that they use up nothing of theirs, and spoil no file for them.
    ModuleStore guests_modules;
    std::chrono::milliseconds reread_interval;
    std::uint64_t last_version = 0;
    std::uint64_t dropped_mappings = 0;
};

/// Where one process has its modules. One that is unmapped stays known until something takes its place,
/// because stacks arrive some time after they were taken.
class AddressSpace {
  public:
    AddressSpace(std::uint32_t pid, AddressSpaceContext& context, bool is_guest);

    /// Part of every cache key. No two spaces share one, and it changes when a known address changes meaning.
    [[nodiscard]] std::uint64_t version() const { return version_; }
    [[nodiscard]] const std::shared_ptr<Allowance>& allowance() const { return claim_.allowance(); }

    void read_mappings();
    /// Notices a library that was loaded where another had been, which no unknown address gives away.
    void reread_if_old();
    void add(const Mapping& mapping);
    void inherit(const AddressSpace& parent);
    void load_symbols();

    // These may read the mappings again. A result is valid until the next call of a member.
    const Region* find_code(std::uint64_t address);
    const Region* find_segment(std::uint64_t address);

  private:
    void place(const Mapping& mapping);
    void index_segments();
    bool reread_if_due();

    std::uint32_t pid_;
    AddressSpaceContext& context_;
    ModuleStore& modules_;
    Claim claim_;
    std::uint64_t version_;
    std::vector<Region> code_;
    std::vector<Region> segments_;
    std::vector<AddressRange> mapped_;  ///< All memory at the last reading, heaps and stacks included.
    std::chrono::steady_clock::time_point next_reread_;
    std::chrono::steady_clock::time_point last_reading_;
    bool exited_ = false;
    bool is_lost_ = false;  ///< Reading its mappings did not end.
};

}  // namespace rpcscope::symbols
