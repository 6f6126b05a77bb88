#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "bpf/records.h"

// Records that lie end to end in memory. Each is only as long as its header says.
namespace rpcscope::source {

using RecordBytes = std::vector<std::uint8_t>;

template <typename Record>
const Record& as(const record_header& header) {
    return reinterpret_cast<const Record&>(header);
}

inline record_header& record_at(std::span<std::uint8_t> records, std::size_t offset) {
    return *reinterpret_cast<record_header*>(&records[offset]);
}

inline void append_record(RecordBytes& records, const record_header& header) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(&header);
    records.insert(records.end(), bytes, bytes + header.size);
}

template <typename Visit>
void for_each_record(std::span<std::uint8_t> records, Visit visit) {
    for (std::size_t offset = 0; offset + sizeof(record_header) <= records.size();) {
        record_header& header = record_at(records, offset);
        if (header.size < sizeof header || header.size > records.size() - offset) return;
        offset += header.size;
        // Another processor may have written them.
        constexpr std::size_t look_ahead = 512;
        constexpr std::size_t cache_line = 64;
        for (std::size_t ahead = offset - header.size + look_ahead;
             ahead < std::min(offset + look_ahead, records.size()); ahead += cache_line)
            __builtin_prefetch(&records[ahead]);
        visit(header);
    }
}

inline bool has(const message_record& record, unsigned flags) {
    return (record.flags & flags) != 0;
}

}  // namespace rpcscope::source
