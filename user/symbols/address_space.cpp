#include "symbols/address_space.h"

#include <sstream>

namespace rpcscope::symbols {
namespace {

constexpr std::size_t max_code_regions = 4096;
constexpr std::size_t max_segments = 16'384;
/// Mappings count as old after this many of the shortest intervals between readings.
constexpr int intervals_until_old = 10;

/// Both put the same bytes of the same file at any address that they share.
bool same_contents(const Region& region, const Mapping& mapping) {
    if (region.inode != mapping.inode) return false;
    return region.inode == 0 || region.start - region.file_offset == mapping.start - mapping.file_offset;
}

}  // namespace

AddressSpace::AddressSpace(std::uint32_t pid, AddressSpaceContext& context, bool is_guest)
    : pid_(pid),
      context_(context),
      modules_(is_guest ? context.guests_modules : context.modules),
      claim_(modules_.worker().allowance()),
      version_(++context.last_version) {}

void AddressSpace::read_mappings() {
    last_reading_ = std::chrono::steady_clock::now();
    // The kernel gives them only once the process has finished changing them.
    const auto read = [pid = pid_, allowance = allowance()] {
        MapsText maps = read_maps(pid);
        if (maps.is_cut) allowance->refuse();
        std::istringstream text(std::move(maps.text));
        return std::pair(parse_mappings(text), maps.is_gone);
    };
    const auto reading = modules_.worker().run(read, is_lost_);
    if (!reading) return;
    // Once the process is gone, its id may come to mean another.
    exited_ = reading->second;
    const std::vector<Mapping>& mappings = reading->first;
    if (mappings.empty()) return;

    const auto replaced = [&](const Region& region) {
        const Mapping* now = find_range(mappings, region.start);
        return now != nullptr && !now->executable && now->inode != region.inode;
    };
    if (std::erase_if(code_, replaced) > 0) version_ = ++context_.last_version;
    mapped_.clear();
    std::size_t executable = 0;
    for (const Mapping& mapping : mappings) {
        mapped_.push_back({mapping.start, mapping.end});
        if (mapping.executable && ++executable > max_code_regions) {
            ++context_.dropped_mappings;
        } else {
            place(mapping);
        }
    }
    index_segments();
}

void AddressSpace::reread_if_old() {
    const auto age = std::chrono::steady_clock::now() - last_reading_;
    if (age >= intervals_until_old * context_.reread_interval) reread_if_due();
}

void AddressSpace::add(const Mapping& mapping) {
    place(mapping);
    index_segments();
}

void AddressSpace::inherit(const AddressSpace& parent) {
    code_ = parent.code_;
    segments_ = parent.segments_;
    mapped_ = parent.mapped_;
    last_reading_ = parent.last_reading_;
    version_ = ++context_.last_version;
}

void AddressSpace::load_symbols() {
    for (const Region& region : code_) {
        if (region.file) region.file->load_symbols();
    }
}

const Region* AddressSpace::find_code(std::uint64_t address) {
    const Region* region = find_range(code_, address);
    return region == nullptr && reread_if_due() ? find_range(code_, address) : region;
}

const Region* AddressSpace::find_segment(std::uint64_t address) {
    if (const Region* segment = find_range(segments_, address)) return segment;
    const bool known_as_other_memory = find_range(mapped_, address) != nullptr;
    return !known_as_other_memory && reread_if_due() ? find_range(segments_, address) : nullptr;
}

void AddressSpace::place(const Mapping& mapping) {
    if (!mapping.executable || mapping.start >= mapping.end) return;
    const Region* known = find_range(code_, mapping.start);
    const bool unchanged = known != nullptr && mapping.end <= known->end && same_contents(*known, mapping);
    if (unchanged && known->file) return;

    Region region{.start = mapping.start,
                  .end = mapping.end,
                  .inode = mapping.inode,
                  .file_offset = mapping.file_offset};
    if (auto file = modules_.open(pid_, mapping)) {
        if (const auto bias = file->load_bias(mapping)) {
            region.file = std::move(file);
            region.bias = *bias;
        }
    }
    if (unchanged && !region.file) return;

    const auto overlaps = [&](const Region& old) { return old.start < region.end && region.start < old.end; };
    if (find_overlap(code_, region.start, region.end) != nullptr) {
        std::erase_if(code_, overlaps);
        version_ = ++context_.last_version;
    }
    if (code_.size() >= max_code_regions) {
        ++context_.dropped_mappings;
        return;
    }
    const auto position = first_above(code_, region.start);
    code_.insert(position, std::move(region));
}

/// Taken from the files and not from the mappings, in which most of .bss looks like any anonymous memory.
void AddressSpace::index_segments() {
    segments_.clear();
    for (const Region& code : code_) {
        if (!code.file) continue;
        if (segments_.size() >= max_segments) {
            allowance()->refuse();
            break;
        }
        for (const GElf_Phdr& segment : code.file->segments()) {
            const std::uint64_t start = code.bias + segment.p_vaddr;
            segments_.push_back({start, start + segment.p_memsz, code.file, code.bias});
        }
    }
    sort_by_start(segments_);
    claim_.release_bytes();
    if (claim_.add_bytes((code_.capacity() + segments_.capacity()) * sizeof(Region) +
                         mapped_.capacity() * sizeof(AddressRange))) {
        return;
    }
    code_ = std::vector<Region>();
    segments_ = std::vector<Region>();
    mapped_ = std::vector<AddressRange>();
    version_ = ++context_.last_version;
}

bool AddressSpace::reread_if_due() {
    const auto now = std::chrono::steady_clock::now();
    if (exited_ || now < next_reread_) return false;
    next_reread_ = now + context_.reread_interval;
    read_mappings();
    return true;
}

}  // namespace rpcscope::symbols
