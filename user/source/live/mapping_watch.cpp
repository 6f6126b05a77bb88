#include "source/live/mapping_watch.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>

#include <cstring>
#include <ctime>

#include "source/live/clock.h"
#include "source/live/perf_event.h"

namespace rpcscope::source {
namespace {

// A page of control data, then a power of two of pages for records.
std::size_t ring_bytes() {
    return (1 + 32) * static_cast<std::size_t>(getpagesize());
}

// The layouts are those of perf_event_open(2).
struct ForkRecord {
    perf_event_header header;
    std::uint32_t pid, parent_pid;
};

struct MappingRecord {
    perf_event_header header;
    std::uint32_t pid, tid;
    std::uint64_t start, length, file_offset;
    std::uint32_t major, minor;
    std::uint64_t inode, generation;
    std::uint32_t protection, flags;
};

template <typename Record>
Record read_as(std::span<const std::uint8_t> bytes) {
    Record record{};
    std::memcpy(&record, bytes.data(), std::min(bytes.size(), sizeof record));
    return record;
}

}  // namespace

MappingWatch::MappingWatch(std::uint32_t pid) {
    perf_event_attr attributes{};
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.inherit = attributes.mmap = attributes.mmap2 = attributes.comm = attributes.task = 1;
    attributes.sample_id_all = attributes.use_clockid = attributes.exclude_kernel = 1;
    attributes.sample_type = PERF_SAMPLE_TIME;
    attributes.clockid = CLOCK_MONOTONIC;
    // An event that children inherit can have a ring only if it is for one processor.
    for (int processor = 0; processor < libbpf_num_possible_cpus(); ++processor) {
        const int event = open_perf_event(attributes, static_cast<pid_t>(pid), processor);
        if (event < 0) continue;
        void* ring = mmap(nullptr, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
        close(event);
        if (ring != MAP_FAILED) rings_.push_back(ring);
    }
}

MappingWatch::~MappingWatch() {
    for (void* ring : rings_) munmap(ring, ring_bytes());
}

void MappingWatch::read_ring(void* ring) {
    auto& control = *static_cast<perf_event_mmap_page*>(ring);
    const auto* data = static_cast<const std::uint8_t*>(ring) + control.data_offset;
    const std::uint64_t head = __atomic_load_n(&control.data_head, __ATOMIC_ACQUIRE);
    for (std::uint64_t tail = control.data_tail; tail < head;) {
        // Records are multiples of 8 bytes, so a header never wraps.
        const auto header =
            read_as<perf_event_header>({data + tail % control.data_size, sizeof(perf_event_header)});
        std::vector<std::uint8_t> record(header.size);
        for (std::uint8_t& byte : record) byte = data[tail++ % control.data_size];
        const auto time = read_as<std::uint64_t>(std::span(record).last(sizeof(std::uint64_t)));
        pending_.emplace(probe_time(time), std::move(record));
    }
    __atomic_store_n(&control.data_tail, head, __ATOMIC_RELEASE);
}

void MappingWatch::apply_until(Time time, symbols::Symbolizer& symbolizer) {
    if (time >= read_at_) {
        read_at_ = monotonic_now();
        for (void* ring : rings_) read_ring(ring);
    }
    while (!pending_.empty() && pending_.begin()->first <= time) {
        apply(pending_.extract(pending_.begin()).mapped(), symbolizer);
    }
}

void MappingWatch::apply(std::span<const std::uint8_t> record, symbols::Symbolizer& symbolizer) {
    const auto [header, pid, parent_pid] = read_as<ForkRecord>(record);
    if (header.type == PERF_RECORD_FORK && pid != parent_pid) {
        symbolizer.copy_process(parent_pid, pid);
    } else if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
        symbolizer.forget_process(pid);
    } else if (header.type == PERF_RECORD_MMAP2) {
        const auto mapping = read_as<MappingRecord>(record);
        symbolizer.add_mapping(pid, {.start = mapping.start,
                                     .end = mapping.start + mapping.length,
                                     .file_offset = mapping.file_offset,
                                     .path = reinterpret_cast<const char*>(&record[sizeof mapping]),
                                     .inode = mapping.inode});
    }
}

}  // namespace rpcscope::source
